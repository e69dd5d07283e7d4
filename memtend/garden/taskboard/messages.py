"""What a person reads on the board, made safe for it and fitted to its limits, which count UTF-8 bytes."""

import difflib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from memtend.garden.models import DUPLICATE, Action, BoardQuestion, Proposal, State, Ticket
from memtend.models import Memory, Status
from memtend.secrets import masked
from memtend.stores.markdown.patches import Preview, previews
from memtend.stores.records import rewritten
from memtend.text import written_on

APPLY, FORGET, KEEP, MY_WORDS = "Apply replacement", "Forget memory", "Keep unchanged", "Apply my words"
FORGET_OTHER = "Forget the other memory"
ACTIONS = {
    APPLY: Action.APPLY,
    FORGET: Action.FORGET,
    FORGET_OTHER: Action.FORGET,
    KEEP: Action.KEEP,
    MY_WORDS: Action.TEXT,
}
CHECKLIST = ["Decide", "Carry out the decision"]
_EVIDENCE_NOTES = 6  # a diff is never cut, but evidence is

_WRITTEN = {
    Action.APPLY: "The replacement was written",
    Action.TEXT: "The typed words were written",
    Action.FORGET: "The memory was forgotten",
}
_BODY_BYTES = 3800  # of a note's 4000; the rest is for its header
_LINE_BYTES = 1000
# What could break a line, reorder it or fail to encode.
_UNSAFE = re.compile("[\0-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def title(proposal: Proposal) -> str:
    """Return the title of the proposal's task."""
    return _one_line(f"Review memory {proposal.id}: {proposal.memory.full_place}", 200)


def question(proposal: Proposal, ticket: Ticket) -> BoardQuestion:
    """Return the ticket's next question, with the notes that show the memory, any change and the evidence."""
    options = [FORGET, KEEP] if proposal.replacement is None else [APPLY, FORGET, KEEP]
    if proposal.counterpart:
        options.insert(1, FORGET_OTHER)
    recommendation = None
    if ticket.typed_text is not None:
        lead = f'Should the words that were typed replace the whole memory? If so, choose "{MY_WORDS}".'
        options.insert(0, MY_WORDS)
    elif ticket.objection:
        lead = f"The last answer could not be used: {_one_line(ticket.objection, 500)}. What instead?"
    elif proposal.counterpart:
        relation = "repeats" if proposal.findings[0].kind == DUPLICATE else "disagrees with"
        lead = f"This memory {relation} another. Should one of them go?"
        recommendation = FORGET if proposal.findings[0].status is Status.STALE else None
    else:
        lead = "This memory looks out of date. What should become of it?"
        recommendation = _recommendation(proposal)
    previewed = previews(proposal.memories)
    sections = list(_sections(proposal, ticket.typed_text))
    for option, memory in zip((FORGET, FORGET_OTHER), proposal.memories, strict=False):
        sections += _forget_sections(previewed.get(memory.id), option)
    label = f"Question {len(ticket.earlier_escalations) + 1}"
    notes = [f"{label}, note {n} of {len(sections)}: {topic}\n{body}" for n, (topic, body) in enumerate(sections, 1)]
    text = (
        f"{lead}\n| {_one_line(proposal.memory.full_place, 300)}\n"
        f'The notes headed "{label}" show the memory, any change and the evidence. Lines that begin with a bar are '
        "quoted. A chosen option decides, whatever is typed with it. To reword the memory, choose nothing and type "
        "the whole new text; you will be shown the change before it is made."
    )
    shown = [preview.note.digest for preview in previewed.values() if preview.is_last]
    return BoardQuestion(text=text, options=options, recommendation=recommendation, notes=notes, shown=shown)


def outcome(proposal: Proposal, ticket: Ticket) -> str:
    """Return what has become of a question whose task is to be closed."""
    decision = proposal.decision
    if decision is None:
        return "Withdrawn: the memory or its findings are gone. Nothing was changed. If they return, so will this."
    where = "here" if decision.at == ticket.decided_at else "outside this task"
    answered = f'Answered "{decision.action}" {where} by {_one_line(decision.by, 200)}.'
    if proposal.is_turned:
        answered += " The answer is about the other memory."
    if proposal.state is State.WRITTEN and proposal.is_patched:
        return f"{answered} {_WRITTEN[decision.action]}."
    if proposal.state is State.WRITTEN:
        written = "Words from an agent's draft were written" if decision.draft else _WRITTEN[decision.action]
        return f"{answered} {written}; `memtend undo {proposal.id}` reverses that."
    if proposal.state is State.KEPT:
        return f"{answered} The memory was kept unchanged."
    if proposal.state is State.UNDONE:
        return f"{answered} That was carried out and has since been undone."
    if proposal.suspended:
        return f"{answered} Not carried out: the memory or its findings have changed. It is held in case they return."
    return f"{answered} That has not been carried out yet."


def _recommendation(proposal: Proposal) -> str | None:
    if proposal.replacement is not None:
        return APPLY
    return FORGET if proposal.judgement and proposal.judgement.verdict == "obsolete" else None


def _sections(proposal: Proposal, words: str | None) -> Iterator[tuple[str, str]]:
    """Yield the topic and the body of each note."""
    memory = proposal.memory
    changes = {option: text for option, text in ((MY_WORDS, words), (APPLY, proposal.replacement)) if text is not None}
    for option, text in changes.items():
        for body in _bodies(_change(memory, text)):
            yield f'what "{option}" would change', body
    if other := proposal.counterpart:
        for topic, side in (("the memory", proposal.as_counterpart()), ("the other memory", other)):
            place = _quoted(f"{side.memory.full_place}, {written_on(side.written_at)}")
            for body in _bodies([*place, *_quoted(masked(side.memory.text, above=side.memory.lead))]):
                yield topic, body
    elif not changes:
        for body in _bodies(_quoted(masked(memory.text, above=memory.lead))):
            yield "the memory, for which there is no replacement", body
    evidence = _bodies(_evidence(proposal))
    for body in evidence[:_EVIDENCE_NOTES]:
        yield "the evidence", body
    if len(evidence) > _EVIDENCE_NOTES:
        yield "the evidence", "There is more than fits here; `memtend review` shows all of it."


def _forget_sections(preview: Preview | None, option: str) -> Iterator[tuple[str, str]]:
    """Yield notes on what forgetting would change, where that is more than the memory's own words."""
    lines: list[str] = []
    for change in preview.changes if preview else ():
        name = Path(change.path).name
        lines += _quoted(f"{name} is deleted:" if change.deletes else f"{name}:")
        lines += _diff(change.before, change.after)
    for body in _bodies(lines):
        yield f'what "{option}" would change', body


def _change(memory: Memory, text: str) -> Iterator[str]:
    yield from _diff(memory.text, text, memory.lead)
    if memory.record and (summary := rewritten(memory.record, text).summary) != memory.record.summary:
        yield "Its summary changes too:"
        yield from _diff(memory.record.summary or "", summary or "")


def _diff(before: str, after: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    """The whole text, with signs. It is masked first, since a secret can span lines."""
    old, new = masked(before, above=above).split("\n"), masked(after, above=above).split("\n")
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        yield from _barred(f"{' ' if tag == 'equal' else '-'} {line}" for line in old[start:end])
        yield from _barred(f"+ {line}" for line in new[new_start:new_end] if tag != "equal")
    if old == new:
        yield "The change lies in a masked part; `memtend review` shows it."


def _evidence(proposal: Proposal) -> Iterator[str]:
    yield "The checks found:"
    for finding in proposal.findings:
        yield from _quoted(f"{finding.status} {finding.kind} {finding.claim}: {finding.detail}")
    for finding in proposal.unmended:
        yield from _quoted(f"The replacement leaves {finding.claim} as it is.")
    if judgement := proposal.judgement:
        yield f"A model says {judgement.verdict.replace('_', ' ')}, with {judgement.confidence} confidence:"
        yield from _quoted(f"{judgement.model}: {judgement.reason}")
        for quote in judgement.quotes:
            yield "It points to:"
            yield from _quoted(f"{quote.place}\n{quote.text}")
    if proposal.evidence:
        yield "From the repository:"
        yield from _quoted(proposal.evidence)


def _one_line(text: str, limit: int) -> str:
    line = _spelt_out(" ".join(masked(text).split()))
    return line if len(line.encode()) <= limit else f"{_head(line, limit - 3)}..."


def _quoted(text: str) -> list[str]:
    """Return its lines, each behind a bar. None of our own has one, so the text cannot pass for our words."""
    return list(_barred(masked(text).split("\n")))


def _barred(masked_lines: Iterable[str]) -> Iterator[str]:
    for line in masked_lines:
        rest, bar = _spelt_out(line), "| "
        while True:
            piece = _head(rest, _LINE_BYTES)
            yield bar + piece
            rest, bar = rest[len(piece) :], "|~"
            if not rest:
                break


def _bodies(lines: Iterable[str]) -> list[str]:
    """Pack the lines into as few notes as will hold them."""
    packed: list[str] = []
    for line in lines:
        if packed and len(f"{packed[-1]}\n{line}".encode()) <= _BODY_BYTES:
            packed[-1] += f"\n{line}"
        else:
            packed.append(line)
    return packed


def _head(text: str, limit: int) -> str:
    return text[:limit].encode()[:limit].decode(errors="ignore")


def _spelt_out(line: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0]).strip("'"), line)
