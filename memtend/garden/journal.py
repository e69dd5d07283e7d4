"""Makes a write so that a crash at any point leaves it either done and recorded, or still to do."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from memtend.checks.anchors import EVERY_CLAIM
from memtend.checks.runner import claims_in
from memtend.errors import ConflictError, MemtendError, TransientError, UnwritableError
from memtend.garden.ledger import Ledger
from memtend.garden.models import Action, JournalEntry, Proposal, State, Wait
from memtend.home import Home
from memtend.models import Finding, Memory, Status
from memtend.settings import load_settings
from memtend.stores.base import Store
from memtend.stores.registry import Stores


def make(ledger: Ledger, stores: Stores, entries: Sequence[JournalEntry]) -> list[JournalEntry]:
    """The first entry has the write that carries out them all. Call with the write lock held."""
    store = stores.of(entries[0].memory)
    with store.prepared(entries[0].write):
        with ledger.transaction():
            begun = [ledger.begin(entry) for entry in entries]
        return _make(ledger, store, begun)


def _make(ledger: Ledger, store: Store[Any], entries: list[JournalEntry]) -> list[JournalEntry]:
    try:
        write = store.make(entries[0].write)
    except (ConflictError, UnwritableError):
        _abandon(ledger, entries)
        raise
    except MemtendError as error:
        # The reply may be all that was lost. If there is no telling, the entries stay for `recover`.
        try:
            write = store.resume(entries[0].write)
        except MemtendError:
            raise error from None
        if write is None:
            if not isinstance(error, TransientError):  # a slow server may yet make it
                _abandon(ledger, entries)
            raise
    return _record(ledger, [replace(entries[0], write=write), *entries[1:]])


def recover(ledger: Ledger, stores: Stores) -> tuple[list[JournalEntry], list[str]]:
    """Finish or drop the writes that were interrupted. Gives those finished, and any problems."""
    finished, problems = [], []
    interrupted = ledger.interrupted()
    for entry in (entry for entry in interrupted if entry.made_with is None):
        others = [other for other in interrupted if other.made_with == entry.proposal_id]
        try:
            if write := stores.of(entry.memory).resume(entry.write):
                finished += _record(ledger, [replace(entry, write=write), *others])
            else:
                _abandon(ledger, [entry, *others])
        except MemtendError as error:
            problems.append(f"the write for {entry.proposal_id} was interrupted and cannot be finished yet: {error}")
    return finished, problems


def conclude(home: Home, ledger: Ledger, proposal_id: str) -> None:
    """Before a decision is changed, with the write lock held: a crash may have hidden that it was carried out."""
    if is_interrupted(ledger, proposal_id):
        with Stores(home, load_settings({})) as stores:
            _, problems = recover(ledger, stores)
        if is_interrupted(ledger, proposal_id):
            raise MemtendError("; ".join(problems))


def is_interrupted(ledger: Ledger, proposal_id: str) -> bool:
    return any(entry.proposal_id == proposal_id for entry in ledger.interrupted())


def keep(ledger: Ledger, proposal: Proposal, memory: Memory) -> None:
    _vouch(ledger, proposal, memory, proposal.findings)


def _abandon(ledger: Ledger, entries: list[JournalEntry]) -> None:
    with ledger.transaction():
        for entry in entries:
            ledger.abandon(entry)


def _record(ledger: Ledger, entries: list[JournalEntry]) -> list[JournalEntry]:
    with ledger.transaction():
        for entry in entries:
            proposal = ledger.proposal(entry.proposal_id)
            ledger.finish(entry)
            ledger.save(replace(proposal, state=State.UNDONE if entry.action is Action.UNDO else State.WRITTEN))
            if entry.write.result:
                _pass_on(ledger, proposal, entry.write.result, entry.action)
        ledger.follow(entries[0].write.moved)
    return entries


def _pass_on(ledger: Ledger, proposal: Proposal, result: Memory, action: Action) -> None:
    """Gives the new text what was known of the old, and what the answer has settled."""
    ledger.inherit(proposal.memory.id, result.id)
    # Blame will date the whole memory from this write, which vouches for only some of it.
    if proposal.anchor:
        ledger.anchor(result.id, [EVERY_CLAIM], proposal.anchor)
    ledger.anchor(result.id, claims_in(result) - claims_in(proposal.memory), proposal.asked)
    stale = [finding for finding in proposal.findings if finding.status is Status.STALE]
    # A person who rewords a memory around its one stale claim has meant to keep that. Of two, one is easily missed.
    is_meant = action is Action.UNDO or (action is Action.TEXT and len({finding.claim for finding in stale}) == 1)
    unsettled = [] if is_meant else stale
    _vouch(ledger, proposal, result, [finding for finding in proposal.findings if finding not in unsettled])
    if any(finding.claim in result.text for finding in unsettled if not finding.edits or action is Action.TEXT):
        ledger.set_waiting(result.id, Wait(since=0))


def _vouch(ledger: Ledger, proposal: Proposal, memory: Memory, findings: Iterable[Finding]) -> None:
    for finding in findings:
        ledger.settle(memory.id, [finding.fingerprint])
        ledger.anchor(memory.id, [finding.claim], proposal.asked)
