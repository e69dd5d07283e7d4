"""Carries out decisions."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from memtend.checks.runner import check_memories
from memtend.errors import Conflict, MemtendError, Unwritable
from memtend.findings import Checked
from memtend.garden import journalling
from memtend.garden.answering import decided
from memtend.garden.run import settled_snapshot
from memtend.garden.triage import stands
from memtend.git.mirror import refresh_mirror
from memtend.home import Home
from memtend.ledger import Action, Entry, Ledger, Proposal, State
from memtend.memory import Memory
from memtend.settings import Settings, load_settings
from memtend.stores.catalogue import Catalogue
from memtend.stores.markdown.swapping import Overtaken
from memtend.stores.registry import Stores

_TRIES = 3


@dataclass
class Applied:
    writes: list[Entry] = field(default_factory=list)
    kept: list[Proposal] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # by the record's key, or the memory's id

    def fail(self, proposal: Proposal, reason: object) -> None:
        memory = proposal.memory
        self.failures[memory.record.key if memory.record else memory.id] = str(reason)
        self.problems.append(f"{proposal.id} ({memory.place}) was not applied: {reason}")


def apply_now(home: Home) -> Applied:
    """Outside a garden, which would have fetched the mirrors that the findings are checked against."""
    settings = load_settings({})
    writes = [proposal for proposal in decided(home) if not _keeps(proposal)]
    held: dict[str, MemtendError] = {}  # by memory id: an old mirror cannot say that a finding still stands
    for root, url in Catalogue(home, settings).urls.items():
        if resting := [proposal.memory.id for proposal in writes if root in _repositories(proposal.memory)]:
            try:
                refresh_mirror(Path(root), url)
            except MemtendError as error:
                held |= dict.fromkeys(resting, error)
    applied = apply_decisions(home, settings, within=lambda memory: memory.id not in held)
    for proposal in writes:
        if proposal.memory.id in held:
            applied.fail(proposal, held[proposal.memory.id])
    return applied


def apply_decisions(home: Home, settings: Settings, within: Callable[[Memory], bool] = lambda _: True) -> Applied:
    applied = Applied()
    with Ledger.open(home.ledger) as ledger, Stores(home, settings) as stores:
        with home.write_lock():
            ledger.verify()
            applied.writes, applied.problems = journalling.recover(ledger, stores)
            interrupted = {entry.proposal_id for entry in ledger.interrupted()}
        due = [p for p in ledger.proposals(State.DECIDED) if p.id not in interrupted and within(p.memory)]
        # From the foot of each file up, so that a diagram's entries are settled before their folder.
        due.sort(key=lambda proposal: (_circumstances(proposal), proposal.memory.source, -proposal.memory.line))
        for _, batch in groupby(due, key=_circumstances):
            _apply_batch(home, ledger, stores, list(batch), applied)
    return applied


def _circumstances(proposal: Proposal) -> tuple[str, str, str]:
    return proposal.memory.store, proposal.memory.repository or "", repr(proposal.checks)


def _apply_batch(home: Home, ledger: Ledger, stores: Stores, batch: list[Proposal], applied: Applied) -> None:
    """The proposals share a store, a repository and settings, so their findings are checked again together."""
    present, checked = _look_again(ledger, stores, batch)
    for proposal in batch:
        with home.write_lock():
            if journalling.is_interrupted(ledger, proposal.id):
                applied.fail(proposal, "another memtend was cut off while writing it; the next run will finish that")
                continue
            latest = ledger.proposal(proposal.id)  # an earlier write may have given its memory a new id
            if latest.state is not State.DECIDED or latest.decision != proposal.decision:
                continue
            try:
                if _keeps(proposal):
                    _keep(ledger, latest, applied)
                else:
                    _require_standing(proposal, present, checked)
                    applied.writes.append(_write(ledger, stores, latest))
            except Conflict as error:
                if not latest.suspended:
                    ledger.save(replace(latest, suspended=True))
                    applied.fail(proposal, f"{error}; the decision is held in case that changes")
            except Unwritable as error:
                # It would fail on every run, so the person must choose again.
                ledger.save(replace(latest, state=State.OPEN, decision=None, replacement=_usable(latest)))
                words = f" The text was: {latest.new_text}" if latest.new_text else ""
                applied.fail(proposal, f"{error}; the question is open again.{words}")
            except MemtendError as error:
                applied.fail(proposal, error)


def _look_again(ledger: Ledger, stores: Stores, batch: list[Proposal]) -> tuple[dict[str, Memory], Checked]:
    """The memories that are still there, by id, and their findings."""
    to_write = [p.memory for p in batch if not _keeps(p) and not _missing_place(p.memory)]
    try:
        present = stores.of(to_write[0]).locate(to_write) if to_write else {}
    except MemtendError as error:
        present = {memory.id: memory for memory in to_write}
        return present, Checked(problems=(str(error),), unchecked=tuple(present))
    return present, _check_again(ledger, batch[0], present)


def _usable(proposal: Proposal) -> str | None:
    """Its replacement, unless that is what the store refused."""
    return None if proposal.new_text == proposal.replacement else proposal.replacement


def _keeps(proposal: Proposal) -> bool:
    return proposal.decision is not None and proposal.decision.action is Action.KEEP


def _require_standing(proposal: Proposal, present: dict[str, Memory], checked: Checked) -> None:
    memory = proposal.memory
    if memory.id not in present:
        missing = _missing_place(memory)
        raise Conflict(f"{missing} is gone" if missing else "it is no longer the text that was asked about")
    if stands(proposal, (finding for finding in checked.findings if finding.memory_id == memory.id)):
        return
    if memory.id in checked.unchecked:
        raise MemtendError("; ".join(checked.problems))
    raise Conflict("its findings no longer stand")


def _missing_place(memory: Memory) -> str | None:
    places = () if memory.record else (memory.repository, memory.source)
    return next((path for path in places if path and not os.path.lexists(path)), None)


def _repositories(memory: Memory) -> set[str]:
    return {known.root for known in memory.known} | ({memory.repository} if memory.repository else set())


def _check_again(ledger: Ledger, example: Proposal, memories: dict[str, Memory]) -> Checked:
    try:
        for root in {root for memory in memories.values() for root in _repositories(memory)}:
            settled_snapshot(root)
    except MemtendError as error:
        return Checked(problems=(str(error),), unchecked=tuple(memories))
    checks: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in example.checks.items()
    }
    return check_memories(memories.values(), replace(Settings(), **checks), ledger.anchors())


def _keep(ledger: Ledger, proposal: Proposal, applied: Applied) -> None:
    with ledger.transaction():
        journalling.keep(ledger, proposal, proposal.memory)
        ledger.save(replace(proposal, state=State.KEPT))
    applied.kept.append(proposal)


def _write(ledger: Ledger, stores: Stores, proposal: Proposal) -> Entry:
    """If an agent writes in the file at the same moment, the write is planned again around its words."""
    for _ in range(_TRIES - 1):
        with suppress(Overtaken):
            return _write_once(ledger, stores, proposal)
    return _write_once(ledger, stores, proposal)


def _write_once(ledger: Ledger, stores: Stores, proposal: Proposal) -> Entry:
    assert proposal.decision is not None
    memory, decision, text = proposal.memory, proposal.decision, proposal.new_text
    write = stores.of(memory).plan(memory, text)
    entry = Entry(proposal.id, decision.action, memory, memory.text, text, decision.by, time.time(), write)
    return journalling.make(ledger, stores, entry)
