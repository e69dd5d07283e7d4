"""A check's report as Markdown, for the summary of a job on GitHub or a comment on a pull request."""

import re
from collections.abc import Iterator

from memtend.checks.report import CheckReport
from memtend.models import Finding, Memory, Status
from memtend.secrets import masked
from memtend.text import count, plain

# GitHub drops a job's summary that is over 1 MiB, and refuses a comment of over 65,536 characters.
MAX_BYTES = 65_000
_LONGEST_TEXT = 300
_MOST_MESSAGES = 10  # of problems, and of notes
_TITLE = "### memtend"
_TABLE_HEAD = ("| Place | Finding | Claim | Proof | Repair |", "| --- | --- | --- | --- | --- |")
_ROOM_FOR_THE_REST = 200  # bytes, for the line that counts the rows left out


def to_markdown(report: CheckReport) -> str:
    """Return the report as GitHub's Markdown. If the findings do not all fit, stale ones come first."""
    head = [_TITLE, "", report.summary(quote=_code), ""]
    foot = [*_messages("Could not be checked:", report.problems), *_messages("Notes:", report.notices)]
    if report.repairable:
        since = f" --since {report.since}" if report.since else ""
        foot = [f"{_code(f'memtend check{since} --fix')} makes {count(report.repairable, 'repair')}.", "", *foot]
    room = MAX_BYTES - _size([*head, *_TABLE_HEAD, *foot]) - _ROOM_FOR_THE_REST
    return "\n".join([*head, *_table(report.findings, room), *foot]).rstrip("\n")


def failure_to_markdown(message: str) -> str:
    """Return the summary of a check that could not be run."""
    return f"{_TITLE}\n\nNothing was checked: {_code(message)}"


def _table(findings: list[tuple[Memory, Finding]], room: int) -> list[str]:
    if not findings:
        return []
    has_several = len({memory.repository for memory, _ in findings}) > 1
    rows = []
    for memory, finding in sorted(findings, key=lambda pair: list(Status).index(pair[1].status)):
        row = _row(memory, finding, has_several)
        room -= _size([row])
        if room < 0:
            break
        rows.append(row)
    lines = [*_TABLE_HEAD, *rows, ""]
    if left_out := len(findings) - len(rows):
        lines += [f"There was no room for {left_out:,} more. `memtend check` lists them all.", ""]
    return lines


def _row(memory: Memory, finding: Finding, with_repository: bool) -> str:
    place = memory.place if memory.record else f"{memory.file}:{finding.line}"
    if with_repository and memory.repo:
        place += f" in {memory.repo}"
    repair = f"{_code(finding.edits[-1].find)} → {_code(finding.edits[-1].replace)}" if finding.edits else ""
    cells = (_code(place), f"{finding.status} {finding.kind}", _code(finding.claim), _code(finding.detail), repair)
    # A table is cut into cells before its code spans are read, so a bar must be escaped even in those.
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _messages(title: str, messages: list[str]) -> Iterator[str]:
    if not messages:
        return
    yield from (title, "")
    yield from (f"- {_code(message)}" for message in messages[:_MOST_MESSAGES])
    if len(messages) > _MOST_MESSAGES:
        yield f"- and {len(messages) - _MOST_MESSAGES:,} more"
    yield ""


def _code(text: str) -> str:
    """The text as a code span. Escapes would not do: GitHub still makes links of addresses, `@names` and `#12`."""
    line = " ".join(plain(masked(text)).split())
    if len(line) > _LONGEST_TEXT:
        line = f"{line[:_LONGEST_TEXT]}…"
    if not line:
        return ""
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def _size(lines: list[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)
