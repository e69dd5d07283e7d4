"""Turns an answer into a decision in the ledger, or into the next question."""

from dataclasses import dataclass, replace

from memtend.garden import answering, journalling
from memtend.inboxes.taskboard.errand import Job
from memtend.inboxes.taskboard.wording import ACTIONS
from memtend.ledger import Action, Decision, Proposal, State
from memtend.text.masking import MASK


@dataclass(frozen=True)
class BoardAnswer:
    message_id: str
    option: str | None
    text: str
    by: str
    at: float


def decide(errand: Job, answer: BoardAnswer) -> None:
    action = ACTIONS.get(answer.option or "")
    words = errand.ticket.words if action is Action.TEXT else None
    with errand.home.write_lock():  # so that the terminal cannot answer between this look and the change
        journalling.conclude(errand.home, errand.ledger, errand.proposal_id)
        proposal = errand.proposal
        standing = proposal.decision
        if standing and (standing.action, standing.text) == (action, words):
            # The same again: an edited comment, a decision recorded just before a crash, or the terminal's too.
            ours = standing.at if standing.by == answer.by else errand.ticket.decided_at
            errand.save(heard=answer.message_id, decided_at=ours)
        elif standing and _outranks(errand, proposal, standing, answer):
            why = "stands" if proposal.state is State.DECIDED else "was already carried out"
            errand.notice(
                f'{answer.by}\'s answer on the board was not used: "{standing.action}" by {standing.by} {why}'
            )
            errand.save(heard=answer.message_id)
        elif action is None:
            _confirm(errand, answer)
        else:
            _record(errand, answer, action, words)


def _outranks(errand: Job, proposal: Proposal, standing: Decision, answer: BoardAnswer) -> bool:
    """Until a decision is carried out, the later one holds. Typed words are not yet one."""
    if proposal.state is not State.DECIDED:
        return True
    return standing.at != errand.ticket.decided_at and (answer.option is None or standing.at > answer.at)


def _record(errand: Job, answer: BoardAnswer, action: Action, words: str | None) -> None:
    proposal = errand.proposal
    before = proposal.decision
    if objection := _objection(proposal, action, words):
        ask_again(errand, objection=objection)
        return
    shown = errand.ticket.question.shown if errand.ticket.question else []
    given = answering.Answer(action, words, shown=shown, by=answer.by)
    decision = answering.answer(errand.home, proposal.id, given).decision
    assert decision is not None
    if before:
        errand.notice(
            f'{answer.by}\'s later answer on the board, "{action}", replaces "{before.action}" by {before.by}'
        )
    errand.save(heard=answer.message_id, decided_at=decision.at, told=None)


def _confirm(errand: Job, answer: BoardAnswer) -> None:
    proposal = errand.proposal
    if answer.text == proposal.memory.text.strip():
        _record(errand, answer, Action.KEEP, None)
    elif objection := _objection(proposal, Action.TEXT, answer.text):
        ask_again(errand, objection=objection)
    else:
        ask_again(errand, words=answer.text)


def _objection(proposal: Proposal, action: Action, words: str | None) -> str | None:
    """What is wrong with the answer itself. Any other fault leaves it on the board, to be read again."""
    if action is Action.KEEP:
        return None
    if action is Action.FORGET:
        return answering.objection(proposal.memory, None)
    if words and MASK in words:
        return f"it holds {MASK}, which would overwrite the text that it hides"
    text = proposal.replacement if action is Action.APPLY else words
    if not text or "\0" in text:
        return "there is no text to write"
    return answering.objection(proposal.memory, text)


def ask_again(errand: Job, *, words: str | None = None, objection: str | None = None) -> None:
    proposal, ticket = errand.proposal, errand.ticket
    with errand.ledger.transaction():
        if proposal.decision and proposal.decision.at == ticket.decided_at:  # an edit has taken it back
            errand.ledger.save(replace(proposal, state=State.OPEN, decision=None))
        earlier = [*ticket.earlier, ticket.escalation_id]
        errand.save(
            earlier=earlier,
            escalation_id=None,
            question=None,
            words=words,
            objection=objection,
            decided_at=None,
            told=None,
        )
    if objection:
        errand.notice(f"the answer on the board could not be used: {objection}")
    else:
        errand.notice("words were typed and no option chosen, so nothing is written until they are confirmed")
