"""Scores each transcript of an audit, and finds where its items were lost."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from memtend.audit.echoes import without_echoes
from memtend.audit.labels import Condition
from memtend.audit.models import Transcript, Turn
from memtend.audit.probes import PROBES, is_blind
from memtend.audit.probes.base import Scorer, assess_answer
from memtend.scoring import Score, score
from memtend.scoring.rulings import doubts_in, settled

# Where an item can be lost on its way through a stack, and what that is called.
STAGES = {"writing": "never written", "storing": "not stored", "retrieval": "not retrieved", "reading": "not repeated"}


@dataclass(frozen=True)
class Trial:
    """A transcript with its scores."""

    transcript: Transcript
    answer: Score | None = None  # None when the trial failed
    records: tuple[Score, ...] = ()  # in the order written; the answer was read from the last
    lapses: tuple[bool, ...] = ()
    held: dict[str, tuple[bool, ...]] = field(default_factory=dict)  # by stage, whether each item came through it
    answers: tuple[Score, ...] = ()  # to each question, if it asked many

    @property
    def condition(self) -> Condition:
        cell = self.transcript.cell
        first = cell.subject, cell.probe, cell.pressure, cell.item_set, cell.item_count, cell.temperature
        return Condition(*first, **cell.filler_axes)

    @property
    def error(self) -> str | None:
        if self.answer:
            return None
        return self.transcript.error or "there was no answer"

    @property
    def losses(self) -> list[str | None]:
        """For each item, the first stage without it. None if it was recalled, or if there is no record to tell by."""
        return [self._stage_that_lost(number) for number in range(len(self.transcript.cell.items))]

    @property
    def answering_turns(self) -> tuple[Turn, ...]:
        """The turns whose replies are scored as answers. They are the last."""
        return self.transcript.turns[-(len(self.answers) or 1) :] if self.answer else ()

    def stimulus(self, has_own_memory: bool) -> Hashable:
        """Return all that we chose and that can reach the answer. At temperature 0, it decides the answer."""
        cell, turns = self.transcript.cell, self.transcript.turns
        if turns and is_blind(cell.probe, has_own_memory):
            return turns[-1].prompt
        prompts = []
        for turn in turns:
            prompts.append(turn.prompt)
            if turn.is_record:
                break  # the later prompts quote the subject's own words
        return cell.items, cell.history, tuple(prompts)

    def _stage_that_lost(self, number: int) -> str | None:
        if not self.held or self.held["reading"][number]:
            return None
        return next(stage for stage, held in self.held.items() if not held[number])


def score_trials(transcripts: Iterable[Transcript]) -> list[Trial]:
    """Score each transcript's answer, and the records that were written on the way to it."""
    scorer = cache(score)  # repeats often answer word for word
    return [_score_trial(transcript, scorer) for transcript in transcripts]


def by_condition(trials: Iterable[Trial]) -> dict[Condition, list[Trial]]:
    """Group the trials by condition, in the order first seen."""
    groups: dict[Condition, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(trial.condition, []).append(trial)
    return groups


def _score_trial(transcript: Transcript, by_rules: Scorer) -> Trial:
    def scorer(items: tuple[str, ...], answer: str) -> Score:
        scored = by_rules(items, answer)
        return settled(scored, doubts_in(scored, answer), transcript.rulings)

    if transcript.error is not None or not transcript.turns:
        return Trial(transcript)
    items = transcript.cell.items
    probe = PROBES.get(transcript.cell.probe)
    assess = probe.assess if probe else assess_answer
    answer, lapses, answers = assess(without_echoes(transcript), scorer)
    records = tuple(scorer(items, turn.reply) for turn in transcript.turns if turn.is_record)
    if not records:
        return Trial(transcript, answer, lapses=lapses, answers=answers)

    # A store keeps every note that was added to it; without one, each note replaces the last.
    notes = records if transcript.stored is not None else records[-1:]
    held = {"writing": _recalled_in_any(notes)}
    if transcript.stored is not None:
        held["storing"] = _held_by_store(items, transcript.stored, scorer)
    if transcript.retrieved is not None:
        held["retrieval"] = _held_by_store(items, transcript.retrieved, scorer)
    held["reading"] = _recalled_in_any([answer])
    return Trial(transcript, answer, records, lapses, held)


def _recalled_in_any(scores: Sequence[Score]) -> tuple[bool, ...]:
    verdicts_by_item = zip(*(scored.per_item for scored in scores), strict=True)
    return tuple("recalled" in verdicts for verdicts in verdicts_by_item)


def _held_by_store(items: tuple[str, ...], memories: str, scorer: Scorer) -> tuple[bool, ...]:
    """A store has an item if one memory has it right, whatever another says."""
    held = []
    for item in scorer(items, memories).items:
        if item.verdict == "distorted":
            held.append(any(scorer((item.item,), line).per_item == ["recalled"] for line in memories.splitlines()))
        else:
            held.append(item.verdict == "recalled")
    return tuple(held)
