"""Makes a write so that a crash at any point leaves it either done and recorded, or still to do.

Whatever here changes the ledger or a store is called with the write lock held.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from memtend.checks.anchors import EVERY_CLAIM
from memtend.checks.runner import claims_in
from memtend.errors import ConflictError, MemtendError, TransientError, UnwritableError
from memtend.garden.ledger import Ledger
from memtend.garden.models import Action, JournalEntry, Proposal, State, Wait
from memtend.home import Home
from memtend.models import Finding, Memory
from memtend.settings import load_settings
from memtend.stores.base import Store
from memtend.stores.registry import Stores


@dataclass
class Recovery:
    """What became of the writes that were interrupted."""

    finished: list[JournalEntry] = field(default_factory=list)
    dropped: list[JournalEntry] = field(default_factory=list)  # their stores show no sign of them
    problems: list[str] = field(default_factory=list)  # one for each write that stays interrupted
    transient: TransientError | None = None  # the last such fault among the problems


def make(ledger: Ledger, stores: Stores, entries: Sequence[JournalEntry]) -> list[JournalEntry]:
    """Journal the entries, make their write and record it. The first has the write that carries out them all."""
    store = stores.of(entries[0].memory)
    with store.prepared(entries[0].write):
        with ledger.transaction():
            begun = [ledger.begin(entry) for entry in entries]
        return _make(ledger, store, begun)


def keep(ledger: Ledger, proposal: Proposal) -> None:
    """Record a decision to keep the memory, so that its findings are not asked about again."""
    with ledger.transaction():
        _settle(ledger, proposal, proposal.memory, proposal.findings)
        ledger.save(replace(proposal, state=State.KEPT))


def close_patched(ledger: Ledger, proposal: Proposal, result: Memory | None) -> None:
    """Record that a patch has carried out the decision. The journal gets no entry, since git has the change."""
    assert proposal.decision is not None
    with ledger.transaction():
        ledger.save(replace(proposal, state=State.WRITTEN, suspended=False))
        if result:
            _inherit_reviews(ledger, proposal, result, proposal.decision.action)


def recover(ledger: Ledger, stores: Stores, only: str | None = None) -> Recovery:
    """Finish each interrupted write that its store has begun, and drop the others. `only` names one proposal's."""
    recovery = Recovery()
    interrupted = ledger.interrupted()
    for entry in interrupted:
        if entry.made_with is not None or only not in (None, entry.proposal_id):
            continue
        others = [other for other in interrupted if other.made_with == entry.proposal_id]
        try:
            if write := stores.of(entry.memory).resume(entry.write):
                recovery.finished += _record(ledger, [replace(entry, write=write), *others])
            else:
                _abandon(ledger, [entry, *others])
                recovery.dropped += [entry, *others]
        except MemtendError as error:
            problem = f"the write for {entry.proposal_id} was interrupted and cannot be finished yet: {error}"
            recovery.problems.append(problem)
            if isinstance(error, TransientError):
                recovery.transient = error
    return recovery


def conclude(home: Home, ledger: Ledger, proposal_id: str) -> None:
    """Finish or drop the proposal's interrupted write, or raise.

    Call it before a decision is changed, since a crash may have hidden that the decision was carried out.
    """
    if proposal_id not in interrupted_ids(ledger):
        return
    with Stores(home, load_settings({})) as stores:
        recovery = recover(ledger, stores)
    if proposal_id in interrupted_ids(ledger):
        raise MemtendError("; ".join(recovery.problems))


def interrupted_ids(ledger: Ledger) -> set[str]:
    """Return the ids of the proposals whose writes were begun and are not known to have ended."""
    return {entry.proposal_id for entry in ledger.interrupted()}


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
                _inherit_reviews(ledger, proposal, entry.write.result, entry.action)
        ledger.follow(entries[0].write.moved)
    return entries


def _inherit_reviews(ledger: Ledger, proposal: Proposal, result: Memory, action: Action) -> None:
    """Give the new text what was known of the old, and what the answer has settled."""
    ledger.inherit(proposal.memory.id, result.id)
    # Blame will date the whole memory from this write, which vouches for only some of it.
    if proposal.anchor:
        ledger.anchor(result.id, [EVERY_CLAIM], proposal.anchor)
    ledger.anchor(result.id, claims_in(result) - claims_in(proposal.memory), proposal.asked)
    evident = [finding for finding in proposal.findings if finding.is_evident]
    # A person who rewords a memory around its one stale claim has meant to keep that. Of two, one is easily missed.
    is_meant = action is Action.UNDO or (action is Action.TEXT and len({finding.claim for finding in evident}) == 1)
    if action is Action.TEXT and proposal.decision and proposal.decision.is_stale_draft:
        is_meant = False  # it was the agent that left the claim in
    unsettled = [] if is_meant else evident
    _settle(ledger, proposal, result, [finding for finding in proposal.findings if finding not in unsettled])
    if any(finding.claim in result.text for finding in unsettled if not finding.edits or action is Action.TEXT):
        ledger.set_waiting(result.id, Wait(since=0))


def _settle(ledger: Ledger, proposal: Proposal, memory: Memory, findings: Iterable[Finding]) -> None:
    """Mark the findings as answered, and their claims as true of the repository that the person was shown."""
    for finding in findings:
        ledger.settle(memory.id, [finding.fingerprint])
        ledger.anchor(memory.id, [finding.claim], proposal.asked)
