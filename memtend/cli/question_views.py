"""How questions, decisions and writes look in a terminal."""

import time
from collections.abc import Iterable, Sequence

from memtend.cli.output import one_line, say, styled
from memtend.cli.views import describe, from_here, place, show_change
from memtend.garden.causes import adds_to, group_questions, shared_findings
from memtend.garden.models import JournalEntry, Proposal
from memtend.garden.questions import previews_of
from memtend.home import Home
from memtend.models import Finding
from memtend.stores.markdown.changes import FileChange
from memtend.stores.markdown.patches import Preview
from memtend.text import HELD, age, plain, timestamp

_DONE = {"apply": "corrected", "text": "rewrote", "forget": "forgot", "undo": "restored"}
_EVIDENCE_LINES = 24


def show_summaries(proposals: Sequence[Proposal]) -> None:
    seen = previews_of(Home.open(), proposals)
    for group in group_questions(proposals):
        if len(group) > 1:
            _show_members(group, seen)
            say(styled(f"To answer all {len(group)}: `memtend review answer {group[0].id} --group ...`", dim=True))
        else:
            _show_summary(group[0], group[0].findings, seen)
        say()


def _show_summary(proposal: Proposal, findings: Iterable[Finding], seen: dict[str, Preview]) -> None:
    say(f"{styled(proposal.id, bold=True)}  {styled(place(proposal.memory), fg='cyan')}")
    for finding in findings:
        say(f"  {describe(finding)}")
    show_change(proposal.memory.text, proposal.replacement or proposal.memory.text)
    _show_consequences(proposal, seen.get(proposal.memory.id))


def _show_consequences(proposal: Proposal, preview: Preview | None) -> None:
    for finding in proposal.unmended:
        say(f"  The replacement leaves {styled(one_line(finding.claim), bold=True)} as it is.")
    if preview:
        _show_forgetting(preview.changes, preview)


def _show_forgetting(changes: Sequence[FileChange], preview: Preview) -> None:
    if changes:
        say("  Forgetting it makes this whole change:")
        show_file_changes(changes)
    if preview.leaves_empty and not any(change.deletes for change in changes):
        say(f"  Forgetting it leaves “{plain(preview.leaves_empty)}” with nothing under it.")


def show_file_changes(changes: Iterable[FileChange]) -> None:
    for change in changes:
        say(styled(f"  {one_line(from_here(change.path))}{' is deleted' * change.deletes}", dim=True))
        show_change(change.before, change.after)


def show_decisions(proposals: Sequence[Proposal]) -> None:
    seen = previews_of(Home.open(), proposals)
    for proposal in proposals:
        memory, decision = proposal.memory, proposal.decision
        assert decision is not None
        what = f"{decision.action}{f' the {decision.extent}' * bool(decision.shown)}, by {decision.by}"
        say(f"{styled(proposal.id, bold=True)}  {styled(place(memory), fg='cyan')}  {plain(what)}")
        if proposal.suspended:
            say(styled(f"  {HELD}", fg="yellow"))
        forgetting = seen[memory.id].forgetting(decision.extent) if memory.id in seen else None
        if forgetting and forgetting.digest == decision.shown:
            show_file_changes(forgetting.changes)
        else:
            show_change(memory.text, memory.text if decision.action == "keep" else proposal.new_text or "")
            if decision.action == "forget" and memory.id in seen:
                _show_forgetting(seen[memory.id].beyond, seen[memory.id])
        say()


def _show_members(group: Sequence[Proposal], seen: dict[str, Preview], *, with_verdicts: bool = False) -> None:
    """What the questions share, once, and then each memory in full."""
    shared = shared_findings(group)
    for finding in shared:
        say(f"{describe(finding)} ({len(group)} memories)")
    for proposal in group:
        _show_summary(proposal, (finding for finding in proposal.findings if adds_to(finding, shared)), seen)
        if with_verdicts:
            _show_verdict(proposal)


def show_group(group: Sequence[Proposal], seen: dict[str, Preview], *, all_evidence: bool = False) -> None:
    _show_members(group, seen, with_verdicts=True)
    say()
    _show_evidence("\n".join(dict.fromkeys(proposal.evidence for proposal in group)), all_evidence)


def show_question(proposal: Proposal, preview: Preview | None, *, all_evidence: bool = False) -> None:
    memory = proposal.memory
    written = f", written {age(time.time() - proposal.written_at)}" if proposal.written_at else ""
    say(f"{styled(place(memory), fg='cyan', bold=True)}{styled(f'  ({proposal.id}{written})', dim=True)}")
    if memory.headings:
        say(styled(f"  under {' > '.join(memory.headings)}", dim=True))
    say()
    show_change(memory.text, proposal.replacement or memory.text)
    _show_consequences(proposal, preview)
    if preview and preview.rest:
        say(styled("  The rest of the note, which may lean on it:", dim=True))
        show_change(preview.rest, preview.rest)
    say()
    for finding in proposal.findings:
        say(f"  {describe(finding)}")
    _show_verdict(proposal)
    _show_evidence(proposal.evidence, all_evidence)


def _show_verdict(proposal: Proposal) -> None:
    if judgement := proposal.judgement:
        verdict = f"{judgement.model} says {judgement.verdict.replace('_', ' ')} ({judgement.confidence} confidence)"
        say(f"  {styled(verdict, fg='magenta')}: {plain(judgement.reason)}")


def _show_evidence(evidence: str, in_full: bool) -> None:
    lines = evidence.splitlines()
    for line in lines if in_full else lines[:_EVIDENCE_LINES]:
        say(f"    {styled(line, fg={'+': 'green', '-': 'red'}.get(line[:1]), dim=True)}")
    if not in_full and len(lines) > _EVIDENCE_LINES:
        say(styled(f"    ({len(lines) - _EVIDENCE_LINES} more lines: press m)", dim=True))


def show_write(entry: JournalEntry, *, in_full: bool = False) -> None:
    when = styled(f"  {timestamp(entry.at)} by {entry.by}", dim=True) if in_full else ""
    say(f"{styled(entry.proposal_id, bold=True)}  {_DONE[entry.action]} {styled(place(entry.memory), fg='cyan')}{when}")
    if entry.beyond:
        show_file_changes(entry.beyond)
    elif in_full:
        show_change(entry.before or "", entry.after or "")
