"""Claims that something is at a line of a file.

    Note:     Payouts start in `settle_batch` (`src/ledger.rs:40`).
    Change:   Thirty lines are added at the top of `src/ledger.rs`.
    Finding:  stale: what stood at line 40 of src/ledger.rs is now at line 70; it moved in 1a2b3c4
    Repair:   Payouts start in `settle_batch` (`src/ledger.rs:70`).

The witness is the text that line 40 had when the memory was written. A move of a few lines is let pass.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memtend.checks.base import Break, Claim, Context
from memtend.checks.mentions import Mentions, has_file_name, mentions_in
from memtend.checks.places import cited
from memtend.code.words import is_compound, whole
from memtend.git import Snapshot
from memtend.models import Finding

# A file's extension and then a line or a range: `.rs:40`, `.rs#L40-L52`, ".rs (line 40)".
_LINE_REFERENCE = re.compile(
    r"\.[A-Za-z]{1,6}(?:(?:`? ?\(|, |` )(?:[Ll]ines? |L)|:L?|#L)"
    r"(?P<lines>(?P<first>\d{1,5})(?:[-–]L?(?P<last>\d{1,5}))?)(?![\w.]\w)"
)
_SLACK = 8  # lines: a reader who lands this near still finds it
_LEAST_LETTERS = 8  # a shorter line, such as `}`, is like too many others


@dataclass(frozen=True)
class LineClaim(Claim):
    """A line number after a file's name. `text` is the number, or the range."""

    file_end: int  # where the file's name ends in the memory
    first: int
    last: int


class LineChecker:
    kind = "line"

    def extract(self, mentions: Mentions) -> Iterator[LineClaim]:
        memory = mentions.memory
        for match in _LINE_REFERENCE.finditer(memory.text):
            first = int(match["first"])
            last = max(first, int(match["last"] or 0))
            extension = re.split(r"[^.\w]", match[0])[0]
            if first > 1 and has_file_name(f"file{extension}"):
                yield LineClaim(self.kind, memory, match.start("lines"), match["lines"], match.start(), first, last)

    def check(self, claims: Sequence[LineClaim], context: Context) -> Iterator[Finding]:
        snapshot = context.snapshot
        placed = [(claim, file) for claim in claims if (file := _file_of(claim, snapshot))]
        context.anchors.prefetch(claim.memory for claim, _ in placed)
        dated = []
        for claim, file in placed:
            position = context.written_at(claim)
            if snapshot.history.touching(file, since=position) or file in snapshot.uncommitted:
                dated.append((claim, file, position))
        snapshot.past.prefetch_at((file, position) for _, file, position in dated)
        for claim, file, position in dated:
            if broken := _drifted(claim, file, snapshot.past.at(file, position), snapshot):
                yield context.weigh(claim, broken)


def _file_of(claim: LineClaim, snapshot: Snapshot) -> str | None:
    for path_claim, path in cited(claim.memory, snapshot):
        if path_claim.start <= claim.file_end < path_claim.end and path in snapshot.paths.files:
            return path
    return None


def _drifted(claim: LineClaim, file: str, then: str, snapshot: Snapshot) -> Break | None:
    """The change that moved the cited line far away, or cut the file short of it. `then` is the file as it was."""
    old, new = _lines(then), _lines(snapshot.read(file))
    names = [span.text for span in mentions_in(claim.memory).names if is_compound(span.text) and span.text in then]
    if any(_is_near(name, claim, new) for name in names):
        return None
    if len(new) + _SLACK < claim.first <= len(old):
        loss = snapshot.past.loss(file, lambda text: len(_lines(text)) >= claim.first)
        return Break(f"{file} ends before that line; it was cut {loss.when}", loss.commit, (file,)) if loss else None
    index = _landmark(claim, old, new)
    if index is None:
        return None
    marker = old[index]
    shift = new.index(marker) - index
    slack = max(_SLACK, (claim.last - claim.first) // 2)
    if abs(shift) <= slack:
        return None
    loss = snapshot.past.loss(file, lambda text: marker in _lines(text)[max(0, index - slack) : index + slack + 1])
    if loss is None:
        return None
    # Only a name that the memory gives shows that the number was right to begin with.
    is_sure = claim.first == claim.last and any(_is_near(name, claim, old) for name in names)
    edits = (claim.edit(str(claim.first + shift)),) if is_sure else ()
    detail = f"what stood at line {claim.first} of {file} is now at line {claim.first + shift}; it moved {loss.when}"
    return Break(detail, loss.commit, (file,), edits, is_weak=True)


def _landmark(claim: LineClaim, old: list[str], new: list[str]) -> int | None:
    """The index of the first old line at the cited place that is long enough to know again, and unique in both."""
    for index in range(claim.first - 1, min(claim.last + 2, len(old))):
        line = old[index]
        if len(line) >= _LEAST_LETTERS and old.count(line) == 1 and new.count(line) == 1:
            return index
    return None


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n")]


def _is_near(name: str, claim: LineClaim, lines: list[str]) -> bool:
    nearby = lines[max(0, claim.first - 1 - _SLACK) : claim.last + _SLACK]
    return bool(whole(name).search("\n".join(nearby)))
