"""The garden's data: cases, judgements, proposals, drafts, decisions and writes. `storage` says how each is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal, get_args

from memtend.errors import UsageError
from memtend.garden.judge import Judge
from memtend.models import CAUSE_LENGTH, Anchor, Finding, Memory, Status, age_to_json, digest
from memtend.settings import Confidence, Settings
from memtend.stores.markdown.changes import Extent, FileChange
from memtend.stores.markdown.writer import MarkdownWrite, Request
from memtend.stores.records import RecordWrite
from memtend.text import timestamp

Verdict = Literal["still_true", "needs_update", "obsolete", "unsure"]
PairVerdict = Literal["conflict", "duplicate", "compatible", "unsure"]

# The kinds of finding that are about two memories.
CONFLICT, DUPLICATE = "conflict", "duplicate"

# Raise this when the prompt, the evidence or the rules for edits change, so old verdicts are not reused.
REVIEW_VERSION = 3

_ID_LENGTH = 6
_DRAFT_ID_LENGTH = 12


@dataclass(frozen=True)
class Case:
    """A memory and its findings that nobody has settled."""

    memory: Memory
    findings: tuple[Finding, ...]
    requested_at: float = 0  # when a review was last asked for; one from before that does not count

    @property
    def stale(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.status is Status.STALE)

    @property
    def evident(self) -> tuple[Finding, ...]:
        """What is asked about whatever a model says: the stale findings and the warnings."""
        evident = tuple(finding for finding in self.findings if finding.is_evident)
        # Listing a note is a write to another file, so it is a question of its own, and the last.
        return tuple(finding for finding in evident if not finding.listing) or evident

    @property
    def weight(self) -> int:
        return max(finding.weight for finding in self.findings)

    def key(self, judge: Judge) -> str:
        """Return the key under which its judgement is stored.

        It is the same for as long as the same judge would be shown the same evidence. Only strings and numbers may go
        into it, so that no name in the code does.
        """
        evidence = sorted(finding.fingerprint for finding in self.findings)
        return digest(REVIEW_VERSION, self.memory.id, evidence, self.requested_at, judge.key)


@dataclass(frozen=True)
class Quote:
    """Lines that a judge pointed to, as the evidence has them. A listing or a commit's subject has no file."""

    text: str
    file: str | None = None
    line: int | None = None
    is_removed: bool = False  # a change took them out, from just above that line

    @property
    def place(self) -> str:
        if self.file is None:
            return "from the evidence"
        return f"{'removed at ' if self.is_removed else ''}{self.file}:{self.line}"

    def to_json(self) -> dict[str, object]:
        return {"file": self.file, "line": self.line, "text": self.text, "removed": self.is_removed}


@dataclass(frozen=True)
class Judgement:
    """A verdict whose quotes and edits have been checked."""

    verdict: Verdict
    confidence: Confidence
    reason: str
    model: str
    replacement: str | None = None
    evidence: str = ""
    quotes: tuple[Quote, ...] = ()

    def holds(self, *verdicts: Verdict, at: Confidence) -> bool:
        """Return whether it gives one of those verdicts, with at least that confidence."""
        levels = get_args(Confidence)
        return self.verdict in verdicts and levels.index(self.confidence) >= levels.index(at)

    def to_json(self) -> dict[str, object]:
        return {
            "verdict": self.verdict,
            "confidence": self.confidence,
            "reason": self.reason,
            "model": self.model,
            "quotes": [quote.to_json() for quote in self.quotes],
        }


@dataclass(frozen=True)
class PairJudgement:
    """A verdict on two memories, whose quotes have been checked."""

    verdict: PairVerdict
    confidence: Confidence
    reason: str
    model: str

    def is_as_sure_as(self, confidence: Confidence) -> bool:
        levels = get_args(Confidence)
        return levels.index(self.confidence) >= levels.index(confidence)


@dataclass(frozen=True)
class PairReview:
    """How the judge's last try at a pair went."""

    judgement: PairJudgement | None  # None if it failed
    last_tried: float
    model_down_since: float | None = None


def pair_subject(other_text: str) -> str:
    """Return the subject of a finding against the memory with that text. It outlasts a move of that memory."""
    return f"pair {digest(other_text)}"


@dataclass(frozen=True)
class Confirmation:
    """A doubtful memory that a judge found still true, without having passed calibration. The doubt stays."""

    memory_id: str
    place: str
    text: str  # masked
    judge: str
    reason: str

    def to_json(self) -> dict[str, object]:
        return {"place": self.place, "text": self.text, "judge": self.judge, "reason": self.reason}


class Action(StrEnum):
    """What a person chose, and so what a write did."""

    APPLY = "apply"
    FORGET = "forget"
    KEEP = "keep"
    TEXT = "text"  # the person's own words, or a draft that they accepted
    UNDO = "undo"  # in the journal only


class State(StrEnum):
    """How far a proposal has come."""

    OPEN = "open"
    DECIDED = "decided"
    WRITTEN = "written"
    KEPT = "kept"
    UNDONE = "undone"


@dataclass(frozen=True)
class Draft:
    """The rewrite that an agent suggests for a question. It is no answer, and causes no write."""

    text: str
    by: str  # what the agent calls itself
    at: float
    stale: tuple[Finding, ...] = ()  # of the draft's own words
    not_found: tuple[str, ...] = ()  # what it brings in that the repository does not have
    problems: tuple[str, ...] = ()  # why some of its words could not be checked

    @property
    def id(self) -> str:
        """A name for these very words, by which a person says which draft they saw."""
        return digest(self.text, self.by)[:_DRAFT_ID_LENGTH]

    @property
    def warnings(self) -> list[str]:
        """What a person should know before they accept it."""
        stale = [f"The draft is itself stale: {finding.claim}: {finding.detail}" for finding in self.stale]
        not_found = [f"The draft names {claim}, which was not found in the repository." for claim in self.not_found]
        return stale + not_found + [f"The draft was not fully checked: {problem}" for problem in self.problems]

    def credit(self, accepted: str | None) -> str:
        """Return the phrase that says whose words a person accepted."""
        return f"{'drafted' if accepted == self.text else 'edited from a draft'} by the agent {self.by}"

    def to_json(self) -> dict[str, object]:
        return {"id": self.id, "text": self.text, "by": self.by, "at": timestamp(self.at), "warnings": self.warnings}


@dataclass(frozen=True)
class Decision:
    """A person's answer to a proposal."""

    action: Action
    text: str | None
    by: str
    at: float
    extent: Extent = Extent.MEMORY  # of a forgetting
    shown: str | None = None  # where that is more than the memory: the digest of what the person saw go
    is_implied: bool = False  # the memory was all that the note held; should that change, only the memory goes
    draft: Draft | None = None  # the one that `text` is, or was edited from
    is_patched: bool = False  # it has been given out in a patch, so it is for git to carry out

    @property
    def is_stale_draft(self) -> bool:
        """Whether it takes, word for word, a draft that was found to be stale."""
        return self.draft is not None and self.text == self.draft.text and bool(self.draft.stale)

    def to_json(self) -> dict[str, object]:
        return {
            "action": self.action,
            "text": self.text,
            "extent": self.extent,
            "by": self.by,
            "at": timestamp(self.at),
            "draft": self.draft and self.draft.to_json(),
        }


@dataclass(frozen=True)
class Counterpart:
    """The other memory of a conflict or a duplicate, with all that its proposal needs if the answer is about it."""

    memory: Memory
    findings: tuple[Finding, ...]
    written_at: float | None
    anchor: Anchor | None

    def to_json(self) -> dict[str, object]:
        return {**self.memory.to_json(), "text": self.memory.text, **age_to_json(self.written_at)}


@dataclass(frozen=True)
class Proposal:
    """One memory's findings and replacement, put to a person as one question."""

    id: str
    memory: Memory
    findings: tuple[Finding, ...]
    replacement: str | None
    judgement: Judgement | None
    evidence: str
    written_at: float | None
    anchor: Anchor | None  # the memory's own, which a write passes on to the claims that it does not settle
    asked: Anchor  # the repository as the person was shown it
    checks: dict[str, Any]  # the settings under which the findings are checked again
    state: State = State.OPEN
    suspended: bool = False  # its memory or its findings are gone, for now
    decision: Decision | None = None
    draft: Draft | None = None  # the latest
    counterpart: Counterpart | None = None
    is_turned: bool = False  # the answer is about what was asked as the counterpart, so the two have changed places

    @staticmethod
    def candidate_id(memory_id: str, attempt: int) -> str:
        """Return the id for a question about that memory, once `attempt` others have been found to be taken."""
        return digest(memory_id, attempt)[:_ID_LENGTH]

    @property
    def memories(self) -> tuple[Memory, ...]:
        """Its memory, and then the other of a pair."""
        return (self.memory, self.counterpart.memory) if self.counterpart else (self.memory,)

    @property
    def new_text(self) -> str | None:
        """What the decision makes of the memory; None to forget it."""
        if self.decision is None or self.decision.action is Action.FORGET:
            return None
        return self.replacement if self.decision.action is Action.APPLY else self.decision.text

    @property
    def check_settings(self) -> Settings:
        """The settings under which it was asked. JSON has made lists of their tuples."""
        checks: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in self.checks.items()
        }
        return replace(Settings(), **checks)

    @property
    def is_patched(self) -> bool:
        return self.decision is not None and self.decision.is_patched

    @property
    def request(self) -> Request:
        """What its decision asks of a file."""
        decision = self.decision
        assert decision is not None
        request = Request(self.id, self.memory, self.new_text, decision.extent, decision.shown, decision.is_implied)
        return replace(request, listing=self.listing) if decision.action is Action.APPLY else request

    @property
    def listing(self) -> str | None:
        """The line that applying it adds to an index. Its replacement is then the memory's own text."""
        return next((finding.listing for finding in self.findings if finding.listing), None)

    @property
    def unmended(self) -> list[Finding]:
        """The stale findings that its replacement leaves as they are."""
        stale = [finding for finding in self.findings if finding.status is Status.STALE and not finding.edits]
        return [finding for finding in stale if self.replacement and finding.claim in self.replacement]

    @property
    def causes(self) -> set[str]:
        return {finding.cause(self.memory) for finding in self.findings}

    @property
    def cause(self) -> str:
        """The name of its group. Several causes are combined, so an answer about one of them never reaches it."""
        causes = sorted(self.causes)
        return causes[0] if len(causes) == 1 else digest(causes)[:CAUSE_LENGTH]

    def about(self, memory: Memory) -> "Proposal":
        """Return the same question, for the same text where it stands now."""
        shift = memory.line - self.memory.line
        findings = tuple(replace(found, memory_id=memory.id, line=found.line + shift) for found in self.findings)
        return replace(self, memory=memory, findings=findings)

    def among(self, present: Mapping[str, Memory]) -> "Proposal":
        """Return the same question, with each of its memories where it stands now, if it is among these, by id."""
        proposal = self.about(present.get(self.memory.id, self.memory))
        if self.counterpart is None or self.counterpart.memory.id not in present:
            return proposal
        other = self._turned().about(present[self.counterpart.memory.id])
        return replace(proposal, counterpart=other.as_counterpart())

    def facing(self, *, other: bool) -> "Proposal":
        """Return the question as it was asked or, with `other`, with the other memory of its pair as its own."""
        return self if other == self.is_turned else self._turned()

    def undecided(self) -> "Proposal":
        """Return the question as it was before it was answered."""
        return replace(self.facing(other=False), state=State.OPEN, decision=None)

    def as_counterpart(self) -> Counterpart:
        return Counterpart(self.memory, self.findings, self.written_at, self.anchor)

    def _turned(self) -> "Proposal":
        other = self.counterpart
        if other is None:
            raise UsageError(f"{self.id} is about one memory, so it has no other")
        # A draft is a rewrite of the memory that was asked about, and would be wrong in the other's place.
        turned = replace(self, counterpart=self.as_counterpart(), is_turned=not self.is_turned, draft=None)
        return replace(
            turned, memory=other.memory, findings=other.findings, written_at=other.written_at, anchor=other.anchor
        )

    def to_json(self) -> dict[str, object]:
        memory, judgement, age = self.memory, self.judgement, age_to_json(self.written_at)
        return {
            "id": self.id,
            **memory.to_json(),
            "text": memory.text,
            "other": self.counterpart and self.counterpart.to_json(),
            "replacement": self.replacement,
            "draft": self.draft and self.draft.to_json(),
            "findings": [finding.to_json(memory) | age for finding in self.findings],
            **age,
            "verdict": judgement and judgement.to_json(),
            "asked_at": timestamp(self.asked.time),
            "cause": self.cause,
            "unmended": [finding.claim for finding in self.unmended],
            "decision": self.decision and self.decision.to_json(),
            "held": self.state is State.DECIDED and self.suspended,
        }


@dataclass(frozen=True)
class JournalEntry:
    """A line of the journal. It is recorded before its write is made, and marked done after."""

    proposal_id: str
    action: Action
    memory: Memory  # as it was asked about
    before: str | None
    after: str | None
    by: str
    at: float
    write: MarkdownWrite | RecordWrite
    number: int = 0
    beyond: tuple[FileChange, ...] = ()  # the whole change, where it was more than the memory's own words
    made_with: str | None = None  # the proposal whose entry has the write that carried out this one too
    draft: Draft | None = None  # the one that `after` is, or was edited from

    def to_json(self) -> dict[str, object]:
        return {
            "id": self.proposal_id,
            "action": self.action.value,
            **self.memory.to_json(),
            "before": self.before,
            "after": self.after,
            "by": self.by,
            "at": timestamp(self.at),
            "draft": self.draft and self.draft.to_json(),
            "changes": [
                {"path": change.path, "before": change.before, "after": change.after, "deletes": change.deletes}
                for change in self.beyond
            ],
        }


@dataclass(frozen=True)
class Sighting:
    """Where a memory was seen, so that a later run can tell that it has gone."""

    store: str
    repository: str | None
    source: str
    gone_since: float | None


@dataclass(frozen=True)
class Wait:
    """A memory's place in the queue for a model or a question."""

    since: float
    last_tried: float = 0
    model_down_since: float | None = None

    @property
    def is_leftover(self) -> bool:
        """Whether a write mended only part of the memory. The rest is asked about next, whatever the caps."""
        return self.since == 0


@dataclass(frozen=True)
class BoardQuestion:
    """A question for Taskboard. It is saved before any of it is sent, so one cut short is resumed in the same words."""

    text: str
    options: list[str]
    recommendation: str | None = None
    notes: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)  # the digest of each whole note that forgetting is shown to take


@dataclass(frozen=True)
class Ticket:
    """How far a proposal's task on Taskboard has come. A question that outlives its task starts a new round."""

    round: int = 1
    task_id: str | None = None
    run_id: str | None = None
    # Requests that may have been carried out, exactly as they were sent.
    start_request: dict[str, Any] | None = None
    claim_request: dict[str, Any] | None = None

    question: BoardQuestion | None = None
    escalation_id: str | None = None
    earlier_escalations: list[str] = field(default_factory=list)  # those whose answers led to another question
    typed_text: str | None = None  # what a person typed, which the question asks them to confirm
    objection: str | None = None  # why their last answer could not be used

    answer_id: str | None = None  # the message that was last read as the answer
    decided_at: float | None = None  # the time of the decision made from it, which tells it from the terminal's
    last_reported: str | None = None  # the last problem or notice, so that it is reported once
    closing: bool = False  # if the task is done, that may be our own doing
    closed: bool = False

    def next_round(self) -> "Ticket":
        """Return the ticket for a new task, which asks what this one last had to ask."""
        return Ticket(round=self.round + 1, typed_text=self.typed_text, objection=self.objection)


@dataclass
class LastGarden:
    """How the latest garden of some stores went."""

    subject: str  # what was gardened
    started_at: float
    is_finished: bool = False
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # no failure yet, such as a model that is down
    behind_cap: int = 0  # questions that wait for others to be answered
    confirmations: list[Confirmation] = field(default_factory=list)
