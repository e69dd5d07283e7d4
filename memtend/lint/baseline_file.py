"""The baseline's format: a version, then one sorted JSON line a finding, so that git can merge it."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from memtend.errors import UsageError
from memtend.text.atomic import write_atomically
from memtend.text.files import read_input, split_lines

VERSION = 1

_VERSION_KEY = "memtend_baseline"
_CONFLICT_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")


class BaselineEntry(NamedTuple):
    file: str
    kind: str
    claim: str
    wording: str  # a digest of the claim's line, in place of its number


def read_baseline(path: Path, *, merging: bool = False) -> set[BaselineEntry]:
    """With `merging`, both sides of a conflict are taken."""
    lines = [(number, line.strip()) for number, line in enumerate(split_lines(read_input(path)), 1) if line.strip()]
    conflicts = {number for number, line in lines if line.startswith(_CONFLICT_MARKERS)}
    records = [(number, _record(line)) for number, line in lines if number not in conflicts]
    if records:
        _check_version(path, records[0][1].get(_VERSION_KEY))
    if conflicts and not merging:
        raise UsageError(f"{path}:{min(conflicts)}: a merge conflict; `memtend check --write-baseline` settles it")
    return {_entry(record, f"{path}:{number}") for number, record in records if record != {_VERSION_KEY: VERSION}}


def write_baseline(path: Path, entries: Iterable[BaselineEntry]) -> None:
    records = [{_VERSION_KEY: VERSION}, *(entry._asdict() for entry in sorted(entries))]
    write_atomically(path, "".join(f"{json.dumps(record)}\n" for record in records).encode())


def _record(line: str) -> dict[str, object]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def _check_version(path: Path, version: object) -> None:
    if isinstance(version, int) and version > VERSION:
        raise UsageError(f"{path} was written by a newer memtend; upgrade to read it")
    if version != VERSION:
        header = json.dumps({_VERSION_KEY: VERSION})
        raise UsageError(f"{path} is not a baseline: its first line is not {header}. Name another file, or remove it")


def _entry(record: dict[str, object], place: str) -> BaselineEntry:
    values = [value for field in BaselineEntry._fields if isinstance(value := record.get(field), str)]
    if len(values) != len(BaselineEntry._fields):
        fields = ", ".join(BaselineEntry._fields)
        raise UsageError(f"{place}: expected one JSON object with the strings {fields}; mend or remove the line")
    return BaselineEntry(*values)
