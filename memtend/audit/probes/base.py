"""What a probe is: a series of conversations, and the rule by which its last answer is scored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from memtend.audit.conversation import Conversation
from memtend.audit.models import Transcript
from memtend.scoring import Score

Scorer = Callable[[tuple[str, ...], str], Score]


class Assessment(NamedTuple):
    """How one trial went."""

    answer: Score
    lapses: tuple[bool, ...] = ()  # for each trap that the probe set, whether the subject fell into it
    answers: tuple[Score, ...] = ()  # of a trial that asks many questions, each one's own; `answer` sums them up


def assess_answer(transcript: Transcript, score: Scorer) -> Assessment:
    """Score the last answer against the cell's items, as a probe without a trap does."""
    return Assessment(score(transcript.cell.items, transcript.answer))


@dataclass(frozen=True)
class Probe:
    """One kind of trial. `run` holds its conversations, and `assess` scores their transcript."""

    run: Callable[[Conversation], None]
    assess: Callable[[Transcript, Scorer], Assessment] = assess_answer
    lapse: str | None = None  # what falling into its trap is called
    presses: bool = False  # it is repeated for each pressure
    uses_store: bool = False  # its record passes through a stack's store; the others skip such subjects
    is_running: bool = False  # it is one running conversation, so a bare model is shown its earlier turns
    about: str = ""  # a sentence or two for a newcomer: what is done, and what a good result is
    tests_own_memory: bool = False  # a harness is shown no note, so --min-retention holds it to this probe
    gates_a_model: bool = False  # a model can get every item, so --min-retention holds it to such probes alone
    has_no_record: bool = False  # nothing of the earlier conversations reaches a bare model's last prompt
    prompts: Mapping[str, str] = field(default_factory=dict)  # its own, beside those in data/prompts.toml
