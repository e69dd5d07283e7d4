"""Lists the writes that were made, and reverses one."""

import time

from memtend.errors import Conflict, MemtendError, UsageError
from memtend.garden import journalling
from memtend.garden.answering import user
from memtend.home import Home
from memtend.ledger import Action, Entry, Ledger, State
from memtend.settings import load_settings
from memtend.stores.registry import Stores


def undo(home: Home, proposal_id: str) -> Entry:
    with home.write_lock(), Ledger.open(home.ledger) as ledger, Stores(home, load_settings({})) as stores:
        ledger.verify()
        proposal = ledger.proposal(proposal_id)
        finished, problems = journalling.recover(ledger, stores)
        for entry in finished:
            if (entry.proposal_id, entry.action) == (proposal.id, Action.UNDO):
                return entry
        if journalling.is_interrupted(ledger, proposal.id):
            raise MemtendError("; ".join(problems))
        state = ledger.proposal(proposal.id).state
        if state is not State.WRITTEN:
            reason = "it has been undone already" if state is State.UNDONE else "nothing was written for it"
            raise UsageError(f"cannot undo {proposal.id}: {reason}")
        made = ledger.journal(proposal.id)[-1]
        try:
            write = stores.of(made.memory).plan_undo(made.write, made.memory)
        except Conflict as error:
            later = [e for e in ledger.journal() if e.number > made.number and e.memory.source == made.memory.source]
            hint = f"Later writes to the file: {', '.join(e.proposal_id for e in later)}. " if later else ""
            raise Conflict(
                f"cannot undo {proposal.id}: {error}. {hint}`memtend history` has the earlier text."
            ) from error
        entry = Entry(proposal.id, Action.UNDO, made.memory, made.after, made.before, user(), time.time(), write)
        return journalling.make(ledger, stores, entry)


def journal(home: Home) -> list[Entry]:
    with home.write_lock(), Ledger.open(home.ledger) as ledger:
        if ledger.interrupted():  # a write that was made just before a crash belongs in the list
            with Stores(home, load_settings({})) as stores:
                journalling.recover(ledger, stores)
        return ledger.journal()
