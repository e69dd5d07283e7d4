"""How findings, questions and writes look in a terminal."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import TYPE_CHECKING

from memtend.cli.output import plain, say, styled
from memtend.findings import Finding, Status
from memtend.memory import Memory
from memtend.wording import age, timestamp

if TYPE_CHECKING:
    from memtend.ledger import Entry, Proposal

_COLOURS = {Status.STALE: "red", Status.DOUBTFUL: "yellow", Status.UNVERIFIED: "blue"}
_DONE = {"apply": "corrected", "text": "rewrote", "forget": "forgot", "undo": "restored"}
_EVIDENCE_LINES = 24


def place(memory: Memory, line: int | None = None) -> str:
    """`file:line`, in a form that an editor can open from the current folder."""
    source, here = Path(memory.source), Path.cwd()
    shown = os.path.relpath(source, here) if source.is_relative_to(here) else source
    return f"{shown}:{line or memory.line}"


def describe(finding: Finding) -> str:
    status = styled(f"{finding.status} {finding.kind}", fg=_COLOURS[finding.status])
    return f"{status} {styled(finding.claim, bold=True)}: {plain(finding.detail)}"


def show_finding(memory: Memory, finding: Finding) -> None:
    say(f"{styled(place(memory, finding.line), fg='cyan')}: {describe(finding)}")
    if finding.edits:
        edit = finding.edits[-1]
        say(f"    fix: {plain(edit.find)} -> {styled(edit.replace, fg='green')}")


def show_summary_of(proposal: "Proposal") -> None:
    say(f"{styled(proposal.id, bold=True)}  {styled(place(proposal.memory), fg='cyan')}")
    for finding in proposal.findings:
        say(f"  {describe(finding)}")
    show_change(proposal.memory.text, proposal.replacement or proposal.memory.text)


def show_question(proposal: "Proposal", *, all_evidence: bool = False) -> None:
    memory, judgement = proposal.memory, proposal.judgement
    written = f", written {age(time.time() - proposal.written_at)}" if proposal.written_at else ""
    say(f"{styled(place(memory), fg='cyan', bold=True)}{styled(f'  ({proposal.id}{written})', dim=True)}")
    if memory.headings:
        say(styled(f"  under {' > '.join(memory.headings)}", dim=True))
    say()
    show_change(memory.text, proposal.replacement or memory.text)
    say()
    for finding in proposal.findings:
        say(f"  {describe(finding)}")
    if judgement:
        verdict = f"{judgement.model} says {judgement.verdict.replace('_', ' ')} ({judgement.confidence} confidence)"
        say(f"  {styled(verdict, fg='magenta')}: {plain(judgement.reason)}")
    lines = proposal.evidence.splitlines()
    for line in lines if all_evidence else lines[:_EVIDENCE_LINES]:
        say(f"    {styled(line, fg={'+': 'green', '-': 'red'}.get(line[:1]), dim=True)}")
    if not all_evidence and len(lines) > _EVIDENCE_LINES:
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
    old_words, new_words = (re.findall(r"\w+|\W", text) for text in (old, new))
    steps = SequenceMatcher(None, old_words, new_words).get_opcodes()
    removed = [("".join(old_words[start:end]), tag) for tag, start, end, _, _ in steps]
    added = [("".join(new_words[start:end]), tag) for tag, _, _, start, end in steps]
    for text, sign, colour, pieces in ((old, "-", "red", removed), (new, "+", "green", added)):
        for line in "".join(_marked(pieces, colour)).split("\n") if text else ():
            say(f"  {styled(sign, fg=colour)} {line}")


def _marked(pieces: Iterable[tuple[str, str]], colour: str) -> Iterator[str]:
    for text, tag in pieces:
        yield "\n".join(styled(part, fg=colour, reverse=tag != "equal") for part in text.split("\n"))
