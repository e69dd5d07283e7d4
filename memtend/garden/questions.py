"""Lists the questions that are open, decided or kept, each with today's line number. No server is asked."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from memtend.garden.ledger import Ledger
from memtend.garden.models import Action, Proposal, State
from memtend.garden.status import last_gardens
from memtend.home import Home
from memtend.models import Memory, Status
from memtend.stores.markdown.patches import Preview, previews
from memtend.stores.markdown.store import MarkdownStore
from memtend.text import count

_FILES_NAMED = 3


@dataclass(frozen=True)
class Retirement:
    """A file of which so much is stale that it may be better gone."""

    proposal: Proposal  # any of its questions
    stale: int
    memories: int

    @property
    def question(self) -> str:
        return f"Retire {self.proposal.memory.file}? {self.stale} of its {self.memories} memories are stale."


def questions(home: Home) -> list[Proposal]:
    """The unanswered ones whose memories are still there."""
    return _present(_unanswered(home))


def decided(home: Home) -> list[Proposal]:
    """Every decision that a later run could carry out. One that is held, as its memory has changed, is `suspended`."""
    with Ledger.open(home.ledger) as ledger:
        proposals = ledger.proposals(State.DECIDED)
    present = _located(proposals)
    return [
        proposal.about(present[proposal.memory.id])
        if proposal.memory.id in present
        else replace(proposal, suspended=True)
        for proposal in proposals
    ]


def kept(home: Home) -> list[Proposal]:
    """Those that were answered with keep, or undone, and have not been reopened."""
    with Ledger.open(home.ledger) as ledger:
        settled = ledger.settled()
        latest = {proposal.memory.id: proposal for proposal in ledger.proposals(State.KEPT, State.UNDONE)}
    return _present([p for p in latest.values() if any((p.memory.id, f.fingerprint) in settled for f in p.findings)])


def located(proposal: Proposal) -> Proposal:
    return proposal.about(_located([proposal]).get(proposal.memory.id, proposal.memory))


def previews_of(home: Home, proposals: Iterable[Proposal]) -> dict[str, Preview]:
    """By memory id, what forgetting each would do, once the decisions already made are carried out too."""
    with Ledger.open(home.ledger) as ledger:
        going = {
            p.memory.id for p in ledger.proposals(State.DECIDED) if p.decision and p.decision.action is Action.FORGET
        }
    return previews((proposal.memory for proposal in proposals), going)


def unlisted(home: Home) -> list[str]:
    """A sentence for each reason why the list of questions is not the whole of them."""
    sentences = []
    missing = [
        p.memory.source for p in _unanswered(home) if not p.memory.record and not os.path.lexists(p.memory.source)
    ]
    if files := list(dict.fromkeys(missing)):
        named = ", ".join(files[:_FILES_NAMED]) + ", ..." * (len(files) > _FILES_NAMED)
        sentences.append(f"{count(len(missing), 'question')} cannot be shown while these are missing: {named}")
    if behind := max((status.behind_cap for status in last_gardens(home)), default=0):
        sentences.append(
            f"{count(behind, 'more question')} waited behind `max_open_questions` at the last garden, "
            "and will be asked as these are answered."
        )
    return sentences


def retirements(proposals: Sequence[Proposal]) -> list[Retirement]:
    stale = [p for p in proposals if not p.memory.record and any(f.status is Status.STALE for f in p.findings)]
    # Where git knows the repair, the file is worth mending.
    hopeless = [proposal for proposal in stale if proposal.replacement is None or proposal.unmended]
    counts = Counter(proposal.memory.source for proposal in hopeless)
    firsts = {proposal.memory.source: proposal for proposal in reversed(hopeless) if counts[proposal.memory.source] > 1}
    seen = previews(proposal.memory for proposal in firsts.values())
    return [
        Retirement(proposal, counts[source], seen[proposal.memory.id].memories)
        for source, proposal in sorted(firsts.items())
        if proposal.memory.id in seen and 2 * counts[source] > seen[proposal.memory.id].memories
    ]


def _unanswered(home: Home) -> list[Proposal]:
    with Ledger.open(home.ledger) as ledger:
        return [proposal for proposal in ledger.proposals(State.OPEN) if not proposal.suspended]


def _located(proposals: Iterable[Proposal]) -> dict[str, Memory]:
    memories = [proposal.memory for proposal in proposals]
    records = {memory.id: memory for memory in memories if memory.record}
    return records | MarkdownStore().locate(memory for memory in memories if not memory.record)


def _present(proposals: list[Proposal]) -> list[Proposal]:
    present = _located(proposals)
    current = [proposal.about(present[proposal.memory.id]) for proposal in proposals if proposal.memory.id in present]
    return sorted(
        current, key=lambda proposal: (proposal.memory.repository or "", proposal.memory.file, proposal.memory.line)
    )
