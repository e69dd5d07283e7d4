"""Claims, and what checking them found."""

from dataclasses import dataclass
from enum import StrEnum

from memtend.memory import Edit, Memory, digest

CAUSE_LENGTH = 12


class Status(StrEnum):
    STALE = "stale"  # proven false
    DOUBTFUL = "doubtful"  # what it rests on has changed
    UNVERIFIED = "unverified"  # neither found nor disproved


@dataclass(frozen=True)
class Anchor:
    """When a claim was last known true. The time stands in where the commit is not in the history."""

    time: float
    commit: str | None = None


@dataclass(frozen=True)
class Finding:
    memory_id: str
    kind: str
    status: Status
    claim: str
    line: int
    detail: str
    commit: str | None = None  # the one that broke the claim, or the newest to cast doubt on it
    edits: tuple[Edit, ...] = ()
    paths: tuple[str, ...] = ()  # the files whose changes are evidence
    commits: tuple[str, ...] = ()  # the commits that are evidence, newest first
    since: str | None = None  # the commit at its anchor, from which those changes are shown
    weight: int = 1  # of a doubt: 2 if the changes touch what the memory names, 0 if they are known not to
    due: float = 0  # it counts from this time on, which keeps the clock out of cached results
    repository: str | None = None  # where the evidence is, if the memory speaks of several
    folders: tuple[str, ...] = ()  # the folder that its file left with others, and where they went, if anywhere

    @property
    def subject(self) -> str:
        """What is wrong. A question stands while this does."""
        repair = self.edits[-1].replace if self.edits else ""
        return f"{self.kind} {self.status} {self.claim} {repair}"

    @property
    def fingerprint(self) -> str:
        """What is wrong, on what evidence. An answer holds while this does."""
        return f"{self.subject} {self.commit}" if self.status is Status.DOUBTFUL else self.subject

    def cause(self, memory: Memory) -> str:
        """A name shared by the findings that one change in a repository explains, however each is spelt."""
        if self.folders:
            change = self.folders, self.commit
            return digest(self.repository or memory.repository, self.status.value, change)[:CAUSE_LENGTH]
        origin = self.paths[:1] if self.kind == "path" and self.paths else (self.claim, self.commit)
        return digest(self.repository or memory.repository, self.kind, self.status.value, origin)[:CAUSE_LENGTH]

    def wording(self, memory: Memory) -> str:
        """A digest of the words on its line, which tells it from the same claim elsewhere as lines move."""
        start, end = memory.span_of_line(self.line)
        return digest(memory.text[start:end].split())[:12]

    def to_json(self, memory: Memory) -> dict[str, object]:
        edits = dict.fromkeys((edit.find, edit.replace) for edit in self.edits)
        return {
            "repo": memory.repo_of(self.repository),
            "file": memory.file,
            "line": self.line,
            "kind": self.kind,
            "status": self.status.value,
            "claim": self.claim,
            "detail": self.detail,
            "commit": self.commit,
            "cause": self.cause(memory),
            "edits": [{"find": find, "replace": replace} for find, replace in edits],
        }


@dataclass(frozen=True)
class CheckResult:
    """What some checks found, and what they could not check."""

    findings: tuple[Finding, ...] = ()
    problems: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()  # ids of the memories that the problems leave in doubt

    def __add__(self, other: "CheckResult") -> "CheckResult":
        problems = tuple(dict.fromkeys(self.problems + other.problems))
        return CheckResult(self.findings + other.findings, problems, self.unchecked + other.unchecked)
