"""Brings memory-gardener's reviews and open questions into the ledger, each once."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from memtend.checks.anchors import EVERY_CLAIM
from memtend.checks.runner import check_memories
from memtend.errors import UsageError
from memtend.findings import Anchor, Finding, Status
from memtend.garden.proposing import Proposer
from memtend.garden.run import GardenRun
from memtend.garden.triage import by_memory
from memtend.gardener.hindsight import KnownAtReview
from memtend.gardener.state import OldProposal, OldReview, read_state
from memtend.inboxes import adopt_task
from memtend.judge.case import Judgement
from memtend.ledger import Ledger, Proposal
from memtend.memory import Form, Memory, digest
from memtend.stores.loading import load
from memtend.stores.records import Record
from memtend.text.wording import count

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
