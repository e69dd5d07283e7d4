"""Lists the open questions and records a person's answers."""

import getpass
import re
import time
from dataclasses import replace

from memtend.errors import MemtendError, Unwritable, UsageError
from memtend.home import Home
from memtend.ledger import Action, Decision, Ledger, Proposal, State
from memtend.stores.markdown.writing import locate, plan_write


def questions(home: Home) -> list[Proposal]:
    """The unanswered ones whose memories are still there, with today's line numbers."""
    with Ledger.open(home.ledger) as ledger:
        proposals = [proposal for proposal in ledger.proposals(State.OPEN) if not proposal.suspended]
    present = locate(proposal.memory for proposal in proposals)
    current = [proposal.about(present[proposal.memory.id]) for proposal in proposals if proposal.memory.id in present]
    return sorted(
        current, key=lambda proposal: (proposal.memory.repository or "", proposal.memory.file, proposal.memory.line)
    )


def decided(home: Home) -> list[Proposal]:
    with Ledger.open(home.ledger) as ledger:
        return [proposal for proposal in ledger.proposals(State.DECIDED) if not proposal.suspended]


def answer(home: Home, proposal_id: str, action: Action, text: str | None = None) -> Proposal:
    """Record a decision. It can be changed until it is carried out."""
    with home.write_lock(), Ledger.open(home.ledger) as ledger:
        proposal = ledger.proposal(proposal_id)
        if proposal.state not in (State.OPEN, State.DECIDED):
            raise UsageError(f"{proposal.id} is already {proposal.state}; see `memtend history`")
        if action is Action.APPLY and proposal.replacement is None:
            raise UsageError(f"{proposal.id} has no replacement to apply; answer --forget, --keep or --text TEXT")
        if action is Action.TEXT:
            text = (text or "").strip()
            if not text or re.search("[\0\ud800-\udfff]", text):
                raise UsageError("the text is empty or is not text; to drop the memory, answer --forget")
            if text == proposal.memory.text:
                action, text = Action.KEEP, None
        decision = Decision(action, text, user(), time.time())
        proposal = replace(proposal, state=State.DECIDED, decision=decision, suspended=False)
        if action is not Action.KEEP:
            _refuse_if_unwritable(proposal)
        ledger.save(proposal)
    return proposal


def user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def _refuse_if_unwritable(proposal: Proposal) -> None:
    """Say now, while the person is here, what would otherwise fail on every run."""
    try:
        plan_write(proposal.memory, proposal.new_text)
    except Unwritable as error:
        raise UsageError(str(error)) from error
    except MemtendError:
        pass  # the file may be as it was again by the time of the write
