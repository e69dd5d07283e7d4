"""Lists the questions that are open, decided or kept, each with today's line number. No server is asked."""

import os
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
    """Return the unanswered proposals whose memories are still there."""
    return _present(_unanswered(home))


def decided(home: Home) -> list[Proposal]:
    """Return every decision that a later run could carry out. One whose memory has changed is held: `suspended`."""
    with Ledger.open(home.ledger) as ledger:
        proposals = ledger.proposals(State.DECIDED)
    present = _located(proposals)
    decisions = []
    for proposal in proposals:
        if _is_whole(proposal, present):
            decisions.append(proposal.among(present))
        elif not proposal.is_patched:  # else its patch has carried it out
            decisions.append(replace(proposal, suspended=True))
    return decisions


def kept(home: Home) -> list[Proposal]:
    """Return the proposals that were answered with keep, or undone, and have not been reopened."""
    with Ledger.open(home.ledger) as ledger:
        settled = ledger.settled()
        answered = ledger.proposals(State.KEPT, State.UNDONE)
    latest = {tuple(memory.id for memory in proposal.memories): proposal for proposal in answered}
    still_kept = []
    for proposal in latest.values():
        if any((proposal.memory.id, finding.fingerprint) in settled for finding in proposal.findings):
            still_kept.append(proposal)
    return _present(still_kept)


def located(proposal: Proposal) -> Proposal:
    """Return the proposal with its memory's line as it is today, if the memory is still there."""
    return proposal.about(_located([proposal]).get(proposal.memory.id, proposal.memory))


def previews_of(home: Home, proposals: Iterable[Proposal]) -> dict[str, Preview]:
    """Return, by memory id, what forgetting each would do once the decisions already made are carried out too."""
    with Ledger.open(home.ledger) as ledger:
        decisions = ledger.proposals(State.DECIDED)
    to_forget = {p.memory.id for p in decisions if p.decision and p.decision.action is Action.FORGET}
    return previews((memory for proposal in proposals for memory in proposal.memories), to_forget)


def unlisted(home: Home) -> list[str]:
    """Return a sentence for each reason why the list of questions is not the whole of them."""
    sentences = []
    missing = [
        p.memory.source for p in _unanswered(home) if not p.memory.record and not os.path.lexists(p.memory.source)
    ]
    if files := list(dict.fromkeys(missing)):
        named = ", ".join(files[:_FILES_NAMED])
        if len(files) > _FILES_NAMED:
            named += ", ..."
        sentences.append(f"{count(len(missing), 'question')} cannot be shown while these are missing: {named}")
    if behind := max((status.behind_cap for status in last_gardens(home)), default=0):
        sentences.append(
            f"{count(behind, 'more question')} waited behind `max_open_questions` at the last garden, "
            "and will be asked as these are answered."
        )
    return sentences


def retirements(proposals: Sequence[Proposal]) -> list[Retirement]:
    """Return the files in which most memories are stale beyond repair."""
    by_file: dict[str, list[Proposal]] = {}
    for proposal in proposals:
        is_stale = any(finding.status is Status.STALE for finding in proposal.findings)
        is_repaired = proposal.replacement is not None and not proposal.unmended  # then the file is worth mending
        if is_stale and not is_repaired and not proposal.memory.record:
            by_file.setdefault(proposal.memory.source, []).append(proposal)
    groups = [by_file[source] for source in sorted(by_file) if len(by_file[source]) > 1]
    previewed = previews(group[0].memory for group in groups)
    found = []
    for group in groups:
        preview = previewed.get(group[0].memory.id)
        if preview and 2 * len(group) > preview.memories:
            found.append(Retirement(group[0], len(group), preview.memories))
    return found


def _unanswered(home: Home) -> list[Proposal]:
    with Ledger.open(home.ledger) as ledger:
        return [proposal for proposal in ledger.proposals(State.OPEN) if not proposal.suspended]


def _located(proposals: Iterable[Proposal]) -> dict[str, Memory]:
    memories = [memory for proposal in proposals for memory in proposal.memories]
    records = {memory.id: memory for memory in memories if memory.record}
    return records | MarkdownStore().locate(memory for memory in memories if not memory.record)


def _is_whole(proposal: Proposal, present: dict[str, Memory]) -> bool:
    return all(memory.id in present for memory in proposal.memories)


def _present(proposals: list[Proposal]) -> list[Proposal]:
    present = _located(proposals)
    current = [proposal.among(present) for proposal in proposals if _is_whole(proposal, present)]
    return sorted(
        current, key=lambda proposal: (proposal.memory.repository or "", proposal.memory.file, proposal.memory.line)
    )
