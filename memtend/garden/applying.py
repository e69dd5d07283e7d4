"""Carries out decisions, and reverses them."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from memtend.checks.runner import check_all, extract
from memtend.errors import Conflict, MemtendError, UsageError
from memtend.findings import Checked
from memtend.garden import journalling
from memtend.garden.answering import user
from memtend.garden.run import require_settled
from memtend.garden.triage import stands
from memtend.home import Home
from memtend.ledger import Action, Entry, Ledger, Proposal, State
from memtend.memory import Memory
from memtend.repository import Git
from memtend.settings import Settings
from memtend.stores.markdown.writing import locate, plan_undo, plan_write


@dataclass
class Applied:
    writes: list[Entry] = field(default_factory=list)
    kept: list[Proposal] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def apply_decisions(home: Home, within: Callable[[Memory], bool] = lambda _: True) -> Applied:
    applied = Applied()
    with Ledger.open(home.ledger) as ledger:
        with home.write_lock():
            applied.writes, applied.problems = journalling.recover(ledger)
        interrupted = {entry.proposal_id for entry in ledger.interrupted()}
        decided = [p for p in ledger.proposals(State.DECIDED) if p.id not in interrupted and within(p.memory)]
        # From the foot of each file up, so that a diagram's entries are settled before their folder.
        decided.sort(key=lambda proposal: (_circumstances(proposal), proposal.memory.source, -proposal.memory.line))
        for _, batch in groupby(decided, key=_circumstances):
            _apply_batch(home, ledger, list(batch), applied)
    return applied


def undo(home: Home, proposal_id: str) -> Entry:
    with home.write_lock(), Ledger.open(home.ledger) as ledger:
        proposal = ledger.proposal(proposal_id)
        finished, _ = journalling.recover(ledger)
        for entry in finished:
            if (entry.proposal_id, entry.action) == (proposal.id, Action.UNDO):
                return entry
        state = ledger.proposal(proposal.id).state
        if state is not State.WRITTEN:
            reason = "it has been undone already" if state is State.UNDONE else "nothing was written for it"
            raise UsageError(f"cannot undo {proposal.id}: {reason}")
        made = ledger.journal(proposal.id)[-1]
        try:
            write = plan_undo(made.write, made.memory)
        except Conflict as error:
            later = [e for e in ledger.journal() if e.number > made.number and e.memory.source == made.memory.source]
            hint = f"Later writes to the file: {', '.join(e.proposal_id for e in later)}. " if later else ""
            raise Conflict(
                f"cannot undo {proposal.id}: {error}. {hint}`memtend history` has the earlier text."
            ) from error
        entry = Entry(proposal.id, Action.UNDO, made.memory, made.after, made.before, user(), time.time(), write)
        return journalling.make(ledger, entry)


def journal(home: Home) -> list[Entry]:
    with home.write_lock(), Ledger.open(home.ledger) as ledger:
        journalling.recover(ledger)  # a write that was made just before a crash belongs in the list
        return ledger.journal()


def _circumstances(proposal: Proposal) -> tuple[str, str]:
    return proposal.memory.repository or "", repr(proposal.checks)


def _apply_batch(home: Home, ledger: Ledger, batch: list[Proposal], applied: Applied) -> None:
    """The proposals share a repository and settings, so their findings are checked again together."""
    to_write = (proposal.memory for proposal in batch if not _keeps(proposal))
    present = locate(memory for memory in to_write if not _missing_place(memory))
    # Their whole files, since a finding can rest on the memories around it, as in a diagram.
    checked = _check_again(ledger, batch[0], present)
    for proposal in batch:
        with home.write_lock():
            latest = ledger.proposal(proposal.id)  # an earlier write may have given its memory a new id
            if latest.state is not State.DECIDED or latest.decision != proposal.decision:
                continue
            try:
                if _keeps(proposal):
                    _keep(ledger, latest, applied)
                else:
                    _require_standing(proposal, present, checked)
                    applied.writes.append(_write(ledger, latest))
            except Conflict as error:
                if not latest.suspended:
                    ledger.save(replace(latest, suspended=True))
                    applied.problems.append(
                        f"{_not_applied(proposal, error)}; the decision is held in case that changes"
                    )
            except MemtendError as error:
                applied.problems.append(_not_applied(proposal, error))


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
    return next((path for path in (memory.repository, memory.source) if path and not os.path.lexists(path)), None)


def _check_again(ledger: Ledger, example: Proposal, memories: dict[str, Memory]) -> Checked:
    if not memories:
        return Checked()
    repository = example.memory.repository
    (claims,) = extract(memories.values(), {repository: Settings(**example.checks)})
    try:
        if repository:
            require_settled(Git(Path(repository)))
    except MemtendError as error:
        return claims.failed(error)
    return check_all(claims, ledger.anchors())


def _keep(ledger: Ledger, proposal: Proposal, applied: Applied) -> None:
    with ledger.transaction():
        journalling.keep(ledger, proposal, proposal.memory)
        ledger.save(replace(proposal, state=State.KEPT))
    applied.kept.append(proposal)


def _write(ledger: Ledger, proposal: Proposal) -> Entry:
    assert proposal.decision is not None
    memory, decision, text = proposal.memory, proposal.decision, proposal.new_text
    write = plan_write(memory, text)
    return journalling.make(
        ledger, Entry(proposal.id, decision.action, memory, memory.text, text, decision.by, time.time(), write)
    )


def _not_applied(proposal: Proposal, error: Exception) -> str:
    return f"{proposal.id} ({proposal.memory.place}) was not applied: {error}"
