"""Claims that something has not happened yet.

    Note:     We plan to add `src/export.py`.
    Change:   A commit adds that file.
    Finding:  doubtful: said on 2025-01-01, and src/export.py has appeared since

A plan is never stale, since only a reader can tell whether it was carried out. A "not yet" also grows doubtful with
time alone, after `not_yet_days`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memtend.checks.base import MAX_EVIDENCE_COMMITS, Claim, Context
from memtend.checks.mentions import Mentions, has_file_name
from memtend.code.syntax import defines
from memtend.code.words import is_compound
from memtend.git import Commit, Snapshot
from memtend.models import Anchor, Finding, Memory, Status
from memtend.text import DAY, count, day

# A quick test, which spares most memories the two patterns below.
_HINT = re.compile(r"yet|diagnos|progress|now|tempor|being|\[ |plan|soon|next|pending|to be|todo|wip|[⏳🔄🚧📋]")
_NOT_YET = re.compile(
    r"\bnot yet\b|(?:\bnot|n['’]t|\bno)(?: [\w\ufffc-]+){1,4} yet\b|\byet to be\b|\bnot diagnosed\b"
    r"|\bwork in progress\b|\bfor now\b|\btemporarily\b|\bfor the time being\b",
    re.IGNORECASE,
)
_PLANNED = re.compile(
    r"^\[ \]|[⏳🔄🚧📋]|\bplanned\b|\bwe plan to\b|\bcoming soon\b|\bcomes next\b|\b(?:is|are) pending\b"
    r"|\bto be (?:added|built|done|implemented|written)\b|(?-i:\b(?:TODO|NEXT|PENDING|WIP)\b)",
    re.IGNORECASE,
)
_PLANNING_HEADING = re.compile(r"\W*(next steps|to ?dos?|roadmap|planned|pending|backlog|future|what's left)\b", re.I)
# A checklist is filled in again for every change, so its boxes are never done.
_CHECKLIST = re.compile(r"checklist|before (you|commit|merg|push|submit)|criteria|template|review|verif", re.IGNORECASE)
_TERM = re.compile(r"[^\W\d_]{3,}|\d+")
_FILLER = frozenset(
    """add added and are but can comes coming done feat fix for from have implement implemented into need needs new
    next not now pending plan planned should soon still support supported that the this todo use will wip with
    yet""".split()
)


@dataclass(frozen=True)
class PlanClaim(Claim):
    """The words that make a memory a plan, such as "not yet" or "TODO"."""

    ages: bool  # a "not yet" grows doubtful with time alone; a plan only once its subject appears
    cited: tuple[str, ...]  # the files and names that the memory gives in backticks


class PlanChecker:
    kind = "plan"

    def __init__(self, phrases: Sequence[str] | None = None) -> None:
        """`phrases` are the user's own ways to say "not yet", which are then the only claims of this kind."""
        self._phrases: re.Pattern[str] | None = None
        if phrases is not None:
            any_phrase = "|".join(map(re.escape, phrases)) or "(?!)"  # with no phrases, it never matches
            self._phrases = re.compile(any_phrase, re.IGNORECASE)

    def extract(self, mentions: Mentions) -> Iterator[PlanClaim]:
        memory = mentions.memory
        prose = mentions.prose if self._phrases or _HINT.search(memory.text.lower()) else ""
        not_yet = (self._phrases or _NOT_YET).search(prose)
        if self._phrases and not not_yet:
            return
        if match := not_yet or _PLANNED.search(prose):
            start, end = match.span()
        elif _is_under_planning_heading(memory):
            start, end = 0, min(len(memory.text.partition("\n")[0]), 60)
        else:
            return
        if not_yet or not _CHECKLIST.search(" ".join([*memory.headings[-1:], *memory.lead[-1:]])):
            cited = tuple(span.text.removesuffix("()").strip("/") for span in mentions.code if " " not in span.text)
            yield PlanClaim(self.kind, memory, start, memory.text[start:end], bool(not_yet), cited)

    def check(self, claims: Sequence[PlanClaim], context: Context) -> Iterator[Finding]:
        if context.stale_only:
            return
        subjects = _Subjects(context.snapshot, claims)
        for claim in claims:
            anchor = context.anchors.of(claim.memory, claim.text)
            position = context.anchors.position(anchor)
            if progress := subjects.progress(claim, position):
                change, commits = progress
                yield _doubt(claim, change, commits, anchor, context, weight=2)
            elif claim.ages and (commits := context.snapshot.history.commits[:position]):
                change = f"the repository has had {count(len(commits), 'commit')} since"
                yield _doubt(claim, change, commits, anchor, context, weight=0)


def _is_under_planning_heading(memory: Memory) -> bool:
    is_done = memory.text.startswith(("[x", "✅"))
    return bool(memory.headings and _PLANNING_HEADING.match(memory.headings[-1])) and not is_done


def _doubt(
    claim: PlanClaim, change: str, commits: list[Commit], anchor: Anchor, context: Context, weight: int
) -> Finding:
    return claim.finding(
        Status.DOUBTFUL,
        f"said on {day(anchor.time)}, and {change}",
        commit=commits[0].sha,
        commits=tuple(commit.sha for commit in commits[:MAX_EVIDENCE_COMMITS]),
        since=context.anchors.commit(anchor),
        weight=weight,
        due=anchor.time + context.settings.not_yet_days * DAY if claim.ages else 0,
    )


class _Subjects:
    """Looks for what a plan is about: in the files and definitions that it cites, then in commit messages."""

    def __init__(self, snapshot: Snapshot, claims: Sequence[PlanClaim]) -> None:
        self._snapshot = snapshot
        names: set[str] = set()
        for claim in claims:
            names.update(name for name in claim.cited if name.isidentifier() and is_compound(name))
        self._mentions = snapshot.sources.mentioning(names)
        self._by_term: dict[str, list[Commit]] = defaultdict(list)
        for commit in snapshot.history.commits:
            for term in _terms(commit.subject):
                self._by_term[term].append(commit)

    def progress(self, claim: PlanClaim, position: int) -> tuple[str, list[Commit]] | None:
        """What has been done about a plan since that position, in words, and the commits that did it."""
        for name in claim.cited:
            if commits := self._made_since(name, position):
                return f"{name} has appeared since", commits
        if commits := self._about(claim.memory.text, position):
            example = commits[0].subject[:80]
            return f'{count(len(commits), "commit")} since may be about it, such as "{example}"', commits
        return None

    def _made_since(self, name: str, position: int) -> list[Commit]:
        """The commits to a file, folder or definition, if it is newer than that position."""
        snapshot, history = self._snapshot, self._snapshot.history
        paths = snapshot.paths.ending_in(name) if "/" in name or has_file_name(name) else []
        if paths:
            commits = set()
            for file in snapshot.paths.under(paths[0]) or paths[:1]:
                commits.update(history.touching(file))
            return sorted(commits) if commits and max(commits).position < position else []
        for file in self._mentions.get(name, ()):
            if defines(file, snapshot.read(file), name):
                return [] if defines(file, snapshot.past.at(file, position), name) else history.touching(file, position)
        return []

    def _about(self, text: str, position: int) -> list[Commit]:
        """The later commits whose subjects share two of the text's rarer words, or its only one."""
        terms = _terms(text[:300])
        rare = max(5, len(self._snapshot.history.commits) // 10)
        shared: Counter[Commit] = Counter()
        for term in terms:
            commits = self._by_term[term]
            if len(commits) <= rare:
                shared.update(commit for commit in commits if commit.position < position)
        enough = max(min(2, len(terms)), len(terms) // 3, 1)
        return sorted(commit for commit, words in shared.items() if words >= enough)


def _terms(text: str) -> set[str]:
    return {term.removesuffix("s") for term in _TERM.findall(text.lower()) if term not in _FILLER}
