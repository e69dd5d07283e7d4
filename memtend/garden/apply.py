"""Carries out decisions."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from memtend.checks.runner import check_memories
from memtend.errors import ConflictError, MemtendError, UnwritableError
from memtend.garden import journal
from memtend.garden.ledger import Ledger
from memtend.garden.models import Action, JournalEntry, Proposal, State
from memtend.garden.questions import decided
from memtend.garden.run import settled_snapshot
from memtend.garden.triage import by_memory, stands
from memtend.git.mirror import refresh_mirror
from memtend.home import Home
from memtend.models import CheckResult, Finding, Memory
from memtend.settings import Settings, load_settings
from memtend.stores.markdown.changes import Extent
from memtend.stores.markdown.patches import previews
from memtend.stores.markdown.swap import ConcurrentWriteError
from memtend.stores.markdown.writer import CHANGED, MarkdownWrite, plan_writes
from memtend.stores.records import RecordWrite
from memtend.stores.registry import Stores
from memtend.stores.repositories import Repositories

_TRIES = 3


@dataclass
class ApplyResult:
    writes: list[JournalEntry] = field(default_factory=list)
    kept: list[Proposal] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # by the record's key, or the memory's id

    def fail(self, proposal: Proposal, reason: object) -> None:
        memory = proposal.memory
        self.failures[memory.record.key if memory.record else memory.id] = str(reason)
        self.problems.append(f"{proposal.id} ({memory.full_place}) was not applied: {reason}")


def apply_now(home: Home, only: Callable[[Proposal], bool] = lambda _: True) -> ApplyResult:
    """Outside a garden, which would have fetched the mirrors that the findings are checked against."""
    settings = load_settings({})
    writes = [proposal for proposal in decided(home) if only(proposal) and not _keeps(proposal)]
    held: dict[str, MemtendError] = {}  # by memory id: an old mirror cannot say that a finding still stands
    for root, url in Repositories(home, settings).urls.items():
        if resting := [proposal.memory.id for proposal in writes if root in _repositories(proposal.memory)]:
            try:
                refresh_mirror(Path(root), url)
            except MemtendError as error:
                held |= dict.fromkeys(resting, error)
    applied = apply_decisions(home, settings, lambda proposal: only(proposal) and proposal.memory.id not in held)
    for proposal in writes:
        if proposal.memory.id in held:
            applied.fail(proposal, held[proposal.memory.id])
    return applied


def apply_decisions(home: Home, settings: Settings, only: Callable[[Proposal], bool] = lambda _: True) -> ApplyResult:
    applied = ApplyResult()
    with Ledger.open(home.ledger) as ledger, Stores(home, settings) as stores:
        with home.write_lock():
            ledger.verify()
            applied.writes, applied.problems = journal.recover(ledger, stores)
            interrupted = {entry.proposal_id for entry in ledger.interrupted()}
        due = [p for p in ledger.proposals(State.DECIDED) if p.id not in interrupted and only(p)]
        # A section or a note goes first, while it is still as the person saw it.
        due.sort(key=lambda p: (_circumstances(p), p.memory.source, not _is_wide(p), -p.memory.line))
        for _, batch in groupby(due, key=_circumstances):
            _apply_batch(home, ledger, stores, list(batch), applied)
    return applied


def _circumstances(proposal: Proposal) -> tuple[str, str, str]:
    return proposal.memory.store, proposal.memory.repository or "", repr(proposal.checks)


def _is_wide(proposal: Proposal) -> bool:
    return proposal.decision is not None and proposal.decision.extent is not Extent.MEMORY


def _write_of(proposal: Proposal) -> str:
    """Those that have the same are carried out by one write: all of a file's answers, but for the wide ones."""
    return proposal.id if _is_wide(proposal) or proposal.memory.record else proposal.memory.source


def _apply_batch(home: Home, ledger: Ledger, stores: Stores, batch: list[Proposal], applied: ApplyResult) -> None:
    """The proposals share a store, a repository and settings, so their findings are checked again together."""
    present, checked = _look_again(ledger, stores, batch)
    findings = by_memory(checked.findings)
    for _, together in groupby(batch, key=_write_of):
        with home.write_lock():
            due, interrupted = [], {entry.proposal_id for entry in ledger.interrupted()}
            for proposal in together:
                latest = ledger.proposal(proposal.id)  # an earlier write may have given its memory a new id
                if proposal.id in interrupted:
                    applied.fail(latest, "another memtend was cut off while writing it; the next run will finish that")
                elif latest.state is not State.DECIDED or latest.decision != proposal.decision:
                    continue
                elif _keeps(latest):
                    _keep(ledger, latest, applied)
                elif obstacle := _obstacle(proposal, present, findings[proposal.memory.id], checked):
                    _refuse(ledger, latest, obstacle, applied)
                elif other := _overruled(latest, batch):
                    _refuse(
                        ledger, latest, UnwritableError(f"it would take {other.id}, which has another answer"), applied
                    )
                else:
                    due.append(latest.about(present.get(latest.memory.id, latest.memory)))
            _write(ledger, stores, due, applied)


def _refuse(ledger: Ledger, proposal: Proposal, error: MemtendError, applied: ApplyResult) -> None:
    if isinstance(error, ConflictError):
        if not proposal.suspended:
            ledger.save(replace(proposal, suspended=True))
            way_out = "`memtend review list --decided` shows it"
            applied.fail(proposal, f"{error}; the decision is held in case that changes, and {way_out}")
    elif isinstance(error, UnwritableError):
        # It would fail on every run, so the person must choose again.
        ledger.save(replace(proposal, state=State.OPEN, decision=None, replacement=_usable(proposal)))
        words = f" The text was: {proposal.new_text}" if proposal.new_text else ""
        applied.fail(proposal, f"{error}; the question is open again.{words}")
    else:
        applied.fail(proposal, error)


def _look_again(ledger: Ledger, stores: Stores, batch: list[Proposal]) -> tuple[dict[str, Memory], CheckResult]:
    """The memories that are still there, by id, and their findings."""
    to_write = [p.memory for p in batch if not _keeps(p) and not _missing_place(p.memory)]
    try:
        present = stores.of(to_write[0]).locate(to_write) if to_write else {}
    except MemtendError as error:
        present = {memory.id: memory for memory in to_write}
        return present, CheckResult(problems=(str(error),), unchecked=tuple(present))
    return present, _check_again(ledger, batch[0], present)


def _usable(proposal: Proposal) -> str | None:
    """Its replacement, unless that is what the store refused."""
    return None if proposal.new_text == proposal.replacement else proposal.replacement


def _keeps(proposal: Proposal) -> bool:
    return proposal.decision is not None and proposal.decision.action is Action.KEEP


def _obstacle(
    proposal: Proposal, present: dict[str, Memory], findings: list[Finding], checked: CheckResult
) -> MemtendError | None:
    memory = proposal.memory
    if memory.id not in present:
        missing = _missing_place(memory)
        return ConflictError(f"{missing} is gone" if missing else CHANGED)
    if stands(proposal, findings):
        return None
    if memory.id in checked.unchecked:
        return MemtendError("; ".join(checked.problems))
    return ConflictError("its findings no longer stand")


def _overruled(proposal: Proposal, batch: list[Proposal]) -> Proposal | None:
    """A memory that is to be kept or mended, in the section or note that this one would forget."""
    preview = previews([proposal.memory]).get(proposal.memory.id) if _is_wide(proposal) else None
    forgetting = preview.forgetting(proposal.request.extent) if preview else None
    for other in batch if forgetting and not proposal.request.is_implied else ():
        is_beside = other.memory.source == proposal.memory.source and (_keeps(other) or other.new_text)
        if is_beside and forgetting and other.memory.text in forgetting.changes[0].before:
            return other
    return None


def _missing_place(memory: Memory) -> str | None:
    places = () if memory.record else (memory.repository, memory.source)
    return next((path for path in places if path and not os.path.lexists(path)), None)


def _repositories(memory: Memory) -> set[str]:
    return {known.root for known in memory.known} | ({memory.repository} if memory.repository else set())


def _check_again(ledger: Ledger, example: Proposal, memories: dict[str, Memory]) -> CheckResult:
    try:
        for root in {root for memory in memories.values() for root in _repositories(memory)}:
            settled_snapshot(root)
    except MemtendError as error:
        return CheckResult(problems=(str(error),), unchecked=tuple(memories))
    checks: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in example.checks.items()
    }
    return check_memories(memories.values(), replace(Settings(), **checks), ledger.anchors())


def _keep(ledger: Ledger, proposal: Proposal, applied: ApplyResult) -> None:
    with ledger.transaction():
        journal.keep(ledger, proposal, proposal.memory)
        ledger.save(replace(proposal, state=State.KEPT))
    applied.kept.append(proposal)


def _write(ledger: Ledger, stores: Stores, proposals: list[Proposal], applied: ApplyResult) -> None:
    """If an agent writes in the file at the same moment, the write is planned again around its words."""
    refused: dict[str, MemtendError] = {}
    for _ in range(_TRIES if proposals else 0):
        refused = {}
        try:
            entries = _entries(stores, proposals, refused)
            applied.writes += journal.make(ledger, stores, entries) if entries else []
            break
        except MemtendError as error:
            refused = {proposal.id: error for proposal in proposals} | refused
            if not isinstance(error, ConcurrentWriteError):
                break
    for proposal in proposals:
        if proposal.id in refused:
            _refuse(ledger, proposal, refused[proposal.id], applied)
        elif proposal.decision and proposal.decision.action is Action.APPLY and proposal.unmended:
            claims = ", ".join(finding.claim for finding in proposal.unmended)
            applied.notices.append(f"{proposal.memory.full_place} still has {claims}; the next garden asks about that")


def _entries(stores: Stores, proposals: list[Proposal], refused: dict[str, MemtendError]) -> list[JournalEntry]:
    """The journal's entries for one write. The first has the write itself, so a file is stored once."""
    if proposals[0].memory.record:
        (proposal,) = proposals
        return [_entry(proposal, stores.of(proposal.memory).plan(proposal.memory, proposal.new_text))]
    plan = plan_writes([proposal.request for proposal in proposals])
    refused |= plan.refused
    entries: list[JournalEntry] = []
    for proposal in (proposal for proposal in proposals if proposal.id in plan.results):
        assert plan.write is not None
        write = replace(MarkdownWrite((), None, {}) if entries else plan.write, result=plan.results[proposal.id])
        made_with = entries[0].proposal_id if entries else None
        entries.append(replace(_entry(proposal, write), beyond=plan.beyond[proposal.id], made_with=made_with))
    return entries


def _entry(proposal: Proposal, write: MarkdownWrite | RecordWrite) -> JournalEntry:
    assert proposal.decision is not None
    memory, decision = proposal.memory, proposal.decision
    return JournalEntry(
        proposal.id, decision.action, memory, memory.text, proposal.new_text, decision.by, time.time(), write
    )
