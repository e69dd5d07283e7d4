"""How findings, questions, decisions and writes look in a terminal."""

import os
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from memtend.cli.output import echo, one_line, styled
from memtend.garden.causes import adds_to, group_findings, group_questions, plainest_of, shared_findings
from memtend.models import TEXT_FILE, Finding, Memory, Status
from memtend.text import HELD, Pieces, age, plain, timestamp, word_diff, written_on

if TYPE_CHECKING:  # `check` shows its findings here, and must not load the garden
    from memtend.garden.models import Confirmation, JournalEntry, Proposal
    from memtend.stores.markdown.changes import FileChange
    from memtend.stores.markdown.patches import Preview

_COLOURS = {Status.STALE: "red", Status.DOUBTFUL: "yellow", Status.UNVERIFIED: "blue"}
_PAST_TENSE = {"apply": "corrected", "text": "rewrote", "forget": "forgot", "undo": "restored"}
_EVIDENCE_LINES = 24


def show_findings(findings: Iterable[tuple[Memory, Finding]]) -> None:
    """Print the findings, those with one cause together.

    Blank lines set each group apart, so that every `file:line` can start its line, where editors look.
    """
    groups = group_findings(findings)
    for number, group in enumerate(groups):
        if number and (len(group) > 1 or len(groups[number - 1]) > 1):
            echo()
        if len(group) > 1:
            _show_cause(group)
        else:
            _show_finding(*group[0])


def show_change(old: str, new: str) -> None:
    """Print the two texts, with the words that differ picked out."""
    if old == new:
        for line in old.split("\n"):
            echo(f"    {plain(line)}")
        return
    removed, added = word_diff(old, new)
    if old:
        _show_side("-", "red", removed)
    if new:
        _show_side("+", "green", added)


def show_summaries(proposals: Sequence["Proposal"]) -> None:
    """Print each question in brief, those with one cause together."""
    previews = _previews(proposals)
    for group in group_questions(proposals):
        if len(group) > 1:
            _show_members(group, previews)
            echo(styled(f"To answer all {len(group)}: `memtend review answer {group[0].id} --group ...`", dim=True))
        else:
            _show_summary(group[0], group[0].findings, previews)
        echo()


def show_file_changes(changes: Iterable["FileChange"]) -> None:
    """Print the lines of each file before and after."""
    for change in changes:
        name = one_line(_from_here(change.path))
        echo(styled(f"  {name} is deleted" if change.deletes else f"  {name}", dim=True))
        show_change(change.before, change.after)


def show_decisions(proposals: Sequence["Proposal"]) -> None:
    """Print each decision, with the change that it will make."""
    previews = _previews(proposals)
    for proposal in proposals:
        memory, decision = proposal.memory, proposal.decision
        assert decision is not None
        extent = f" the {decision.extent}" if decision.shown else ""
        credit = f", {decision.draft.credit(decision.text)}" if decision.draft else ""
        what = f"{decision.action}{extent}, by {decision.by}{credit}"
        echo(f"{styled(proposal.id, bold=True)}  {styled(_place(memory), fg='cyan')}  {plain(what)}")
        if proposal.suspended:
            echo(styled(f"  {HELD}", fg="yellow"))
        preview = previews.get(memory.id)
        removal = preview.removal(decision.extent) if preview else None
        if removal and removal.digest == decision.shown:
            show_file_changes(removal.changes)
        elif decision.action == "keep":
            show_change(memory.text, memory.text)
        else:
            show_change(memory.text, proposal.new_text or "")
            if decision.action == "forget" and preview:
                _show_forgetting(preview.beyond, preview)
        _show_counterpart(proposal)
        echo()


def show_group(group: Sequence["Proposal"], previews: dict[str, "Preview"], *, all_evidence: bool = False) -> None:
    """Print questions that are to be answered together, with their evidence."""
    _show_members(group, previews)
    echo()
    _show_evidence("\n".join(dict.fromkeys(proposal.evidence for proposal in group)), all_evidence)


def show_question(proposal: "Proposal", preview: "Preview | None", *, all_evidence: bool = False) -> None:
    """Print one question in full, with its evidence."""
    memory = proposal.memory
    written = f", written {age(time.time() - proposal.written_at)}" if proposal.written_at else ""
    if proposal.counterpart:
        written = f", {written_on(proposal.written_at)}"
    echo(f"{styled(_place(memory), fg='cyan', bold=True)}{styled(f'  ({proposal.id}{written})', dim=True)}")
    if memory.headings:
        echo(styled(f"  under {' > '.join(memory.headings)}", dim=True))
    echo()
    show_change(memory.text, proposal.replacement or memory.text)
    _show_consequences(proposal, preview)
    if preview and preview.rest:
        echo(styled("  The rest of the note, which may lean on it:", dim=True))
        show_change(preview.rest, preview.rest)
    if proposal.counterpart:
        echo()
        _show_counterpart(proposal)
    echo()
    for finding in proposal.findings:
        echo(f"  {_describe(finding)}")
    _show_verdict(proposal)
    _show_evidence(proposal.evidence, all_evidence)
    if proposal.draft:
        echo()
        _show_draft(proposal)


def show_confirmations(confirmations: Iterable["Confirmation"]) -> None:
    """Print each memory that a judge found still true, with its reason."""
    for confirmation in confirmations:
        echo(styled(one_line(confirmation.place), fg="cyan"))
        show_change(confirmation.text, confirmation.text)
        verdict = styled(f"{confirmation.judge} says still true", fg="magenta")
        echo(f"  {verdict}: {plain(one_line(confirmation.reason))}\n")


def show_write(entry: "JournalEntry", *, in_full: bool = False) -> None:
    """Print a line for a write. `in_full` adds who made it, when, and the texts."""
    when = styled(f"  {timestamp(entry.at)} by {entry.by}", dim=True) if in_full else ""
    where = styled(_place(entry.memory), fg="cyan")
    credit = styled(f", {entry.draft.credit(entry.after)}", fg="magenta") if entry.draft else ""
    echo(f"{styled(entry.proposal_id, bold=True)}  {_PAST_TENSE[entry.action]} {where}{when}{credit}")
    if entry.beyond:
        show_file_changes(entry.beyond)
    elif in_full:
        show_change(entry.before or "", entry.after or "")


def _place(memory: Memory, line: int | None = None) -> str:
    """`file:line`, in a form that an editor can open from the current folder."""
    if memory.record:
        return memory.place
    file = TEXT_FILE if memory.file == TEXT_FILE else _from_here(memory.source)
    return f"{one_line(file)}:{line or memory.line}"


def _from_here(path: str) -> str:
    here = Path.cwd()
    shown = os.path.relpath(path, here) if Path(path).is_relative_to(here) else path
    # A line that starts with `::` is a command to GitHub Actions, and a name that starts with `-` is an option.
    return f"./{shown}" if shown.lstrip().startswith((":", "-")) else shown


def _describe(finding: Finding) -> str:
    status = styled(f"{finding.status} {finding.kind}", fg=_COLOURS[finding.status])
    return f"{status} {styled(one_line(finding.claim), bold=True)}: {plain(one_line(finding.detail))}"


def _show_finding(memory: Memory, finding: Finding) -> None:
    echo(f"{styled(_place(memory, finding.line), fg='cyan')}: {_describe(finding)}")
    if finding.edits:
        echo(f"    fix: {_fix(finding)}")


def _show_cause(group: Sequence[tuple[Memory, Finding]]) -> None:
    plainest = plainest_of(finding for _, finding in group)
    echo(f"{_describe(plainest)} ({len(group)} places)")
    for memory, finding in group:
        words = _fix(finding) if finding.edits else plain(finding.claim)
        detail = f": {plain(one_line(finding.detail))}" if adds_to(finding, [plainest]) else ""
        echo(f"{styled(_place(memory, finding.line), fg='cyan')}: {words}{detail}")


def _fix(finding: Finding) -> str:
    edit = finding.edits[-1]
    return f"{plain(one_line(edit.find))} -> {styled(one_line(edit.replace), fg='green')}"


def _show_side(sign: str, colour: str, pieces: Pieces) -> None:
    marked = []
    for text, differs in pieces:
        marked.append("\n".join(styled(part, fg=colour, reverse=differs) for part in text.split("\n")))
    for line in "".join(marked).split("\n"):
        echo(f"  {styled(sign, fg=colour)} {line}")


def _previews(proposals: Sequence["Proposal"]) -> dict[str, "Preview"]:
    from memtend.garden.questions import previews_of
    from memtend.home import Home

    return previews_of(Home.open(), proposals)


def _show_summary(proposal: "Proposal", findings: Iterable[Finding], previews: dict[str, "Preview"]) -> None:
    written = styled(f"  ({written_on(proposal.written_at)})", dim=True) if proposal.counterpart else ""
    echo(f"{styled(proposal.id, bold=True)}  {styled(_place(proposal.memory), fg='cyan')}{written}")
    for finding in findings:
        echo(f"  {_describe(finding)}")
    show_change(proposal.memory.text, proposal.replacement or proposal.memory.text)
    _show_consequences(proposal, previews.get(proposal.memory.id))
    _show_counterpart(proposal)
    if proposal.counterpart and proposal.state == "open":
        echo(styled(f"  If that one should go: `memtend review answer {proposal.id} --other --forget`", dim=True))
    _show_verdict(proposal)
    if proposal.draft and proposal.state == "open":
        _show_draft(proposal)
        echo(styled(f"  To use it: `memtend review answer {proposal.id} --draft {proposal.draft.id}`", dim=True))


def _show_counterpart(proposal: "Proposal") -> None:
    if other := proposal.counterpart:
        written = styled(f"  ({written_on(other.written_at)})", dim=True)
        echo(f"  The other memory: {styled(_place(other.memory), fg='cyan')}{written}")
        if other.memory.headings:
            echo(styled(f"  under {' > '.join(other.memory.headings)}", dim=True))
        show_change(other.memory.text, other.memory.text)


def _show_draft(proposal: "Proposal") -> None:
    draft = proposal.draft
    assert draft is not None
    echo(styled(f"  A draft by the agent {draft.by}, written {age(time.time() - draft.at)}:", fg="magenta"))
    show_change(proposal.memory.text, draft.text)
    for warning in draft.warnings:
        echo(styled(f"  {one_line(warning)}", fg="yellow"))


def _show_consequences(proposal: "Proposal", preview: "Preview | None") -> None:
    for finding in proposal.unmended:
        echo(f"  The replacement leaves {styled(one_line(finding.claim), bold=True)} as it is.")
    if preview:
        _show_forgetting(preview.changes, preview)


def _show_forgetting(changes: Sequence["FileChange"], preview: "Preview") -> None:
    if changes:
        echo("  Forgetting it makes this whole change:")
        show_file_changes(changes)
    if preview.leaves_empty and not any(change.deletes for change in changes):
        echo(f"  Forgetting it leaves “{plain(preview.leaves_empty)}” with nothing under it.")


def _show_members(group: Sequence["Proposal"], previews: dict[str, "Preview"]) -> None:
    """What the questions share, once, and then each memory in full."""
    shared = shared_findings(group)
    for finding in shared:
        echo(f"{_describe(finding)} ({len(group)} memories)")
    for proposal in group:
        _show_summary(proposal, (finding for finding in proposal.findings if adds_to(finding, shared)), previews)


def _show_verdict(proposal: "Proposal") -> None:
    if judgement := proposal.judgement:
        verdict = f"{judgement.model} says {judgement.verdict.replace('_', ' ')} ({judgement.confidence} confidence)"
        echo(f"  {styled(verdict, fg='magenta')}: {plain(one_line(judgement.reason))}")
        for quote in judgement.quotes:
            echo(f"  {styled(one_line(quote.place), fg='cyan')}")
            for line in quote.text.split("\n"):
                echo(f"    | {plain(line)}")


def _show_evidence(evidence: str, in_full: bool) -> None:
    lines = evidence.splitlines()
    for line in lines if in_full else lines[:_EVIDENCE_LINES]:
        echo(f"    {styled(line, fg={'+': 'green', '-': 'red'}.get(line[:1]), dim=True)}")
    if not in_full and len(lines) > _EVIDENCE_LINES:
        echo(styled(f"    ({len(lines) - _EVIDENCE_LINES} more lines: press m)", dim=True))
