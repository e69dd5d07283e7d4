"""Records an answer, provided that the question is still as the person saw it."""

import re
import time
from collections.abc import Iterable, Mapping

from memtend.errors import Conflict, MemtendError, UsageError
from memtend.findings import Finding
from memtend.garden.answering import answer
from memtend.home import Home
from memtend.ledger import Action, Ledger, Proposal, State
from memtend.memory import digest
from memtend.text.wording import count
from memtend.web.notes import Note

ANSWERS = {"apply": "apply", "forget": "forget", "keep": "keep", "text": "your edit"}
GROUP_SECONDS = 15  # each answer is tried against its store, which is slow for a very long file


def in_order(proposals: Iterable[Proposal]) -> list[Proposal]:
    """By cause. A group's place does not depend on its members, so answering one does not move the rest."""
    return sorted(
        proposals, key=lambda p: (p.memory.repository or "", min(map(_topic, p.findings), default=""), p.cause)
    )


def _topic(finding: Finding) -> str:
    return finding.paths[0] if finding.kind == "path" and finding.paths else finding.claim


def version(proposals: Iterable[Proposal]) -> str:
    """A name for all that an answer to these rests on."""
    return digest(
        [
            (p.id, p.state, p.decision, p.memory.text, p.replacement, [finding.fingerprint for finding in p.findings])
            for p in proposals
        ]
    )


def decide(home: Home, listed: list[Proposal], form: Mapping[str, str]) -> tuple[Note, str | None]:
    """What came of it, and the question to turn to."""
    action, proposal_id, cause = Action(form["action"]), form.get("id", ""), form.get("cause")
    typed = _with_plain_breaks(form.get("text", "")) if action is Action.TEXT else None
    chosen = [p for p in listed if (p.cause == cause if cause else p.id == proposal_id)]
    try:
        if not chosen or version(chosen) != form.get("seen"):
            raise Conflict(_GROUP_CHANGED if cause else _what_changed(home, proposal_id, listed=bool(chosen)))
        note, answered = _for_all(home, chosen, action) if cause else _for_one(home, chosen[0], action, typed)
    except MemtendError as error:
        here = chosen[0].id if chosen else None
        return Note("Nothing was recorded.", (str(error),), typed, here), here
    start = listed.index(chosen[0])
    onward = listed[start:] + listed[:start][::-1]
    return note, next((proposal.id for proposal in onward if proposal not in answered), None)


_GROUP_CHANGED = "The questions with that cause have changed since the page was shown. Here they are as they stand."


def _for_one(home: Home, proposal: Proposal, action: Action, typed: str | None) -> tuple[Note, list[Proposal]]:
    if typed == _with_plain_breaks(proposal.memory.text):
        typed = proposal.memory.text  # a browser cannot give back a record's own line breaks
    with home.write_lock():
        _require_unchanged(home, proposal)
        decision = answer(home, proposal.id, action, typed).decision
    assert decision is not None
    return Note(f"Recorded {ANSWERS[decision.action]} for {proposal.memory.place}."), [proposal]


def _for_all(home: Home, group: list[Proposal], action: Action) -> tuple[Note, list[Proposal]]:
    answered: list[Proposal] = []
    problems: list[str] = []
    due = [proposal for proposal in group if action is not Action.APPLY or proposal.replacement is not None]
    deadline = time.monotonic() + GROUP_SECONDS
    for number, proposal in enumerate(due):
        if answered and time.monotonic() >= deadline:
            problems.append(f"That took a while, so {len(due) - number:,} more had to wait. Answer the group again.")
            break
        with home.write_lock():  # for one at a time, so that a large group does not hold up a garden
            try:
                _require_unchanged(home, proposal)
                answer(home, proposal.id, action)
                answered.append(proposal)
            except MemtendError as error:
                problems.append(f"{proposal.memory.place}: {error}")
    message = f"Recorded {ANSWERS[action]} for {count(len(answered), 'question')}."
    if passed_over := len(group) - len(due):
        message += f" Passed over {passed_over:,} with no replacement."
    return Note(message, tuple(problems)), answered


def _require_unchanged(home: Home, proposal: Proposal) -> None:
    with Ledger.open(home.ledger) as ledger:
        latest = ledger.proposal(proposal.id)
    if latest.suspended or version([latest]) != version([proposal]):
        raise Conflict(_what_changed(home, proposal.id, listed=not latest.suspended))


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


def _with_plain_breaks(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)
