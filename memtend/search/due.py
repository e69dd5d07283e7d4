"""Which memories are due for a review.

One that has been reviewed is due when its evidence changes. One that has not may never have been true, so it is also
due, once, if the source is at odds with it or could settle it.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from memtend.checks.anchors import Anchors, Reviewed
from memtend.checks.base import MAX_EVIDENCE_COMMITS
from memtend.checks.skills import Origin, Skills
from memtend.checks.wording import is_in_journal
from memtend.git import Snapshot
from memtend.models import Finding, Memory, Status
from memtend.search.index import SearchIndex
from memtend.search.query import Query
from memtend.search.signs import Sign, Signs
from memtend.text import day

KIND = "evidence"
CLAIM = "in the repository"

_MAX_PATHS = 4


def find_due(
    memories: Sequence[Memory], snapshot: Snapshot, reviewed: Reviewed, requested: Collection[str] = ()
) -> list[Finding]:
    """Return a doubt for each memory that is due, or whose id is `requested`.

    The greater its weight, the likelier the memory is to be false.
    """
    memories = [memory for memory in memories if not memory.ignored and not is_in_journal(memory)]
    if not memories:
        return []
    snapshot.read_history_ahead()
    anchors, skills = Anchors(snapshot, reviewed), Skills(snapshot)
    findings = []
    with SearchIndex.open(snapshot) as index:
        anchors.prefetch(memories)
        queries = [Query(memory, index) for memory in memories]
        signs = Signs(snapshot, queries)
        for query in queries:
            memory = query.memory
            found = []
            if skills.origin(memory) is not Origin.INSTALLED:
                found = signs.since(query, anchors.position(anchors.of_whole(memory)))
                if not found and anchors.last_review(memory) is None:
                    found = signs.standing(query)
            if not found and memory.id in requested:
                # A rule or a preference names nothing, and so comes last.
                found = [Sign(-1 if query.names or query.paths else -2, "a review of every memory was asked for")]
            if found:
                findings.append(_doubt(memory, found, anchors))
    return findings


def _doubt(memory: Memory, signs: list[Sign], anchors: Anchors) -> Finding:
    anchor = anchors.of_whole(memory)
    signs = sorted(signs, key=lambda sign: -sign.weight)
    commits = sorted({sign.commit for sign in signs if sign.commit})
    finding = Finding(
        memory.id,
        KIND,
        Status.DOUBTFUL,
        CLAIM,
        memory.line,
        signs[0].detail,
        commits=tuple(commit.sha for commit in commits[:MAX_EVIDENCE_COMMITS]),
        paths=tuple(dict.fromkeys(sign.path for sign in signs if sign.path))[:_MAX_PATHS],
        since=anchors.commit(anchor),
        weight=signs[0].weight,
        repository=memory.repository if len(memory.known) > 1 else None,
    )
    if commits and commits[0].position < anchors.position(anchor):
        detail = f"{finding.detail}, after the memory was last known true on {day(anchor.time)}"
        return replace(finding, commit=commits[0].sha, detail=detail)
    return finding
