"""Carries out decisions: checks each one's findings again, then writes to its store through the journal."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from memtend.checks.runner import check_memories
from memtend.errors import ConflictError, MemtendError, TransientError, UnwritableError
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

_WRITE_TRIES = 3


@dataclass
class ApplyResult:
    """What was carried out, and why the rest was not."""

    writes: list[JournalEntry] = field(default_factory=list)
    kept: list[Proposal] = field(default_factory=list)
    patched: list[Proposal] = field(default_factory=list)  # found to have been carried out by their patch
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # by the record's key, or the memory's id
    transient: TransientError | None = None  # the last fault among the problems that a retry may not meet
    # What a retry needs. It would not repeat why a decision was held or reopened, and a slow server may yet make a
    # write that was dropped from the journal.
    set_aside: list[tuple[Proposal, str]] = field(default_factory=list)
    dropped: dict[str, JournalEntry] = field(default_factory=dict)  # by proposal id

    def fail(self, proposal: Proposal, reason: MemtendError | str) -> None:
        """Note why a decision was not carried out."""
        memory = proposal.memory
        self.failures[memory.record.key if memory.record else memory.id] = str(reason)
        self.problems.append(f"{proposal.id} ({memory.full_place}) was not applied: {reason}")
        if isinstance(reason, TransientError):
            self.transient = reason


def apply_decisions(
    home: Home,
    settings: Settings,
    only: Callable[[Proposal], bool] = lambda _: True,
    *,
    earlier: ApplyResult | None = None,
    even_patched: bool = False,
) -> ApplyResult:
    """Finish any interrupted write, then carry out the decisions that `only` accepts.

    One that has been given out in a patch waits for that patch, unless `even_patched` is set.

    A store's fault comes back as a problem. If `transient` is set, call again to finish the work, and pass the result
    as `earlier`: the new one then covers both attempts, without the problems that have gone.
    """
    result = _carried_over(earlier) if earlier else ApplyResult()
    with Ledger.open(home.ledger) as ledger, Stores(home, settings) as stores:
        _Applier(home, ledger, stores, result, even_patched=even_patched).apply(only)
    return result


def apply_now(home: Home, only: Callable[[Proposal], bool] = lambda _: True) -> ApplyResult:
    """Carry out decisions outside a garden, first fetching the mirrors that their findings are checked against."""
    settings = load_settings({})
    to_write = [proposal for proposal in decided(home) if only(proposal) and not _is_keep(proposal)]
    unfetched = _fetch_mirrors(home, settings, to_write)
    result = apply_decisions(home, settings, lambda p: only(p) and p.memory.id not in unfetched, even_patched=True)
    for proposal in to_write:
        if proposal.memory.id in unfetched:
            result.fail(proposal, unfetched[proposal.memory.id])
    return result


def rehearse(home: Home, proposals: list[Proposal]) -> tuple[list[Proposal], ApplyResult]:
    """Return those of the decisions that would be written now, and why the others would not. Nothing is changed."""
    result = ApplyResult()
    with Ledger.open(home.ledger) as ledger, Stores(home, load_settings({})) as stores:
        return _Applier(home, ledger, stores, result).rehearse(proposals), result


class _Applier:
    """One attempt at the decisions. It adds to `result` as it goes."""

    def __init__(
        self, home: Home, ledger: Ledger, stores: Stores, result: ApplyResult, *, even_patched: bool = False
    ) -> None:
        self._home = home
        self._ledger = ledger
        self._stores = stores
        self._result = result
        self._even_patched = even_patched

    def apply(self, only: Callable[[Proposal], bool]) -> None:
        with self._home.write_lock():
            self._ledger.verify()
            self._recover()
            interrupted = journal.interrupted_ids(self._ledger)
        due = [p for p in self._ledger.proposals(State.DECIDED) if p.id not in interrupted and only(p)]
        # A section or a note goes first, while it is still as the person saw it.
        due.sort(key=lambda p: (_batch_key(p), p.memory.source, not _is_wide(p), -p.memory.line))
        for _, batch in groupby(due, key=_batch_key):
            self._apply_batch(list(batch))

    def rehearse(self, proposals: list[Proposal]) -> list[Proposal]:
        ready = []
        for _, grouped in groupby(sorted(proposals, key=_batch_key), key=_batch_key):
            batch = list(grouped)
            present, checked = self._recheck(batch)
            findings = by_memory(checked.findings)
            for proposal in batch:
                if _is_keep(proposal) or _is_done_by_patch(proposal, present, checked):
                    continue
                if obstacle := _obstacle(proposal, present, findings[proposal.memory.id], checked):
                    self._result.fail(proposal, obstacle)
                elif overruling := _overruled(proposal, batch):
                    self._result.fail(proposal, overruling)
                else:
                    ready.append(proposal.about(present[proposal.memory.id]))
        return ready

    def _recover(self, only: str | None = None) -> None:
        recovery = journal.recover(self._ledger, self._stores, only)
        self._result.writes += recovery.finished
        self._result.problems += recovery.problems
        self._result.transient = recovery.transient or self._result.transient
        self._result.dropped |= {entry.proposal_id: entry for entry in recovery.dropped if entry.memory.record}

    def _apply_batch(self, batch: list[Proposal]) -> None:
        """The proposals share a store, a repository and settings, so their findings are checked again together."""
        present, checked = self._recheck(batch)
        findings = by_memory(checked.findings)
        for _, together in groupby(batch, key=_write_key):
            with self._home.write_lock():
                interrupted = journal.interrupted_ids(self._ledger)
                to_write = []
                for proposal in together:
                    latest = self._ledger.proposal(proposal.id)  # an earlier write may have given its memory a new id
                    if proposal.id in interrupted:
                        reason = "another memtend was cut off while writing it; the next run will finish that"
                        self._result.fail(latest, reason)
                    elif latest.state is not State.DECIDED or latest.decision != proposal.decision:
                        continue
                    elif _is_keep(latest):
                        journal.keep(self._ledger, latest)
                        self._result.kept.append(latest)
                    elif self._leave_to_patch(proposal, present, checked):
                        continue
                    elif obstacle := _obstacle(proposal, present, findings[proposal.memory.id], checked):
                        self._refuse(latest, obstacle)
                    elif overruling := _overruled(latest, batch):
                        self._refuse(latest, overruling)
                    else:
                        to_write.append(latest.about(present.get(latest.memory.id, latest.memory)))
                if to_write:
                    self._write(to_write)

    def _leave_to_patch(self, proposal: Proposal, present: dict[str, Memory], checked: CheckResult) -> bool:
        """Close a decision that its patch has carried out, or let it wait for that. Return whether either was done."""
        if _is_done_by_patch(proposal, present, checked):
            in_file = (memory for memory in present.values() if memory.source == proposal.memory.source)
            result = next((memory for memory in in_file if memory.text == proposal.new_text), None)
            journal.close_patched(self._ledger, proposal, result)
            self._result.patched.append(proposal)
            return True
        if self._even_patched or not proposal.is_patched:
            return False
        waiting = f"{proposal.id} ({proposal.memory.full_place}) waits for its patch"
        self._result.notices.append(f"{waiting}; `memtend apply` would write it here instead")
        return True

    def _recheck(self, batch: list[Proposal]) -> tuple[dict[str, Memory], CheckResult]:
        """Return the memories that are still there, by id, and their findings."""
        memories = [p.memory for p in batch if not _is_keep(p) and not _missing_place(p.memory)]
        present = {memory.id: memory for memory in memories}
        try:
            if memories:
                present = self._stores.of(memories[0]).locate(memories)
            roots: set[str] = set()
            for memory in present.values():
                roots |= _repositories(memory)
            for root in roots:
                settled_snapshot(root)
        except MemtendError as error:
            if isinstance(error, TransientError):
                self._result.transient = error
            return present, CheckResult(problems=(str(error),), unchecked=tuple(present))
        checked = check_memories(present.values(), batch[0].check_settings, self._ledger.anchors())
        return present, sum(map(self._recheck_pair, batch), checked)

    def _recheck_pair(self, proposal: Proposal) -> CheckResult:
        """A conflict or a duplicate stands while the other memory does, which may be in another store."""
        if proposal.counterpart is None or _is_keep(proposal):
            return CheckResult()
        other = proposal.counterpart.memory
        try:
            now = self._stores.of(other).locate([other]).get(other.id)
        except MemtendError as error:
            if isinstance(error, TransientError):
                self._result.transient = error
            return CheckResult(problems=(str(error),), unchecked=(proposal.memory.id,))
        return CheckResult(proposal.findings if now else ())

    def _write(self, proposals: list[Proposal]) -> None:
        """If an agent writes in the file at the same moment, the write is planned again around its words."""
        for _ in range(_WRITE_TRIES):
            refused: dict[str, MemtendError] = {}
            try:
                entries, refused = self._plan(proposals)
                if entries:
                    self._result.writes += journal.make(self._ledger, self._stores, entries)
                break
            except MemtendError as error:
                for proposal in proposals:
                    refused.setdefault(proposal.id, error)
                if not isinstance(error, ConcurrentWriteError):
                    break
        for proposal in proposals:
            if proposal.id in refused:
                self._refuse(proposal, refused[proposal.id])
            elif proposal.decision and proposal.decision.action is Action.APPLY and proposal.unmended:
                claims = ", ".join(finding.claim for finding in proposal.unmended)
                notice = f"{proposal.memory.full_place} still has {claims}; the next garden asks about that"
                self._result.notices.append(notice)

    def _plan(self, proposals: list[Proposal]) -> tuple[list[JournalEntry], dict[str, MemtendError]]:
        """Return the journal's entries for one write, and by proposal id why it leaves any out."""
        if proposals[0].memory.record:
            (proposal,) = proposals
            return [_entry(proposal, self._stores.of(proposal.memory).plan(proposal.memory, proposal.new_text))], {}
        plan = plan_writes([proposal.request for proposal in proposals])
        entries: list[JournalEntry] = []
        for proposal in proposals:
            if proposal.id not in plan.results:
                continue
            assert plan.write is not None
            memory_after = plan.results[proposal.id]
            if entries:  # only the first entry has the patches, so a file is stored once
                write, made_with = MarkdownWrite((), memory_after, {}), entries[0].proposal_id
            else:
                write, made_with = replace(plan.write, result=memory_after), None
            entries.append(replace(_entry(proposal, write), beyond=plan.beyond[proposal.id], made_with=made_with))
        return entries, dict(plan.refused)

    def _refuse(self, proposal: Proposal, error: MemtendError) -> None:
        """Hold the decision, reopen its question or leave it for the next run, as the error calls for."""
        if not isinstance(error, ConflictError | UnwritableError):
            self._result.fail(proposal, error)
        elif self._record_late_write(proposal):
            return
        elif isinstance(error, UnwritableError):
            # It would fail on every run, so the person must choose again, and not the replacement that was refused.
            replacement = None if proposal.new_text == proposal.replacement else proposal.replacement
            self._ledger.save(replace(proposal.undecided(), replacement=replacement))
            words = f" The text was: {proposal.new_text}" if proposal.new_text else ""
            self._set_aside(proposal, f"{error}; the question is open again.{words}")
        elif not proposal.suspended:
            self._ledger.save(replace(proposal, suspended=True))
            way_out = "`memtend review list --decided` shows it"
            self._set_aside(proposal, f"{error}; the decision is held in case that changes, and {way_out}")

    def _set_aside(self, proposal: Proposal, reason: str) -> None:
        self._result.set_aside.append((proposal, reason))
        self._result.fail(proposal, reason)

    def _record_late_write(self, proposal: Proposal) -> bool:
        """Return whether what is in the way is our own dropped write, which is then journalled after all."""
        entry = self._result.dropped.get(proposal.id)
        if entry is None or entry.after != proposal.new_text:
            return False
        self._ledger.begin(entry)
        self._recover(only=proposal.id)
        is_written = self._ledger.proposal(proposal.id).state is State.WRITTEN
        return is_written or proposal.id in journal.interrupted_ids(self._ledger)


def _carried_over(earlier: ApplyResult) -> ApplyResult:
    """Return what still holds of an earlier attempt. Its other problems come again if they have not gone."""
    result = ApplyResult(
        writes=list(earlier.writes),
        kept=list(earlier.kept),
        patched=list(earlier.patched),
        notices=list(earlier.notices),
        set_aside=list(earlier.set_aside),
        dropped=dict(earlier.dropped),
    )
    for proposal, reason in earlier.set_aside:
        result.fail(proposal, reason)
    return result


def _fetch_mirrors(home: Home, settings: Settings, proposals: list[Proposal]) -> dict[str, MemtendError]:
    """Return, by memory id, why a mirror was not fetched. An old one cannot say that a finding still stands."""
    errors: dict[str, MemtendError] = {}
    for root, url in Repositories(home, settings).urls.items():
        memory_ids = [proposal.memory.id for proposal in proposals if root in _repositories(proposal.memory)]
        if not memory_ids:
            continue
        try:
            refresh_mirror(Path(root), url)
        except MemtendError as error:
            errors |= dict.fromkeys(memory_ids, error)
    return errors


def _batch_key(proposal: Proposal) -> tuple[str, str, str]:
    return proposal.memory.store, proposal.memory.repository or "", repr(proposal.checks)


def _write_key(proposal: Proposal) -> str:
    """Those that have the same are carried out by one write: all of a file's answers, but for the wide ones."""
    is_alone = _is_wide(proposal) or proposal.memory.record or proposal.listing
    return proposal.id if is_alone else proposal.memory.source


def _is_wide(proposal: Proposal) -> bool:
    """Return whether its decision forgets a whole section or note."""
    return proposal.decision is not None and proposal.decision.extent is not Extent.MEMORY


def _is_keep(proposal: Proposal) -> bool:
    return proposal.decision is not None and proposal.decision.action is Action.KEEP


def _is_done_by_patch(proposal: Proposal, present: dict[str, Memory], checked: CheckResult) -> bool:
    """Return whether the old text has gone since it went into a patch. A reviewer may have reworded the new one."""
    memory = proposal.memory
    if not proposal.is_patched or _missing_place(memory) not in (None, memory.source):
        return False
    if proposal.request.listing and memory.id not in checked.unchecked:  # its own text stays
        return not any(finding.memory_id == memory.id and finding.kind == "index" for finding in checked.findings)
    return memory.id not in present


def _obstacle(
    proposal: Proposal, present: dict[str, Memory], findings: list[Finding], checked: CheckResult
) -> MemtendError | None:
    """Return why the decision cannot be carried out now, if its memory or its findings are not as they were."""
    memory = proposal.memory
    if memory.id not in present:
        missing = _missing_place(memory)
        return ConflictError(f"{missing} is gone" if missing else CHANGED)
    if stands(proposal, findings):
        return None
    if memory.id in checked.unchecked:
        return MemtendError("; ".join(checked.problems))
    if proposal.counterpart:
        return ConflictError(f"the other memory, {proposal.counterpart.memory.place}, has changed or gone")
    return ConflictError("its findings no longer stand")


def _overruled(proposal: Proposal, batch: list[Proposal]) -> MemtendError | None:
    """Return an error if the section or note that it would forget has a memory that is to be kept or mended."""
    if not _is_wide(proposal) or proposal.request.is_implied:
        return None
    preview = previews([proposal.memory]).get(proposal.memory.id)
    removal = preview.removal(proposal.request.extent) if preview else None
    if not removal:
        return None
    for other in batch:
        stays_in_file = other.memory.source == proposal.memory.source and (_is_keep(other) or other.new_text)
        if stays_in_file and other.memory.text in removal.changes[0].before:
            return UnwritableError(f"it would take {other.id}, which has another answer")
    return None


def _missing_place(memory: Memory) -> str | None:
    """Return the memory's repository or file, if that is no longer on disk."""
    if memory.record:
        return None
    for path in (memory.repository, memory.source):
        if path and not os.path.lexists(path):
            return path
    return None


def _repositories(memory: Memory) -> set[str]:
    roots = {known.root for known in memory.known}
    if memory.repository:
        roots.add(memory.repository)
    return roots


def _entry(proposal: Proposal, write: MarkdownWrite | RecordWrite) -> JournalEntry:
    assert proposal.decision is not None
    memory, decision = proposal.memory, proposal.decision
    texts = memory.text, proposal.new_text
    return JournalEntry(
        proposal.id, decision.action, memory, *texts, decision.by, time.time(), write, draft=decision.draft
    )
