"""Reads memory-gardener's state.json, and brings its reviews and open questions into the ledger, each once."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from pydantic import AwareDatetime, Field

from memtend.checks.anchors import EVERY_CLAIM
from memtend.checks.runner import check_memories
from memtend.compat.memory_gardener.config import Struct, read_json
from memtend.compat.memory_gardener.report import SHORT_HASH, Signal, fingerprint
from memtend.errors import UsageError
from memtend.garden.ledger import Ledger
from memtend.garden.models import Judgement, Proposal
from memtend.garden.proposals import Proposer
from memtend.garden.run import GardenRun
from memtend.garden.steps import load
from memtend.garden.taskboard.ticket import adopt_task
from memtend.garden.triage import by_memory
from memtend.git import Git, History
from memtend.models import Anchor, Finding, Form, Memory, Record, Status, digest
from memtend.text import count

# WAS: state.json, which is only ever read.


class OldProposal(Struct):
    task_id: str = Field(min_length=1)
    escalation_id: str = ""
    verdict: str = "needs_update"
    replacement: str = ""
    fingerprint: str = ""
    created_at: AwareDatetime

    @property
    def time(self) -> float:
        return self.created_at.timestamp()


class OldReview(Struct):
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
        """Closing a task dismisses its question, and says nothing of the memory."""
        return self.vouches or self.outcome in ("task_done", "task_cancelled")


class OldState(Struct):
    """Both are keyed by Wayminder's id for the memory."""

    proposals: dict[str, OldProposal] = Field(default_factory=dict)
    reviews: dict[str, OldReview] = Field(default_factory=dict)


def read_state(file: Path) -> OldState:
    try:
        return read_json(OldState, file) if os.path.lexists(file) else OldState()
    except UsageError as error:
        raise UsageError(f"{error}. Restore it, or move it aside to start without its reviews.") from error


# WAS: Which of today's findings were already before whoever made an old review.


_HASH_LENGTHS = range(SHORT_HASH, 13)  # git lengthens short hashes as a repository grows
_MAX_GUESSES = 100_000


class KnownAtReview:
    def __init__(self) -> None:
        self._history = cache(lambda repository: History.read(Git(Path(repository)), "HEAD"))

    def seen(self, memory: Memory, findings: Sequence[Finding], at: float, old_fingerprint: str) -> list[Finding]:
        """Those whose evidence had landed by then, or which the fingerprint names."""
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
        if finding.commit:
            evidence = [history.find(finding.commit)]
        else:
            evidence = [commit for path in finding.paths for commit in history.touching(path)[:1]]
        return all(commit and commit.position >= history.position_at(at) for commit in evidence or history.commits[:1])

    def _named_by(self, wanted: str, memory: Memory, findings: Sequence[Finding], at: float) -> set[Signal]:
        """A fingerprint is a hash, so it is read by trying the signals that could have made it."""
        choices: dict[tuple[str, str], list[Signal | None]] = {}
        for finding in findings:
            signal = Signal.of(memory, finding)
            if signal.is_original:
                earlier = (replace(signal, commit=sha) for sha in self._then(memory, finding, at))
                choices.setdefault((signal.kind, signal.target), [signal, *earlier, None])
        for signals, lengths in islice(_guesses(list(choices.values())), _MAX_GUESSES):
            if fingerprint(signal.line(lengths.get(signal.repo, 0)) for signal in signals) == wanted:
                return set(signals)
        return set()

    def _then(self, memory: Memory, finding: Finding, at: float) -> list[str]:
        """The version that a doubt had at the time, if it has moved on since."""
        repository = finding.repository or memory.repository
        if finding.status is not Status.DOUBTFUL or repository is None:
            return []
        history = self._history(repository)
        commits = filter(None, map(history.find, finding.commits))
        landed = [commit.sha for commit in commits if commit.position >= history.position_at(at)]
        return [sha for sha in landed[:1] if sha != finding.commit]


def _guesses(choices: list[list[Signal | None]]) -> Iterator[tuple[list[Signal], dict[str, int]]]:
    """Each selection of signals, with a length of short hash for each repository."""
    for chosen in product(*choices):
        signals = [signal for signal in chosen if signal]
        repos = sorted({signal.repo for signal in signals if signal.commit})
        for lengths in product(_HASH_LENGTHS, repeat=len(repos)):
            yield signals, dict(zip(repos, lengths, strict=True))


# WAS: Brings memory-gardener's reviews and open questions into the ledger, each once.


_REASON = "Asked by memory-gardener; the task's first notes say why."


class _Entry(NamedTuple):
    name: str  # in the ledger
    key: str  # Wayminder's id for the memory
    old: OldReview | OldProposal


def take_over(run: GardenRun) -> list[str]:
    """Gives the problems. An entry that could not be taken over is tried again on the next run."""
    store = _wayminder(run)
    if store is None or not run.settings.take_over:
        return []
    file = Path(run.settings.take_over).expanduser()
    with Ledger.open(run.ledger) as ledger:
        entries = _pending(file, ledger.taken_over())
        left = len(entries) - _take(run, ledger, store, entries) if entries else 0
    cause = "since a store, a repository or DNS could not be read"
    return [f"{count(left, 'entry', 'entries')} of {file} left for the next run, {cause}"] if left else []


def _wayminder(run: GardenRun) -> str | None:
    """The store that the state is about, if this run gardens it."""
    names = [name for name, options in run.settings.stores.items() if options["kind"] == "wayminder"]
    if len(names) != 1:
        raise UsageError('`take_over` needs exactly one store with kind = "wayminder"')
    return names[0] if names[0] in run.stores else None


def _pending(file: Path, done: set[str]) -> list[_Entry]:
    """A name holds the entry's own mark, in case the original has been run again since."""
    state = read_state(file)
    entries = [
        *(_Entry(f"review {key} {old.time}", key, old) for key, old in state.reviews.items() if old.silences),
        *(_Entry(f"proposal {key} {old.task_id}", key, old) for key, old in state.proposals.items()),
    ]
    return [entry for entry in entries if entry.name not in done]


def _take(run: GardenRun, ledger: Ledger, store: str, entries: Sequence[_Entry]) -> int:
    loaded = load(replace(run, targets=[], stores=[store]))
    live = {memory.record.key: memory for memory in loaded.memories if memory.record}
    memories = {live[entry.key] for entry in entries if entry.key in live}
    checked = check_memories(sorted(memories, key=lambda memory: memory.id), run.settings, ledger.anchors())
    findings, unchecked, hindsight, taken = by_memory(checked.findings), set(checked.unchecked), KnownAtReview(), 0
    proposer = None
    for name, key, old in entries:
        memory = live.get(key)
        is_known = memory.id not in unchecked if memory else store in loaded.stores
        at = Anchor(min(old.time, run.started_at))
        seen = hindsight.seen(memory, findings[memory.id], at.time, old.fingerprint) if memory else []
        proposal = None
        if isinstance(old, OldProposal) and is_known:
            proposer = proposer or Proposer(run, ledger)  # only now, so that it knows of the reviews
            question = _question(run, proposer, *((memory, seen) if memory else _gone(store, key)), old)
            proposal = replace(question, asked=at, suspended=memory is None)
        with run.home.write_lock(), ledger.transaction():
            if isinstance(old, OldProposal) and proposal:
                ledger.save(proposal)
                adopt_task(ledger, proposal.id, old.task_id, old.escalation_id)
            elif isinstance(old, OldReview) and memory:  # even if only partly checked, so that that part stays quiet
                ledger.settle(memory.id, (finding.fingerprint for finding in seen))
                ledger.anchor(memory.id, [EVERY_CLAIM] if old.vouches else [], at)
            ledger.note_taken_over([name] if is_known else [])
        taken += is_known
    return taken


def _question(run: GardenRun, proposer: Proposer, memory: Memory, seen: list[Finding], old: OldProposal) -> Proposal:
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
