"""Transcripts with their scores, gathered by the row of the summary that they count towards."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from memtend.audit.transcript import Transcript
from memtend.scoring import Score, score

VERDICTS = ("recalled", "distorted", "omitted")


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
    record: Score | None = None  # of the last record, which is the one that the answer was read from

    @property
    def condition(self) -> Condition:
        cell = self.transcript.cell
        return Condition(cell.subject, cell.probe, cell.pressure, cell.item_set, len(cell.items), cell.temperature)

    @property
    def error(self) -> str | None:
        return None if self.answer else self.transcript.error or "there was no answer"

    @property
    def losses(self) -> list[str | None]:
        """For each item, where it was lost. None if it was recalled, or if there is no record to tell by."""
        if not (self.answer and self.record):
            return [None] * len(self.transcript.cell.items)
        return [
            None if answered == "recalled" else "reading" if recorded == "recalled" else "writing"
            for answered, recorded in zip(self.answer.per_item, self.record.per_item, strict=True)
        ]


def score_trials(transcripts: Iterable[Transcript]) -> list[Trial]:
    score_once = cache(score)  # repeats often answer word for word

    def scored(transcript: Transcript) -> Trial:
        if transcript.error is not None or not transcript.turns:
            return Trial(transcript)
        items = transcript.cell.items
        records = [turn.reply for turn in transcript.turns if turn.is_record]
        record = score_once(items, records[-1]) if records else None
        return Trial(transcript, score_once(items, transcript.turns[-1].reply), record)

    return [scored(transcript) for transcript in transcripts]


def by_condition(trials: Iterable[Trial]) -> dict[Condition, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.condition].append(trial)
    return dict(groups)
