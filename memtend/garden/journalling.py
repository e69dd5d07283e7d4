"""Makes a write so that a crash at any point leaves it either done and recorded, or still to do."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from memtend.checks.anchors import EVERY_CLAIM
from memtend.checks.runner import claims_in
from memtend.errors import Conflict, MemtendError, PassingFault, Unwritable
from memtend.findings import Finding, Status
from memtend.home import Home
from memtend.ledger import Action, Entry, Ledger, Proposal, State
from memtend.memory import Memory
from memtend.settings import load_settings
from memtend.stores.base import Store
from memtend.stores.registry import Stores


def make(ledger: Ledger, stores: Stores, entry: Entry) -> Entry:
    """Call with the write lock held."""
    store = stores.of(entry.memory)
    with store.prepared(entry.write):
        return _make(ledger, store, ledger.begin(entry))


def _make(ledger: Ledger, store: Store[Any], entry: Entry) -> Entry:
    try:
        write = store.make(entry.write)
    except (Conflict, Unwritable):
        ledger.abandon(entry)
        raise
    except MemtendError as error:
        # The reply may be all that was lost. If there is no telling, the entry stays for `recover`.
        try:
            write = store.resume(entry.write)
        except MemtendError:
            raise error from None
        if write is None:
            if not isinstance(error, PassingFault):  # a slow server may yet make it
                ledger.abandon(entry)
            raise
    return _record(ledger, replace(entry, write=write))


def recover(ledger: Ledger, stores: Stores) -> tuple[list[Entry], list[str]]:
    """Finish or drop the writes that were interrupted. Gives those finished, and any problems."""
    finished, problems = [], []
    for entry in ledger.interrupted():
        try:
            if write := stores.of(entry.memory).resume(entry.write):
                finished.append(_record(ledger, replace(entry, write=write)))
            else:
                ledger.abandon(entry)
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


def _record(ledger: Ledger, entry: Entry) -> Entry:
    proposal, result = ledger.proposal(entry.proposal_id), entry.write.result
    with ledger.transaction():
        ledger.finish(entry)
        ledger.save(replace(proposal, state=State.UNDONE if entry.action is Action.UNDO else State.WRITTEN))
        ledger.follow(entry.write.moved)
        if result is None:
            return entry
        ledger.inherit(proposal.memory.id, result.id)
        # Blame will date the whole memory from this write, which vouches for only some of it.
        if proposal.anchor:
            ledger.anchor(result.id, [EVERY_CLAIM], proposal.anchor)
        ledger.anchor(result.id, claims_in(result) - claims_in(proposal.memory), proposal.asked)
        # A replacement of ours that leaves a stale claim in place has not settled it. A person's word has.
        is_ours = entry.action is Action.APPLY
        _vouch(ledger, proposal, result, [f for f in proposal.findings if not (is_ours and f.status is Status.STALE)])
    return entry


def _vouch(ledger: Ledger, proposal: Proposal, memory: Memory, findings: Iterable[Finding]) -> None:
    for finding in findings:
        ledger.settle(memory.id, [finding.fingerprint])
        ledger.anchor(memory.id, [finding.claim], proposal.asked)
