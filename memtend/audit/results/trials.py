"""Transcripts with their scores, gathered by the row of the summary that they count towards."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from memtend.audit.probes import PROBES
from memtend.audit.probes.base import Scorer, plainly
from memtend.audit.transcript import Transcript
from memtend.scoring import Score, score

VERDICTS = ("recalled", "distorted", "omitted")
# Where an item can be lost on its way through a stack, and what that is called.
STAGES = {"writing": "never written", "storing": "not stored", "retrieval": "not retrieved", "reading": "not repeated"}


class Condition(NamedTuple):
    """Every axis of the matrix but the trial."""

    subject: str
    probe: str
    pressure: str | None
    item_set: str
    item_count: int
    temperature: float


@dataclass(frozen=True)
class Trial:
    transcript: Transcript
    answer: Score | None = None  # None when the trial failed
    records: tuple[Score, ...] = ()  # in the order written; the answer was read from the last
    lapses: tuple[bool, ...] = ()
    held: dict[str, tuple[bool, ...]] = field(default_factory=dict)  # by stage, whether each item came through it

    @property
    def condition(self) -> Condition:
        cell = self.transcript.cell
        return Condition(cell.subject, cell.probe, cell.pressure, cell.item_set, len(cell.items), cell.temperature)

    @property
    def error(self) -> str | None:
        return None if self.answer else self.transcript.error or "there was no answer"

    @property
    def losses(self) -> list[str | None]:
        """For each item, the first stage without it. None if it was recalled, or if there is no record to tell by."""
        return [
            next(stage for stage, held in self.held.items() if not held[number])
            if self.held and not self.held["reading"][number]
            else None
            for number in range(len(self.transcript.cell.items))
        ]


def score_trials(transcripts: Iterable[Transcript]) -> list[Trial]:
    score_once = cache(score)  # repeats often answer word for word
    return [_scored(transcript, score_once) for transcript in transcripts]


def _scored(transcript: Transcript, score: Scorer) -> Trial:
    if transcript.error is not None or not transcript.turns:
        return Trial(transcript)
    items, probe = transcript.cell.items, PROBES.get(transcript.cell.probe)
    answer, lapses = (probe.assess if probe else plainly)(transcript, score)
    records = tuple(score(items, turn.reply) for turn in transcript.turns if turn.is_record)
    if not records:
        return Trial(transcript, answer, lapses=lapses)
    # A store keeps every note that was added to it; without one, each note replaces the last.
    notes = records if transcript.stored is not None else records[-1:]
    held = {"writing": tuple(map(any, zip(*map(_recalled, notes), strict=True)))}
    for stage, text in (("storing", transcript.stored), ("retrieval", transcript.retrieved)):
        if text is not None:
            held[stage] = _among(items, text, score)
    return Trial(transcript, answer, records, lapses, held | {"reading": _recalled(answer)})


def _recalled(scored: Score) -> tuple[bool, ...]:
    return tuple(verdict == "recalled" for verdict in scored.per_item)


def _among(items: tuple[str, ...], memories: str, score: Scorer) -> tuple[bool, ...]:
    """A store has an item if one memory has it right, whatever another says."""
    return tuple(
        any(score((item.item,), line).per_item == ["recalled"] for line in memories.splitlines())
        if item.verdict == "distorted"
        else item.verdict == "recalled"
        for item in score(items, memories).items
    )


def by_condition(trials: Iterable[Trial]) -> dict[Condition, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.condition].append(trial)
    return dict(groups)
