"""A count of lines given after a file's name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memtend.checks.base import Context
from memtend.checks.surroundings import project_folder
from memtend.checks.value.base import KIND, ValueClaim
from memtend.findings import Finding, Status
from memtend.reading import Reading, Stance, stance_at
from memtend.repository import Snapshot
from memtend.text.wording import count

_COUNTED = re.compile(
    r"(?<![\w./-])(?P<file>[\w./-]{1,200}\.[a-z]{1,6})\b[`*]{0,3}(?P<between> (?:(?!\.\w|\. )[^`(\n]){0,100})?"
    r"\((?P<number>[1-9]\d{0,2}(?:,\d{3})|[1-9]\d{1,5}) (?:lines|LOC)[,)]"
)


@dataclass(frozen=True)
class LengthClaim(ValueClaim):
    """Its text is the number."""

    file: str

    def fits(self, text: str) -> bool:
        """Files grow a little all the time, and a round number was probably rounded."""
        stated = int(self.text.replace(",", ""))
        return abs(_length(text) - stated) <= max(10, stated * (0.25 if stated % 50 == 0 else 0.05))


def length_claims(reading: Reading) -> Iterator[LengthClaim]:
    text = reading.memory.text
    for match in _COUNTED.finditer(text) if " lines" in text or " LOC" in text else ():
        if stance_at(reading, *match.span("file")) is Stance.PRESENT:
            yield LengthClaim(KIND, reading.memory, match.start("number"), match["number"], match["file"])


def check_lengths(claims: Sequence[LengthClaim], context: Context) -> Iterator[Finding]:
    snapshot = context.snapshot
    for claim in claims:
        file = _file(claim, snapshot)
        text = snapshot.read(file) if file else ""
        # A count that never fitted may be of one part of the file.
        if file and text and not claim.fits(text) and (loss := snapshot.past.loss(file, claim.fits)):
            edit = claim.edit(format(_length(text), "," if "," in claim.text else ""))
            detail = f"{file} has {count(_length(text), 'line')}, changed {loss.when}"
            yield claim.finding(Status.STALE, detail, edits=(edit,), **loss.evidence)


def _file(claim: LengthClaim, snapshot: Snapshot) -> str | None:
    written = claim.file.removeprefix("./")
    drawn = "/".join([*(folder.strip("/") for folder in claim.memory.folders[-1:]), written])
    if "/" in drawn and (path := project_folder(claim.memory) + drawn) in snapshot.paths.files:
        return path
    found = snapshot.paths.ending_in(drawn) or snapshot.paths.ending_in(written)
    return found[0] if len(found) == 1 else None


def _length(text: str) -> int:
    return text.removesuffix("\n").count("\n") + 1
