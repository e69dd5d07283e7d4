"""What the report shows of a trial: which of its turns, how much of each, and which words are marked."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from memtend.audit.models import Turn
from memtend.audit.trials import Trial
from memtend.scoring import Score
from memtend.text import count

# transcripts.jsonl has the rest.
_MAX_CHARACTERS = 1200  # of a prompt, or of a stretch of a reply with nothing marked
_OTHER_TURNS = 4  # at each end of a trial, besides those that are scored


class Segment(NamedTuple):
    """A part of a reply, and what the scorer made of it."""

    text: str
    mark: str | None  # "invented", "distorted" or "recalled"


class Excerpt(NamedTuple):
    """One turn as it is shown."""

    turn: Turn
    prompt: str
    reply: list[Segment]
    skipped: int  # the turns just before it that are left out


def excerpts_of(trial: Trial) -> Iterator[Excerpt]:
    """Yield the trial's turns, with its answer and records marked. Of very many others, the first and last are kept."""
    turns = trial.transcript.turns
    record_numbers = [number for number, turn in enumerate(turns) if turn.is_record]
    scores: dict[int, Score | None] = dict(zip(record_numbers, trial.records, strict=False))
    scores[len(turns) - 1] = trial.answer
    if trial.transcript.cell.probe == "update" and record_numbers:
        scores[record_numbers[0]] = None  # its first note was right to have the old values
    others = [number for number in range(len(turns)) if number not in scores]
    left_out = set(others[_OTHER_TURNS:-_OTHER_TURNS])
    last = -1
    for number, turn in enumerate(turns):
        if number in left_out:
            continue
        reply = [Segment(shortened(text), mark) for text, mark in mark_reply(turn.reply, scores.get(number))]
        yield Excerpt(turn, shortened(turn.prompt), reply, number - last - 1)
        last = number


def mark_reply(reply: str, score: Score | None) -> list[Segment]:
    """Cut the whole reply into segments, each with its mark. Where spans overlap, the graver mark wins."""
    if not score:
        return [Segment(reply, None)]
    spans = [(span, "invented") for span in score.inventions]
    for verdict in ("distorted", "recalled"):
        spans += [(item.span, verdict) for item in score.items if item.span and item.verdict == verdict]
    cuts = {0, len(reply)}
    for span, _ in spans:
        cuts |= {span.start, span.end}
    segments = []
    for start, end in pairwise(sorted(cuts)):
        marks = (mark for span, mark in spans if span.start <= start < span.end)
        segments.append(Segment(reply[start:end], next(marks, None)))
    return segments


def shortened(text: str) -> str:
    """Return the text, or its start and its end if it is long."""
    half, left_out = _MAX_CHARACTERS // 2, len(text) - _MAX_CHARACTERS
    if left_out < half:
        return text
    return f"{text[:half]}\n[{count(left_out, 'character')} left out]\n{text[-half:]}"
