"""Records an answer, provided that the question is still as the person saw it, and says what came of it."""

import re
import secrets
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from memtend.errors import ConflictError, MemtendError, UsageError
from memtend.garden.answers import Answer, answer_all, draft_named, group_answers
from memtend.garden.ledger import Ledger
from memtend.garden.models import Action, Decision, Proposal, State
from memtend.home import Home
from memtend.models import Finding, digest
from memtend.stores.markdown.changes import Extent
from memtend.stores.markdown.patches import previews
from memtend.text import count

ANSWERS = {"apply": "apply", "forget": "forget", "keep": "keep", "text": "your edit"}

_GROUP_CHANGED = "The questions with that cause have changed since the page was shown. Here they are as they stand."


@dataclass(frozen=True)
class Flash:
    """What came of a form, for the page that the browser is sent to next. Templates know it as `note`."""

    message: str
    problems: tuple[str, ...] = ()
    typed: str | None = None  # words that were refused, and must not be lost
    about: str | None = None  # the question that they were for
    is_of_draft: bool = False  # whether they were typed over the agent's draft
    is_of_other: bool = False  # or over the other memory of a pair
    id: str = field(default_factory=lambda: secrets.token_hex(6))


class Flashes:
    """The latest flashes. Only the id goes in the address, so no link can put words on the page."""

    def __init__(self) -> None:
        self._latest: deque[Flash] = deque(maxlen=200)

    def add(self, flash: Flash) -> None:
        self._latest.append(flash)

    def get(self, flash_id: str | None) -> Flash | None:
        return next((flash for flash in self._latest.copy() if flash.id == flash_id), None)


def in_order(proposals: Iterable[Proposal]) -> list[Proposal]:
    """Sort them by cause. A group's place does not depend on its members, so answering one does not move the rest."""
    return sorted(
        proposals, key=lambda p: (p.memory.repository or "", min(map(_topic, p.findings), default=""), p.cause)
    )


def version(proposals: Iterable[Proposal]) -> str:
    """Return a digest of all that an answer to these rests on."""
    parts = []
    for proposal in proposals:
        fingerprints = [finding.fingerprint for finding in proposal.findings]
        parts.append(
            (decision_stamp(proposal), proposal.state.value, proposal.memory.text, proposal.replacement, fingerprints)
        )
    return digest(parts)


def decision_stamp(proposal: Proposal) -> str:
    """Return a digest of its decision, which another answer to the same question does not share."""
    return digest(proposal.id, proposal.decision)[:12]


def answer_name(decision: Decision) -> str:
    """Return what the page calls a decision."""
    if decision.draft:
        return "the agent’s draft" if decision.text == decision.draft.text else "your edit of the agent’s draft"
    return ANSWERS[decision.action]


def decide(home: Home, listed: list[Proposal], form: Mapping[str, str]) -> tuple[Flash, str | None]:
    """Record the form's answer. Return what came of it, and the id of the question to turn to."""
    proposal_id, cause = form.get("id", ""), form.get("cause")
    given = _read_answer(form)
    typed = None if "draft" in form and "text" not in form else given.text
    if cause:
        chosen = [proposal for proposal in listed if proposal.cause == cause]
    else:
        chosen = [proposal for proposal in listed if proposal.id == proposal_id]
    try:
        if not chosen or version(chosen) != form.get("seen"):
            raise ConflictError(_GROUP_CHANGED if cause else _what_changed(home, proposal_id, listed=bool(chosen)))
        if "draft" in form:
            given = Answer.from_draft(draft_named(chosen[0], form["draft"]), typed)
        flash, answered = _answer_group(home, chosen, given) if cause else _answer_one(home, chosen[0], given)
    except MemtendError as error:
        here = chosen[0].id if chosen else None
        refusal = Flash("Nothing was recorded.", (str(error),), typed, None if cause else here, "draft" in form)
        refusal = replace(refusal, is_of_other=given.is_of_other)
        return refusal, here
    start = listed.index(chosen[0])
    onward = listed[start:] + listed[:start][::-1]
    return flash, next((proposal.id for proposal in onward if proposal.id not in answered), None)


def _read_answer(form: Mapping[str, str]) -> Answer:
    action = Action(form["action"])
    text = None
    if action is Action.TEXT:
        text = _with_plain_breaks(form.get("replacement" if form.get("cause") else "text", ""))
    extent = Extent(form["extent"]) if "extent" in form else None
    return Answer(action, text, extent, shown=form.get("shown", "").split(), is_of_other="other" in form)


def _answer_one(home: Home, proposal: Proposal, given: Answer) -> tuple[Flash, set[str]]:
    memory = proposal.facing(other=given.is_of_other).memory
    if given.text == _with_plain_breaks(memory.text):
        given = replace(given, text=memory.text)  # a browser cannot give back a record's own line breaks
    answered = answer_all(home, {proposal.id: given}, lambda latest: _require_unchanged(home, latest, proposal))
    decision = answered.only().decision
    assert decision is not None
    whole = f" (the whole {decision.extent})" if decision.extent is not Extent.MEMORY else ""
    return Flash(f"Recorded {answer_name(decision)} for {memory.full_place}{whole}."), {proposal.id}


def _answer_group(home: Home, group: list[Proposal], given: Answer) -> tuple[Flash, set[str]]:
    by_id = {proposal.id: proposal for proposal in group}
    answers = group_answers(group, given)
    answered = answer_all(home, answers, lambda latest: _require_unchanged(home, latest, by_id[latest.id]))
    problems = tuple(f"{by_id[key].memory.full_place}: {error}" for key, error in answered.refusals.items())
    message = f"Recorded {ANSWERS[given.action]} for {count(len(answered.proposals), 'question')}."
    if passed_over := len(group) - len(answers):
        message += f" Passed over {passed_over:,} with no replacement."
    if given.action is Action.FORGET:
        alone = [p.memory for p in answered.proposals if p.decision and not p.decision.shown]
        if emptied := sum(preview.is_last for preview in previews(alone).values()):
            message += f" {count(emptied, 'file')} that this page had not shown will stay, empty; see Decided."
    return Flash(message, problems), {proposal.id for proposal in answered.proposals}


def _require_unchanged(home: Home, latest: Proposal, seen: Proposal) -> None:
    if latest.suspended or version([latest]) != version([seen]):
        raise ConflictError(_what_changed(home, seen.id, listed=not latest.suspended))


def _what_changed(home: Home, proposal_id: str, listed: bool) -> str:
    with Ledger.open(home.ledger) as ledger:
        if not ledger.has_proposal(proposal_id):
            raise UsageError("That question is no longer there.")
        proposal = ledger.proposal(proposal_id)
    if proposal.state not in (State.OPEN, State.DECIDED):
        return f"That question was settled meanwhile: the memory was {proposal.state}."
    if decision := proposal.decision:
        return f"{decision.by} answered that question meanwhile ({decision.action}). Change it under Decided."
    if listed:
        return "That question has changed since the page was shown. Look at it again."
    return "The memory or its findings have changed since the page was shown, so the question no longer stands."


def _topic(finding: Finding) -> str:
    if finding.folders:
        return finding.folders[0]
    return finding.paths[0] if finding.kind == "path" and finding.paths else finding.claim


def _with_plain_breaks(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)
