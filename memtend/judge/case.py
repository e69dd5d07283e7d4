"""What is put to the model, and what comes of it."""

from dataclasses import dataclass
from typing import Literal, get_args

from memtend.findings import Finding, Status
from memtend.llm import Endpoint
from memtend.memory import Memory, digest
from memtend.settings import Confidence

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
