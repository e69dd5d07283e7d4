"""Takes over from memory-gardener: brings the reviews and open questions in its state.json into the ledger, each once.

This is the `take_over` setting, so any garden can do it. The `memory-gardener` command itself is in memtend.compat.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import AwareDatetime, BaseModel, Field, model_validator

from memtend.checks.anchors import EVERY_CLAIM
from memtend.checks.runner import check_memories
from memtend.errors import UsageError
from memtend.files import parse_json, read_input
from memtend.garden.ledger import Ledger
from memtend.garden.load import load_store
from memtend.garden.models import Judgement, Proposal
from memtend.garden.proposals import Proposer
from memtend.garden.run import GardenRun
from memtend.garden.taskboard.ticket import adopt_task
from memtend.garden.triage import by_memory
from memtend.git import Git, History
from memtend.models import Anchor, Finding, Form, Memory, Record, Status, digest
from memtend.text import count
from memtend.validation import validated

SHORT_HASH = 7
_HASH_LENGTHS = range(SHORT_HASH, 13)  # git lengthens short hashes as a repository grows
_MAX_GUESSES = 100_000
_REASON = "Asked by memory-gardener; the task's first notes say why."
# What memory-gardener calls the kinds of finding that it had too.
_SIGNAL_KINDS = {
    "repository_stale": "repo_retired",
    "path_stale": "path_missing",
    "host_stale": "host_unresolvable",
    "plan_changed": "transient_claim",
}


class GoStruct(BaseModel):
    """A JSON object, read as a Go program reads it: keys match in any case, and null is the same as no key."""

    @model_validator(mode="before")
    @classmethod
    def _as_go_reads_it(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key.lower(): value for key, value in given.items() if value is not None}


Struct = TypeVar("Struct", bound=GoStruct)


class OldProposal(GoStruct):
    """A question that memory-gardener has open on Taskboard."""

    task_id: str = Field(min_length=1)
    escalation_id: str = ""
    verdict: str = "needs_update"
    replacement: str = ""
    fingerprint: str = ""
    created_at: AwareDatetime

    @property
    def time(self) -> float:
        return self.created_at.timestamp()


class OldReview(GoStruct):
    """How memory-gardener's last look at a memory ended."""

    at: AwareDatetime
    outcome: str = ""
    fingerprint: str = ""

    @property
    def time(self) -> float:
        return self.at.timestamp()

    @property
    def vouches(self) -> bool:
        """Whether someone found the memory true."""
        return self.outcome in ("kept", "judged_still_true", "written_by_review")

    @property
    def silences(self) -> bool:
        """Whether its findings are not to be raised again. Closing a task does that, and says nothing of the memory."""
        return self.vouches or self.outcome in ("task_done", "task_cancelled")


class OldState(GoStruct):
    """state.json, which is only ever read. Both tables are keyed by Wayminder's id for the memory."""

    proposals: dict[str, OldProposal] = Field(default_factory=dict)
    reviews: dict[str, OldReview] = Field(default_factory=dict)


@dataclass(frozen=True)
class Signal:
    """One of our findings, in memory-gardener's terms."""

    kind: str
    target: str
    detail: str = field(compare=False)
    strength: int
    commit: str  # in full; empty for what is proven false, which has no version

    @classmethod
    def of(cls, memory: Memory, finding: Finding) -> "Signal":
        if finding.status is Status.STALE:
            kind, strength, commit = f"{finding.kind}_stale", 3, ""
        else:
            kind, strength, commit = f"{finding.kind}_changed", 2, finding.commit or ""
        return cls(_SIGNAL_KINDS.get(kind, kind), _target(memory, finding), finding.detail, strength, commit)

    @property
    def is_original(self) -> bool:
        """Whether memory-gardener itself raised signals of this kind."""
        return self.kind == "path_changed" or self.kind in _SIGNAL_KINDS.values()

    @property
    def repo(self) -> str:
        return self.target.partition("/")[0]

    def line(self, hash_length: int) -> str:
        """Return its part in a fingerprint."""
        return f"{self.kind}|{self.target}|{self.commit[:hash_length]}"


def take_over(run: GardenRun) -> list[str]:
    """Take over what is new in the state file that the settings name, and return the problems.

    An entry that could not be taken over is tried again on the next run.
    """
    if not run.settings.take_over:
        return []
    store = _wayminder_store(run)
    if store not in run.stores:
        return []
    file = Path(run.settings.take_over).expanduser()
    with Ledger.open(run.ledger) as ledger:
        entries = _pending_entries(file, ledger.taken_over())
        left = _import_entries(run, ledger, store, entries) if entries else 0
    cause = "since a store, a repository or DNS could not be read"
    return [f"{count(left, 'entry', 'entries')} of {file} left for the next run, {cause}"] if left else []


def read_state(file: Path) -> OldState:
    """Read state.json. A file that is not there is an empty state."""
    try:
        return read_struct(OldState, file) if os.path.lexists(file) else OldState()
    except UsageError as error:
        raise UsageError(f"{error}. Restore it, or move it aside to start without its reviews.") from error


def read_struct(model: type[Struct], file: Path) -> Struct:
    """Read one of memory-gardener's JSON files."""
    try:
        values = parse_json(read_input(file))
    except ValueError as error:
        raise UsageError(f"{file} is not valid JSON: {error}") from error
    if not isinstance(values, dict):
        raise UsageError(f"{file} must hold a JSON object")
    return validated(model, values, str(file))


def fingerprint(lines: Iterable[str]) -> str:
    """Return memory-gardener's hash of a memory's signals."""
    return hashlib.sha256("\n".join(sorted(lines)).encode(errors="replace")).hexdigest()[:16]


class _Entry(NamedTuple):
    name: str  # in the ledger
    key: str  # Wayminder's id for the memory
    old: OldReview | OldProposal


def _wayminder_store(run: GardenRun) -> str:
    names = [name for name, options in run.settings.stores.items() if options["kind"] == "wayminder"]
    if len(names) != 1:
        raise UsageError('`take_over` needs exactly one store with kind = "wayminder"')
    return names[0]


def _pending_entries(file: Path, done: set[str]) -> list[_Entry]:
    """A name holds the entry's own time or task, in case the original has been run again since."""
    state = read_state(file)
    entries = []
    for key, review in state.reviews.items():
        if review.silences:
            entries.append(_Entry(f"review {key} {review.time}", key, review))
    for key, proposal in state.proposals.items():
        entries.append(_Entry(f"proposal {key} {proposal.task_id}", key, proposal))
    return [entry for entry in entries if entry.name not in done]


def _import_entries(run: GardenRun, ledger: Ledger, store: str, entries: Sequence[_Entry]) -> int:
    """Record each entry in the ledger, and return the number that must wait for a later run."""
    loaded = load_store(run, store)
    live = {memory.record.key: memory for memory in loaded.memories if memory.record}
    memories = {live[entry.key] for entry in entries if entry.key in live}
    checked = check_memories(sorted(memories, key=lambda memory: memory.id), run.settings, ledger.anchors())
    findings = by_memory(checked.findings)
    known_then = _KnownAtReview()
    proposer = None
    left = 0
    for name, key, old in entries:
        memory = live.get(key)
        is_known = memory.id not in checked.unchecked if memory else store in loaded.stores
        at = Anchor(min(old.time, run.started_at))
        seen = known_then.seen(memory, findings[memory.id], at.time, old.fingerprint) if memory else []
        proposal = None
        if isinstance(old, OldProposal) and is_known:
            proposer = proposer or Proposer(run, ledger)  # only now, so that it knows of the reviews
            subject, shown = (memory, seen) if memory else _gone(store, key)
            proposal = replace(_proposal(run, proposer, subject, shown, old), asked=at, suspended=memory is None)
        with run.home.write_lock(), ledger.transaction():
            if isinstance(old, OldProposal) and proposal:
                ledger.save(proposal)
                adopt_task(ledger, proposal.id, old.task_id, old.escalation_id)
            elif isinstance(old, OldReview) and memory:  # even if only partly checked, so that that part stays quiet
                ledger.settle(memory.id, (finding.fingerprint for finding in seen))
                ledger.anchor(memory.id, [EVERY_CLAIM] if old.vouches else [], at)
            ledger.note_taken_over([name] if is_known else [])
        if not is_known:
            left += 1
    return left


def _proposal(run: GardenRun, proposer: Proposer, memory: Memory, seen: list[Finding], old: OldProposal) -> Proposal:
    """It holds only what the person was shown, so that their answer vouches for no later change."""
    replacement = old.replacement or None
    verdict = Judgement("needs_update", run.settings.min_confidence, _REASON, "memory-gardener", replacement)
    if old.verdict == "obsolete":
        verdict = replace(verdict, verdict="obsolete")
    return proposer.propose(memory, tuple(seen), replacement, verdict)


def _gone(store: str, key: str) -> tuple[Memory, list[Finding]]:
    """A memory of which only the id is known, with a finding that never stands, so that its task is withdrawn."""
    memory = Memory(digest(store, key), store, f"{store}:{key}", 1, "", Form.PARAGRAPH, record=Record(key, ""))
    return memory, [Finding(memory.id, "memory", Status.STALE, key, 1, f"no longer in {store}")]


def _target(memory: Memory, finding: Finding) -> str:
    if finding.kind == "host":
        return finding.claim.lower()
    repo = memory.repo_of(finding.repository) or "memory"
    if finding.kind in ("repository", "plan"):
        return repo
    if finding.kind == "path":  # with no commit, `paths` holds what was probably meant
        return f"{repo}/{finding.paths[0] if finding.paths and finding.commit else finding.claim}"
    return f"{repo}:{finding.claim}"


class _KnownAtReview:
    """Works out which of today's findings were already before whoever made an old review."""

    def __init__(self) -> None:
        self._history = cache(lambda repository: History.read(Git(Path(repository)), "HEAD"))

    def seen(self, memory: Memory, findings: Sequence[Finding], at: float, old_fingerprint: str) -> list[Finding]:
        """Return those whose evidence had landed by then, or which the fingerprint names."""
        seen = {finding for finding in findings if self._had_landed(memory, finding, at)}
        if old_fingerprint and len(seen) < len(set(findings)):
            named = self._named_by(old_fingerprint, memory, findings, at)
            seen |= {finding for finding in findings if Signal.of(memory, finding) in named}
        return [finding for finding in findings if finding in seen]

    def _had_landed(self, memory: Memory, finding: Finding, at: float) -> bool:
        repository = finding.repository or memory.repository
        if finding.kind == "host" or repository is None:  # DNS has no history
            return False
        history = self._history(repository)
        evidence = []
        if finding.commit:
            evidence.append(history.find(finding.commit))
        else:
            for path in finding.paths:
                evidence += history.touching(path)[:1]
        return all(commit and commit.position >= history.position_at(at) for commit in evidence or history.commits[:1])

    def _named_by(self, wanted: str, memory: Memory, findings: Sequence[Finding], at: float) -> set[Signal]:
        """A fingerprint is a hash, so it is read by trying the signals that could have made it."""
        choices: dict[tuple[str, str], list[Signal | None]] = {}
        for finding in findings:
            signal = Signal.of(memory, finding)
            if signal.is_original:
                earlier = [replace(signal, commit=sha) for sha in self._version_then(memory, finding, at)]
                choices.setdefault((signal.kind, signal.target), [signal, *earlier, None])
        for signals, lengths in islice(_guesses(list(choices.values())), _MAX_GUESSES):
            if fingerprint(signal.line(lengths.get(signal.repo, 0)) for signal in signals) == wanted:
                return set(signals)
        return set()

    def _version_then(self, memory: Memory, finding: Finding, at: float) -> list[str]:
        """The version that a doubt had at the time, if it has moved on since."""
        repository = finding.repository or memory.repository
        if finding.status is not Status.DOUBTFUL or repository is None:
            return []
        history = self._history(repository)
        for sha in finding.commits:
            commit = history.find(sha)
            if commit and commit.position >= history.position_at(at):
                return [] if commit.sha == finding.commit else [commit.sha]
        return []


def _guesses(choices: list[list[Signal | None]]) -> Iterator[tuple[list[Signal], dict[str, int]]]:
    """Each selection of signals, with a length of short hash for each repository."""
    for chosen in product(*choices):
        signals = [signal for signal in chosen if signal]
        repos = sorted({signal.repo for signal in signals if signal.commit})
        for lengths in product(_HASH_LENGTHS, repeat=len(repos)):
            yield signals, dict(zip(repos, lengths, strict=True))
