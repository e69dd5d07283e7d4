"""Says what is wrong with each memory of a pair, and which of them is likelier to be the one to go."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memtend.checks.indexes import notes_listed_by
from memtend.errors import MemtendError
from memtend.garden.models import CONFLICT, DUPLICATE, PairJudgement, Proposal, pair_subject
from memtend.garden.pairs.candidates import Pair
from memtend.garden.pairs.rivals import proof_against, stance_of
from memtend.garden.proposals import Proposer
from memtend.git.mirror import snapshot_of
from memtend.models import Finding, Memory, Status
from memtend.stores import agents

_DISAGREES = "another memory says otherwise"


def propose_pair(pair: Pair, judgement: PairJudgement | None, proposer: Proposer) -> Proposal:
    """Return the question about a pair. With no judgement, the pair is one of those that are certain."""
    if judgement:
        kind = DUPLICATE if judgement.verdict == "duplicate" else CONFLICT
        said = "another memory says the same" if kind == DUPLICATE else _DISAGREES
        detail = f"{said}, according to {judgement.model} ({judgement.confidence} confidence): {judgement.reason}"
    elif pair.candidate.is_copy:
        kind, detail = DUPLICATE, "another memory has the same words"
    else:
        kind, detail = CONFLICT, _DISAGREES

    sides = []
    for own, other in ((0, 1), (1, 0)):
        memory, claim = pair.memories[own], pair.claims[own]
        line = memory.line_at(max(memory.text.find(claim), 0))
        against = pair_subject(pair.memories[other].text)
        finding = Finding(memory.id, kind, Status.DOUBTFUL, claim, line, detail, against=against)
        if kind == CONFLICT and (proof := _proof(memory, claim, pair.claims[other])):
            finding = replace(finding, status=Status.STALE, detail=f"{_DISAGREES}, and {proof}")
        sides.append(proposer.propose(memory, (finding,), None, None))
    suspect, other_side = sorted(sides, key=_suspicion, reverse=True)
    return replace(suspect, counterpart=other_side.as_counterpart())


def without_lapsed_proof(proposal: Proposal) -> Proposal:
    """Return the question as a plain disagreement, if the repository no longer says which memory is wrong."""
    finding, other = proposal.findings[0], proposal.counterpart
    if other is None or finding.status is not Status.STALE:
        return proposal
    if _proof(proposal.memory, finding.claim, other.findings[0].claim):
        return proposal
    return replace(proposal, findings=(replace(finding, status=Status.DOUBTFUL, detail=_DISAGREES),))


def _proof(memory: Memory, sentence: str, other_sentence: str) -> str | None:
    """How the memory's repository shows that the tool which it names has given way to the other memory's."""
    if memory.repository is None:
        return None
    ours, theirs = stance_of(sentence).named, stance_of(other_sentence).named
    package = agents.folder_served_by(memory.file) if memory.path_in_repository else ""
    with suppress(MemtendError):  # the checks report a repository that cannot be read, and a person can still choose
        snapshot = snapshot_of(Path(memory.repository))
        for tool in sorted(ours - theirs):
            for rival in sorted(theirs - ours):
                if rival.job == tool.job and (proof := proof_against(tool, rival, snapshot, package)):
                    return proof
    return None


def _suspicion(side: Proposal) -> tuple[float, ...]:
    """The higher, the likelier that this is the memory to go. It only decides which is shown first."""
    memory, finding, written = side.memory, side.findings[0], side.written_at or 0
    if finding.kind == DUPLICATE:  # the one that is not shared with a team, says less, or came later
        return not memory.path_in_repository, -len(memory.text.split()), written, memory.line
    return finding.status is Status.STALE, bool(notes_listed_by(memory)), -written, -memory.line
