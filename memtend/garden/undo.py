"""Lists the writes that were made, and reverses them."""

import time
from contextlib import suppress
from dataclasses import replace

from memtend.errors import ConflictError, MemtendError, UsageError
from memtend.garden import journal
from memtend.garden.answers import user_name
from memtend.garden.ledger import Ledger
from memtend.garden.models import Action, JournalEntry, State
from memtend.home import Home
from memtend.settings import load_settings
from memtend.stores.markdown.changes import FileChange
from memtend.stores.markdown.writer import MarkdownWrite, plan_undo, plan_undos, with_key
from memtend.stores.records import RecordWrite
from memtend.stores.registry import Stores


def list_writes(home: Home) -> list[JournalEntry]:
    """Return every write that was made, oldest first."""
    with home.write_lock(), Ledger.open(home.ledger) as ledger:
        if ledger.interrupted():  # a write that was made just before a crash belongs in the list
            with Stores(home, load_settings({})) as stores:
                journal.recover(ledger, stores)
        return list(map(_with_files, ledger.journal()))


def undoable(home: Home) -> dict[str, list[str]]:
    """Return, by cause, the ids of the proposals whose writes stand, the newest write first."""
    with Ledger.open(home.ledger) as ledger:
        written = {proposal.id: proposal for proposal in ledger.proposals(State.WRITTEN)}
        entries = [entry for entry in ledger.journal() if entry.proposal_id in written]
    groups: dict[str, list[str]] = {}
    for entry in reversed(entries):
        groups.setdefault(written[entry.proposal_id].cause, []).append(entry.proposal_id)
    return groups


def undo(home: Home, proposal_id: str) -> JournalEntry:
    """Reverse the proposal's write, and return the entry that records that. It counts as keep."""
    with home.write_lock(), Ledger.open(home.ledger) as ledger, Stores(home, load_settings({})) as stores:
        ledger.verify()
        proposal = ledger.proposal(proposal_id)
        recovery = journal.recover(ledger, stores)
        for entry in recovery.finished:
            if (entry.proposal_id, entry.action) == (proposal.id, Action.UNDO):
                return entry
        if proposal.id in journal.interrupted_ids(ledger):
            raise MemtendError("; ".join(recovery.problems))
        state = ledger.proposal(proposal.id).state
        if state is not State.WRITTEN:
            reason = "it has been undone already" if state is State.UNDONE else "nothing was written for it"
            raise UsageError(f"cannot undo {proposal.id}: {reason}")
        if not ledger.journal(proposal.id):
            raise UsageError(f"cannot undo {proposal.id}: a patch carried it out, so revert that with git")
        made = ledger.journal(proposal.id)[-1]
        try:
            if made.memory.record:
                write = stores.of(made.memory).plan_undo(made.write, made.memory)
            else:
                write = plan_undo(proposal.id, made.memory, _writes_beside(made, ledger))
        except ConflictError as error:
            later = [e for e in ledger.journal() if e.number > made.number and e.memory.source == made.memory.source]
            hint = f"Later writes to the file: {', '.join(e.proposal_id for e in later)}. " if later else ""
            raise ConflictError(
                f"cannot undo {proposal.id}: {error}. {hint}`memtend history` has the earlier text."
            ) from error
        return journal.make(ledger, stores, [_undo_entry(made, write)])[0]


def undo_group(home: Home, proposal_id: str) -> tuple[list[JournalEntry], list[str]]:
    """Undo every write with that proposal's cause, the newest first. Return those undone, and why others were not."""
    with Ledger.open(home.ledger) as ledger:
        cause = ledger.proposal(proposal_id).cause
    members = undoable(home).get(cause, [proposal_id])
    undone = _undo_together(home, set(members))
    problems = []
    done = {entry.proposal_id for entry in undone}
    for member in members:
        if member in done:
            continue
        try:
            undone.append(undo(home, member))
        except MemtendError as error:
            problems.append(str(error))
    return undone, problems


def _undo_together(home: Home, members: set[str]) -> list[JournalEntry]:
    """Answers that were one write are undone by one. Whatever cannot be is left to be tried alone, and explained."""
    undone: list[JournalEntry] = []
    with home.write_lock(), Ledger.open(home.ledger) as ledger, Stores(home, load_settings({})) as stores:
        ledger.verify()
        if ledger.interrupted():
            return undone
        standing = members.intersection(proposal.id for proposal in ledger.proposals(State.WRITTEN))
        by_write: dict[str, list[JournalEntry]] = {}
        for entry in reversed(ledger.journal()):
            if entry.proposal_id in standing:
                by_write.setdefault(entry.made_with or entry.proposal_id, []).append(entry)
        for made in by_write.values():
            if len(made) > 1:
                with suppress(MemtendError):
                    undone += journal.make(ledger, stores, _undo_entries(made, ledger))
    return undone


def _undo_entries(made: list[JournalEntry], ledger: Ledger) -> list[JournalEntry]:
    """Return the journal's entries for one write that undoes all of these. The first has the write itself."""
    first, *others = made
    memories = {entry.proposal_id: entry.memory for entry in made}
    write, results = plan_undos(memories, _writes_beside(first, ledger))
    entries = [_undo_entry(first, replace(write, result=results[first.proposal_id]))]
    for other in others:
        entry = _undo_entry(other, MarkdownWrite((), results[other.proposal_id], {}))
        entries.append(replace(entry, made_with=first.proposal_id))
    return entries


def _undo_entry(made: JournalEntry, write: MarkdownWrite | RecordWrite) -> JournalEntry:
    memory = replace(made.memory, line=write.result.line) if write.result else made.memory
    beyond = tuple(FileChange(change.path, change.after, change.before) for change in _with_files(made).beyond)
    return JournalEntry(
        made.proposal_id, Action.UNDO, memory, made.after, made.before, user_name(), time.time(), write, beyond=beyond
    )


def _with_files(entry: JournalEntry) -> JournalEntry:
    """An earlier release did not note that a write deleted a file, but its patches show it."""
    if (
        entry.beyond
        or not isinstance(entry.write, MarkdownWrite)
        or not any(patch.deletes for patch in entry.write.patches)
    ):
        return entry
    return replace(entry, beyond=tuple(patch.shown for patch in reversed(entry.write.patches)))


def _writes_beside(made: JournalEntry, ledger: Ledger) -> list[MarkdownWrite]:
    """Every write to the files that this one changed, oldest first."""
    paths = {made.memory.source, *(change.path for change in _with_files(made).beyond)}
    return [
        with_key(entry.write, entry.proposal_id, entry.memory, entry.after, is_undo=entry.action is Action.UNDO)
        for entry in ledger.journal()
        if isinstance(entry.write, MarkdownWrite) and any(patch.path in paths for patch in entry.write.patches)
    ]
