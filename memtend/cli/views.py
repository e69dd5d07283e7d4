"""How findings, questions and writes look in a terminal."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from memtend.causes import group_findings, group_questions, plainest_of, shared_findings
from memtend.cli.output import one_line, say, styled
from memtend.findings import Finding, Status
from memtend.memory import Memory
from memtend.text.word_diff import Pieces, word_diff
from memtend.text.wording import age, plain, timestamp

if TYPE_CHECKING:
    from memtend.ledger import Entry, Proposal

_COLOURS = {Status.STALE: "red", Status.DOUBTFUL: "yellow", Status.UNVERIFIED: "blue"}
_DONE = {"apply": "corrected", "text": "rewrote", "forget": "forgot", "undo": "restored"}
_EVIDENCE_LINES = 24


def place(memory: Memory, line: int | None = None) -> str:
    """`file:line`, in a form that an editor can open from the current folder."""
    if memory.record:
        return memory.place
    source, here = Path(memory.source), Path.cwd()
    shown = os.path.relpath(source, here) if source.is_relative_to(here) else str(source)
    # A line that starts with `::` is a command to GitHub Actions, and a name that starts with `-` is an option.
    start = "./" if shown.lstrip().startswith((":", "-")) else ""
    return f"{start}{one_line(shown)}:{line or memory.line}"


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
        detail = "" if finding.detail.endswith(plainest.detail) else f": {plain(one_line(finding.detail))}"
        say(f"{styled(place(memory, finding.line), fg='cyan')}: {words}{detail}")


def _fix(finding: Finding) -> str:
    edit = finding.edits[-1]
    return f"{plain(one_line(edit.find))} -> {styled(one_line(edit.replace), fg='green')}"


def show_summaries(proposals: Iterable["Proposal"]) -> None:
    for group in group_questions(proposals):
        if len(group) > 1:
            _show_members(group)
            say(styled(f"To answer all {len(group)}: `memtend review answer {group[0].id} --group ...`", dim=True))
        else:
            _show_summary(group[0], group[0].findings)
        say()


def _show_summary(proposal: "Proposal", findings: Iterable[Finding]) -> None:
    say(f"{styled(proposal.id, bold=True)}  {styled(place(proposal.memory), fg='cyan')}")
    for finding in findings:
        say(f"  {describe(finding)}")
    show_change(proposal.memory.text, proposal.replacement or proposal.memory.text)


def _show_members(group: Sequence["Proposal"], *, with_verdicts: bool = False) -> None:
    """What the questions share, once, and then each memory in full."""
    shared = shared_findings(group)
    for finding in shared:
        say(f"{describe(finding)} ({len(group)} memories)")
    said = tuple(finding.detail for finding in shared)
    for proposal in group:
        _show_summary(proposal, (finding for finding in proposal.findings if not finding.detail.endswith(said)))
        if with_verdicts:
            _show_verdict(proposal)


def show_group(group: Sequence["Proposal"], *, all_evidence: bool = False) -> None:
    _show_members(group, with_verdicts=True)
    say()
    _show_evidence("\n".join(dict.fromkeys(proposal.evidence for proposal in group)), all_evidence)


def show_question(proposal: "Proposal", *, all_evidence: bool = False) -> None:
    memory = proposal.memory
    written = f", written {age(time.time() - proposal.written_at)}" if proposal.written_at else ""
    say(f"{styled(place(memory), fg='cyan', bold=True)}{styled(f'  ({proposal.id}{written})', dim=True)}")
    if memory.headings:
        say(styled(f"  under {' > '.join(memory.headings)}", dim=True))
    say()
    show_change(memory.text, proposal.replacement or memory.text)
    say()
    for finding in proposal.findings:
        say(f"  {describe(finding)}")
    _show_verdict(proposal)
    _show_evidence(proposal.evidence, all_evidence)


def _show_verdict(proposal: "Proposal") -> None:
    if judgement := proposal.judgement:
        verdict = f"{judgement.model} says {judgement.verdict.replace('_', ' ')} ({judgement.confidence} confidence)"
        say(f"  {styled(verdict, fg='magenta')}: {plain(judgement.reason)}")


def _show_evidence(evidence: str, in_full: bool) -> None:
    lines = evidence.splitlines()
    for line in lines if in_full else lines[:_EVIDENCE_LINES]:
        say(f"    {styled(line, fg={'+': 'green', '-': 'red'}.get(line[:1]), dim=True)}")
    if not in_full and len(lines) > _EVIDENCE_LINES:
        say(styled(f"    ({len(lines) - _EVIDENCE_LINES} more lines: press m)", dim=True))


def show_write(entry: "Entry", *, in_full: bool = False) -> None:
    when = styled(f"  {timestamp(entry.at)} by {entry.by}", dim=True) if in_full else ""
    say(f"{styled(entry.proposal_id, bold=True)}  {_DONE[entry.action]} {styled(place(entry.memory), fg='cyan')}{when}")
    if in_full:
        show_change(entry.before or "", entry.after or "")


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
