"""How findings and changed texts look in a terminal."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from memtend.cli.output import one_line, say, styled
from memtend.garden.causes import adds_to, group_findings, plainest_of
from memtend.models import Finding, Memory, Status
from memtend.text import Pieces, plain, word_diff

_COLOURS = {Status.STALE: "red", Status.DOUBTFUL: "yellow", Status.UNVERIFIED: "blue"}


def place(memory: Memory, line: int | None = None) -> str:
    """`file:line`, in a form that an editor can open from the current folder."""
    return memory.place if memory.record else f"{one_line(from_here(memory.source))}:{line or memory.line}"


def from_here(path: str) -> str:
    here = Path.cwd()
    shown = os.path.relpath(path, here) if Path(path).is_relative_to(here) else path
    # A line that starts with `::` is a command to GitHub Actions, and a name that starts with `-` is an option.
    return f"./{shown}" if shown.lstrip().startswith((":", "-")) else shown


def describe(finding: Finding) -> str:
    status = styled(f"{finding.status} {finding.kind}", fg=_COLOURS[finding.status])
    return f"{status} {styled(one_line(finding.claim), bold=True)}: {plain(one_line(finding.detail))}"


def show_findings(findings: Iterable[tuple[Memory, Finding]]) -> None:
    """Blank lines set each group apart, so that every `file:line` can start its line, where editors look."""
    groups = group_findings(findings)
    for number, group in enumerate(groups):
        if number and (len(group) > 1 or len(groups[number - 1]) > 1):
            say()
        if len(group) > 1:
            _show_cause(group)
        else:
            _show_finding(*group[0])


def _show_finding(memory: Memory, finding: Finding) -> None:
    say(f"{styled(place(memory, finding.line), fg='cyan')}: {describe(finding)}")
    if finding.edits:
        say(f"    fix: {_fix(finding)}")


def _show_cause(group: Sequence[tuple[Memory, Finding]]) -> None:
    plainest = plainest_of(finding for _, finding in group)
    say(f"{describe(plainest)} ({len(group)} places)")
    for memory, finding in group:
        words = _fix(finding) if finding.edits else plain(finding.claim)
        detail = f": {plain(one_line(finding.detail))}" if adds_to(finding, [plainest]) else ""
        say(f"{styled(place(memory, finding.line), fg='cyan')}: {words}{detail}")


def _fix(finding: Finding) -> str:
    edit = finding.edits[-1]
    return f"{plain(one_line(edit.find))} -> {styled(one_line(edit.replace), fg='green')}"


def show_change(old: str, new: str) -> None:
    """The two texts, with the words that differ picked out."""
    if old == new:
        for line in old.split("\n"):
            say(f"    {plain(line)}")
        return
    removed, added = word_diff(old, new)
    for text, sign, colour, pieces in ((old, "-", "red", removed), (new, "+", "green", added)):
        for line in "".join(_marked(pieces, colour)).split("\n") if text else ():
            say(f"  {styled(sign, fg=colour)} {line}")


def _marked(pieces: Pieces, colour: str) -> Iterator[str]:
    for text, differs in pieces:
        yield "\n".join(styled(part, fg=colour, reverse=differs) for part in text.split("\n"))
