"""Lists the open questions and records a person's answers."""

import getpass
import re
import time
from collections.abc import Sequence
from dataclasses import replace

from memtend.errors import UsageError
from memtend.garden import journalling
from memtend.home import Home
from memtend.ledger import Action, Decision, Ledger, Proposal, State
from memtend.memory import Memory
from memtend.settings import load_settings
from memtend.stores.markdown.store import MarkdownStore
from memtend.stores.registry import Stores
from memtend.text.masking import MASK


def questions(home: Home) -> list[Proposal]:
    """The unanswered ones whose memories are still there, with today's line numbers. No server is asked."""
    with Ledger.open(home.ledger) as ledger:
        return _present([proposal for proposal in ledger.proposals(State.OPEN) if not proposal.suspended])


def kept(home: Home) -> list[Proposal]:
    """Those that were answered with keep, or undone, and have not been reopened."""
    with Ledger.open(home.ledger) as ledger:
        settled = ledger.settled()
        latest = {proposal.memory.id: proposal for proposal in ledger.proposals(State.KEPT, State.UNDONE)}
    return _present([p for p in latest.values() if any((p.memory.id, f.fingerprint) in settled for f in p.findings)])


def reopen(home: Home, proposal_id: str) -> Proposal:
    """Take back a keep. The next garden asks afresh, since an inbox has closed the old question."""
    with home.write_lock(), Ledger.open(home.ledger) as ledger, ledger.transaction():
        proposal = ledger.proposal(proposal_id)
        if proposal.state not in (State.KEPT, State.UNDONE):
            raise UsageError(f"{proposal.id} is {proposal.state}, not kept; see `memtend review list --kept`")
        ledger.unsettle(proposal.memory.id, proposal.findings)
    return proposal


def _present(proposals: list[Proposal]) -> list[Proposal]:
    present = {proposal.memory.id: proposal.memory for proposal in proposals if proposal.memory.record}
    present |= MarkdownStore().locate(proposal.memory for proposal in proposals if not proposal.memory.record)
    current = [proposal.about(present[proposal.memory.id]) for proposal in proposals if proposal.memory.id in present]
    return sorted(
        current, key=lambda proposal: (proposal.memory.repository or "", proposal.memory.file, proposal.memory.line)
    )


def decided(home: Home) -> list[Proposal]:
    with Ledger.open(home.ledger) as ledger:
        return [proposal for proposal in ledger.proposals(State.DECIDED) if not proposal.suspended]


def answer(home: Home, proposal_id: str, action: Action, text: str | None = None, by: str | None = None) -> Proposal:
    """Record a decision. It can be changed until it is carried out."""
    with home.write_lock(), Ledger.open(home.ledger) as ledger:
        journalling.conclude(home, ledger, ledger.proposal(proposal_id).id)
        proposal = ledger.proposal(proposal_id)
        if proposal.state not in (State.OPEN, State.DECIDED):
            way_back = "undo" if proposal.state is State.WRITTEN else "review reopen"
            raise UsageError(f"{proposal.id} is already {proposal.state}; see `memtend {way_back} --help`")
        if action is Action.APPLY and proposal.replacement is None:
            raise UsageError(f"{proposal.id} has no replacement to apply; answer --forget, --keep or --text TEXT")
        if action is Action.TEXT:
            text = (text or "").strip()
            if not text or re.search("[\0\ud800-\udfff]", text):
                raise UsageError("the text is empty or is not text; to drop the memory, answer --forget")
            if text.count(MASK) > proposal.memory.text.count(MASK):
                raise UsageError(f"the text holds {MASK}, which stands for a secret and would take its place")
            if text == proposal.memory.text:
                action, text = Action.KEEP, None
        decision = Decision(action, text, by or user(), time.time())
        proposal = replace(proposal, state=State.DECIDED, decision=decision, suspended=False)
        # Say now, while the person is here, what would otherwise fail on every run.
        if action is not Action.KEEP and (reason := objection(proposal.memory, proposal.new_text)):
            raise UsageError(reason)
        ledger.save(proposal)
    return proposal


def answer_each(home: Home, group: Sequence[Proposal], action: Action) -> tuple[list[Proposal], list[str]]:
    """Those that took the answer, and why others refused it. `apply` passes over those with no replacement."""
    answered, refusals = [], []
    for proposal in group:
        try:
            if action is not Action.APPLY or proposal.replacement is not None:
                answer(home, proposal.id, action)
                answered.append(proposal)
        except UsageError as error:
            refusals.append(str(error))
    return answered, refusals


def user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def objection(memory: Memory, text: str | None) -> str | None:
    """Why the memory's store would not take this text."""
    with Stores(Home.open(), load_settings({})) as stores:
        return stores.of(memory).objection(memory, text)
