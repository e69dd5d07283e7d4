"""What the garden works with and the ledger keeps. These are stored as JSON, so a new field needs a default."""

from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Any, Literal, get_args

from memtend.clients.llm import Endpoint
from memtend.models import CAUSE_LENGTH, Anchor, Finding, Memory, Status, digest
from memtend.settings import Confidence
from memtend.stores.markdown.changes import Extent, FileChange
from memtend.stores.markdown.writer import MarkdownWrite, Request
from memtend.stores.records import RecordWrite
from memtend.text import timestamp

# WAS: What is put to the model, and what comes of it.


Outcome = Literal["still_true", "needs_update", "obsolete", "unsure"]

# Raise this when the prompt, the evidence or the rules for edits change, so old verdicts are not reused.
REVIEW_VERSION = 2


@dataclass(frozen=True)
class Case:
    """A memory and its findings that nobody has settled."""

    memory: Memory
    findings: tuple[Finding, ...]

    @property
    def stale(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.status is Status.STALE)

    @property
    def weight(self) -> int:
        return max(finding.weight for finding in self.findings)

    def key(self, endpoint: Endpoint) -> str:
        """The same for as long as the same model would be shown the same evidence."""
        evidence = sorted(finding.fingerprint for finding in self.findings)
        return digest(REVIEW_VERSION, self.memory.id, evidence, endpoint.model, endpoint.context_tokens)


@dataclass(frozen=True)
class Judgement:
    """A verdict whose edits have been checked."""

    verdict: Outcome
    confidence: Confidence
    reason: str
    model: str
    replacement: str | None = None
    evidence: str = ""

    def holds(self, *verdicts: Outcome, at: Confidence) -> bool:
        levels = get_args(Confidence)
        return self.verdict in verdicts and levels.index(self.confidence) >= levels.index(at)


# WAS: What the ledger keeps. These are stored as JSON, so a new field needs a default.


class Action(StrEnum):
    APPLY = "apply"
    FORGET = "forget"
    KEEP = "keep"
    TEXT = "text"  # the person's own words
    UNDO = "undo"  # in the journal only


class State(StrEnum):
    OPEN = "open"
    DECIDED = "decided"
    WRITTEN = "written"
    KEPT = "kept"
    UNDONE = "undone"


@dataclass(frozen=True)
class Decision:
    action: Action
    text: str | None
    by: str
    at: float
    extent: Extent = Extent.MEMORY  # of a forgetting
    shown: str | None = None  # where that is more than the memory: the digest of what the person saw go
    is_implied: bool = False  # the memory was all that the note held; should that change, only the memory goes

    def to_json(self) -> dict[str, object]:
        return {
            "action": self.action,
            "text": self.text,
            "extent": self.extent,
            "by": self.by,
            "at": timestamp(self.at),
        }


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

    @property
    def new_text(self) -> str | None:
        """What the decision makes of the memory; None to forget it."""
        if self.decision is None or self.decision.action is Action.FORGET:
            return None
        return self.replacement if self.decision.action is Action.APPLY else self.decision.text

    @property
    def request(self) -> Request:
        """What its decision asks of a file."""
        decision = self.decision
        assert decision is not None
        return Request(self.id, self.memory, self.new_text, decision.extent, decision.shown, decision.is_implied)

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
        """A memory with several causes has their combination, so an answer about one of them never reaches it."""
        causes = sorted(self.causes)
        return causes[0] if len(causes) == 1 else digest(causes)[:CAUSE_LENGTH]

    def about(self, memory: Memory) -> "Proposal":
        """The same question, for the same text where it stands now."""
        shift = memory.line - self.memory.line
        findings = tuple(replace(found, memory_id=memory.id, line=found.line + shift) for found in self.findings)
        return replace(self, memory=memory, findings=findings)

    def to_json(self) -> dict[str, object]:
        memory, judgement = self.memory, self.judgement
        return {
            "id": self.id,
            **memory.to_json(),
            "text": memory.text,
            "replacement": self.replacement,
            "findings": [finding.to_json(memory) for finding in self.findings],
            "verdict": judgement
            and {key: getattr(judgement, key) for key in ("verdict", "confidence", "reason", "model")},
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

    def to_json(self) -> dict[str, object]:
        return {
            "id": self.proposal_id,
            "action": self.action.value,
            **self.memory.to_json(),
            "before": self.before,
            "after": self.after,
            "by": self.by,
            "at": timestamp(self.at),
            "changes": [asdict(change) for change in self.beyond],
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
        """A write mended only part of the memory. The rest is asked about next, whatever the caps."""
        return self.since == 0
