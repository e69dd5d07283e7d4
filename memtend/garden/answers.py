"""Records a person's answers, and takes them back."""

import getpass
import re
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from memtend.errors import MemtendError, UnwritableError, UsageError
from memtend.garden import journal
from memtend.garden.causes import shared_findings
from memtend.garden.ledger import Ledger
from memtend.garden.models import Action, Decision, Draft, Proposal, State
from memtend.home import Home
from memtend.models import Finding, Memory
from memtend.secrets import MASK
from memtend.settings import load_settings
from memtend.stores.markdown.changes import Extent
from memtend.stores.markdown.patches import Preview, previews
from memtend.stores.markdown.writer import Request, plan_writes
from memtend.stores.registry import Stores


@dataclass(frozen=True)
class Answer:
    """What a person said to a question, before it is checked and becomes a `Decision`."""

    action: Action
    text: str | None = None
    extent: Extent | None = None  # of a forgetting; by default the memory, or the note if that is all that it holds
    shown: Collection[str] | None = None  # digests of the forgettings that the person saw; None from a script
    by: str | None = None
    draft: Draft | None = None  # the one that the person saw, and took as the text or edited into it
    is_of_other: bool = False  # it is about the other memory of a pair, as the question was first asked

    @classmethod
    def from_draft(cls, draft: Draft, edited: str | None = None) -> "Answer":
        """Return the answer that accepts a draft, or the person's edit of it."""
        return cls(Action.TEXT, draft.text if edited is None else edited, draft=draft)


@dataclass
class AnswerResult:
    """The proposals whose answers were recorded, and why the others' were not."""

    proposals: list[Proposal] = field(default_factory=list)
    refusals: dict[str, MemtendError] = field(default_factory=dict)  # by proposal id

    def only(self) -> Proposal:
        """Return the one proposal that was answered, or raise why its answer was refused."""
        if self.refusals:
            raise next(iter(self.refusals.values()))
        return self.proposals[0]


def answer(home: Home, proposal_id: str, given: Answer) -> Proposal:
    """Record a decision. It can be changed until it is carried out."""
    return answer_all(home, {proposal_id: given}).only()


def answer_all(
    home: Home, answers: dict[str, Answer], require: Callable[[Proposal], None] = lambda _: None
) -> AnswerResult:
    """Record many at once, reading each file once. `require` may refuse one by raising."""
    answered = AnswerResult()
    with home.write_lock(), Ledger.open(home.ledger) as ledger:
        for interrupted in journal.interrupted_ids(ledger):
            if any(ledger.proposal(proposal_id).id == interrupted for proposal_id in answers):
                journal.conclude(home, ledger, interrupted)
        pairs = [(ledger.proposal(proposal_id), given) for proposal_id, given in answers.items()]
        to_forget = [proposal for proposal, given in pairs if given.action is Action.FORGET]
        seen = previews(memory for proposal in to_forget for memory in proposal.memories)
        decided = []
        for proposal, given in pairs:
            try:
                require(proposal)
                chosen = proposal.facing(other=given.is_of_other)
                decision = _decision(chosen, given, seen.get(chosen.memory.id))
                decided.append(replace(chosen, state=State.DECIDED, decision=decision, suspended=False))
            except MemtendError as error:
                answered.refusals[proposal.id] = error
        # Say now, while the person is here, what would otherwise fail on every run.
        answered.refusals |= {key: UsageError(reason) for key, reason in _objections(decided).items()}
        answered.proposals = [proposal for proposal in decided if proposal.id not in answered.refusals]
        with ledger.transaction():
            for proposal in answered.proposals:
                ledger.save(proposal)
    return answered


def group_answers(group: Sequence[Proposal], given: Answer) -> dict[str, Answer]:
    """Return the answer for each of a group, by proposal id. Apply passes over those with no replacement.

    Typed words take the place of the claim that the group shares, and not of each whole memory.
    """
    if given.action is not Action.TEXT:
        return {p.id: given for p in group if given.action is not Action.APPLY or p.replacement is not None}
    words, shared = (given.text or "").strip(), shared_findings(group)
    if not words or len(shared) != 1 or not shared[0].claim or shared[0].kind == "evidence":
        raise UsageError("one replacement needs some text, and a group with one stale claim; answer them one by one")
    answers = {}
    for proposal in group:
        text = _with_claim_replaced(proposal, shared[0], words)
        if text != proposal.memory.text:
            answers[proposal.id] = replace(given, text=text)
    return answers


def draft_named(proposal: Proposal, draft_id: str) -> Draft:
    """Return the draft with the id that a person was shown, or raise if another has taken its place."""
    accepted = proposal.decision.draft if proposal.decision else None
    for draft in (proposal.draft, accepted):
        if draft and draft.id == draft_id.strip().lower():
            return draft
    if proposal.draft is None:
        raise UsageError(f"{proposal.id} has no draft")
    raise UsageError(f"the agent's draft for {proposal.id} is not the one that you saw; look at it again")


def withdraw(home: Home, proposal_id: str) -> Proposal:
    """Take back a decision that has not been carried out. Return the proposal as it was."""
    with home.write_lock(), Ledger.open(home.ledger) as ledger:
        journal.conclude(home, ledger, ledger.proposal(proposal_id).id)
        proposal = ledger.proposal(proposal_id)
        if proposal.state is not State.DECIDED:
            raise UsageError(f"{proposal.id} is {proposal.state}, not decided; see `memtend review list --decided`")
        ledger.save(proposal.undecided())
    return proposal


def reopen(home: Home, proposal_id: str) -> Proposal:
    """Take back a keep. The next garden asks afresh, since an inbox has closed the old question."""
    with home.write_lock(), Ledger.open(home.ledger) as ledger, ledger.transaction():
        proposal = ledger.proposal(proposal_id)
        if proposal.state not in (State.KEPT, State.UNDONE):
            raise UsageError(f"{proposal.id} is {proposal.state}, not kept; see `memtend review list --kept`")
        ledger.unsettle(proposal.memory.id, proposal.findings)
    return proposal


def user_name() -> str:
    """Return who is at the terminal."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def objection(memory: Memory, text: str | None) -> str | None:
    """Return why the memory's store would not take this text, if it would not."""
    with Stores(Home.open(), load_settings({})) as stores:
        return stores.of(memory).objection(memory, text)


def _decision(proposal: Proposal, given: Answer, preview: Preview | None) -> Decision:
    action, text, draft = given.action, None, None
    if proposal.state not in (State.OPEN, State.DECIDED):
        way_back = "undo" if proposal.state is State.WRITTEN else "review reopen"
        raise UsageError(f"{proposal.id} is already {proposal.state}; see `memtend {way_back} --help`")
    if action is Action.APPLY and proposal.replacement is None:
        others = "--draft DRAFT, --forget" if proposal.draft else "--forget"
        raise UsageError(f"{proposal.id} has no replacement to apply; answer {others}, --keep or --text TEXT")
    if action is Action.TEXT:
        text, draft = (given.text or "").strip(), given.draft
        if not text or re.search("[\0\ud800-\udfff]", text):
            raise UsageError("the text is empty or is not text; to drop the memory, answer --forget")
        if text.count(MASK) > proposal.memory.text.count(MASK):
            raise UsageError(f"the text holds {MASK}, which stands for a secret and would take its place")
        if text == proposal.memory.text:
            action, text, draft = Action.KEEP, None, None
    decision = Decision(action, text, given.by or user_name(), time.time(), draft=draft)
    return _with_extent(decision, proposal, given, preview) if action is Action.FORGET else decision


def _with_extent(decision: Decision, proposal: Proposal, given: Answer, preview: Preview | None) -> Decision:
    """More than the memory goes only if that is what the person was shown."""
    if given.extent is None and preview and preview.is_last:
        is_shown = given.shown is None or preview.note.digest in given.shown
        whole = replace(decision, extent=Extent.NOTE, shown=preview.note.digest, is_implied=True)
        return whole if is_shown else decision
    if given.extent in (None, Extent.MEMORY):
        return decision
    removal = preview.removal(given.extent) if preview else None
    if removal is None:
        raise UsageError(f"{proposal.memory.full_place} is not in a {given.extent} that can be forgotten")
    if given.shown is not None and removal.digest not in given.shown:
        raise UsageError(f"the {given.extent} has changed since it was shown; look at it again")
    return replace(decision, extent=given.extent, shown=removal.digest)


def _objections(proposals: list[Proposal]) -> dict[str, str]:
    """Return, by proposal id, why its store could never carry out its decision."""
    reasons: dict[str, str] = {}
    by_file: dict[tuple[str, str | None], list[Request]] = {}
    for proposal in proposals:
        if proposal.decision is None or proposal.decision.action is Action.KEEP:
            continue
        memory = proposal.memory
        if memory.record and (reason := objection(memory, proposal.new_text)):
            reasons[proposal.id] = reason
        elif not memory.record and proposal.request.extent is Extent.MEMORY and not proposal.request.listing:
            by_file.setdefault((memory.source, memory.repository), []).append(proposal.request)
    for requests in by_file.values():
        with suppress(MemtendError):  # the file may be as it was again by the time of the write
            refused = plan_writes(requests).refused
            reasons |= {key: str(error) for key, error in refused.items() if isinstance(error, UnwritableError)}
    return reasons


def _with_claim_replaced(proposal: Proposal, shared: Finding, words: str) -> str:
    """A shared folder is replaced within each path that spells it. Any other claim is replaced whole."""
    text, is_folder = proposal.memory.text, shared.claim.endswith("/")
    for claim in sorted({finding.claim for finding in proposal.findings}, key=len, reverse=True):
        new = claim.replace(shared.claim, f"{words.rstrip('/')}/", 1) if is_folder else words
        text = re.sub(rf"(?<![\w/.-]){re.escape(claim)}(?![\w-]|\.\w)", new.replace("\\", r"\\"), text)
    return text
