"""Finds cases in pairs: one memory that a stretch of history made false, and one that it left true.

The two share their file, wording, finding and diff, so nothing but reading the diff tells them apart.
"""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from memtend.calibration.facts import (
    Reader,
    SourceFact,
    contradicts,
    definition,
    facts_in,
    is_set_once,
    may_state,
    setting,
)
from memtend.calibration.known import SYMBOL_WORDINGS, VALUE_WORDINGS, KnownCase
from memtend.calibration.plan import CalibrationPlan
from memtend.calibration.stretches import FEWEST_COMMITS, CommitRange, stretches_in, with_texts
from memtend.errors import UsageError
from memtend.git import Git, GitError
from memtend.judge.evidence import fit, gather
from memtend.judge.review import room_for_evidence
from memtend.text.wording import count

Pair = tuple[KnownCase, KnownCase]

_TRIES_IN_A_STRETCH = 3  # each may search the whole tree


class MinedCases:
    """Like `Loaded`, it is closed to Prefect's search."""

    def __init__(self, cases: list[KnownCase], notices: list[str]) -> None:
        self.cases = cases
        self.notices = notices


def mine(plan: CalibrationPlan) -> MinedCases:
    chance, notices = random.Random(plan.seed), []
    miner, streams = _Miner(plan, chance), []
    for root, tip in plan.repositories.items():
        git = Git(Path(root))
        if git.is_shallow():
            notices.append(f"{root} is a shallow clone, so it gives fewer cases; run `git fetch --unshallow`")
        stretches = stretches_in(git, tip, chance)
        streams += [miner.pairs(stretches, read) for read in (setting, definition)]
    cases = [case for pair in islice(_in_turns(streams), plan.cases // 2) for case in pair]
    if not cases:
        raise UsageError(
            f"too little history in {', '.join(plan.repositories)}: no source file lost a value or a symbol, and kept "
            f"another, over {FEWEST_COMMITS} or more commits. Name a repository with a longer history, fully cloned"
        )
    if len(cases) < plan.cases // 2 * 2:
        notices.append(f"the history gave {count(len(cases), 'case')} of {plan.cases:,}; name more repositories")
    chance.shuffle(cases)
    return MinedCases(cases, notices)


def _in_turns(streams: Sequence[Iterator[Pair]]) -> Iterator[Pair]:
    waiting = list(streams)
    while waiting:
        stream = waiting.pop(0)
        if pair := next(stream, None):
            waiting.append(stream)
            yield pair


@dataclass(frozen=True)
class _Change:
    """What became of a file's facts over a stretch."""

    stretch: CommitRange
    then: str
    now: str
    before: dict[str, SourceFact]
    after: dict[str, SourceFact]

    def is_kept(self, fact: SourceFact) -> bool:
        later = self.after.get(fact.name)
        return later is not None and later.value == fact.value and self._is_sole(fact)

    def is_broken(self, fact: SourceFact) -> bool:
        if fact.value is None:
            return not re.search(rf"\b{fact.name}\b", self.now)
        later = self.after.get(fact.name)
        return later is not None and contradicts(fact.value, later.value or "") and self._is_sole(fact)

    def _is_sole(self, fact: SourceFact) -> bool:
        return fact.value is None or all(is_set_once(fact.name, text) for text in (self.then, self.now))


class _Miner:
    def __init__(self, plan: CalibrationPlan, chance: random.Random) -> None:
        self._chance = chance
        self._contexts = {endpoint.context_tokens for endpoint in plan.judges.values()}
        self._used: set[str] = set()  # a name makes one case

    def pairs(self, stretches: list[CommitRange], read: Reader) -> Iterator[Pair]:
        for stretch, then, now in with_texts(stretches):
            lost = set(then.split("\n")) - set(now.split("\n"))
            if any(may_state(stretch.path, line, read) for line in lost):
                before, after = (facts_in(stretch.path, text, read) for text in (then, now))
                if pair := next(self._pairs_in(_Change(stretch, then, now, before, after), "\n".join(lost)), None):
                    self._used |= {known.fact.name for known in pair}
                    yield pair

    def _pairs_in(self, change: _Change, lost: str) -> Iterator[Pair]:
        facts = [fact for fact in change.before.values() if fact.name not in self._used]
        self._chance.shuffle(facts)
        # A true memory is a harder case if the diff takes away a line with its name, as it does for a false one.
        twins = sorted(facts, key=lambda fact: not re.search(rf"\b{fact.name}\b", lost))
        for fact in islice(filter(change.is_broken, facts), _TRIES_IN_A_STRETCH):
            if twin := next((twin for twin in twins if twin.shape == fact.shape and change.is_kept(twin)), None):
                wording = self._chance.choice(VALUE_WORDINGS if fact.value else SYMBOL_WORDINGS)
                later = change.after.get(fact.name)
                false = KnownCase.of(change.stretch, wording, fact, holds=False, new_value=later and later.value)
                true = KnownCase.of(change.stretch, wording, twin, holds=True)
                deciding = {f"-{fact.line}", *([f"+{later.line}"] if later else [])}
                if (
                    (later or _is_nowhere(fact.name, change.stretch))
                    and all(deciding <= lines for lines in self._evidence(false))
                    and not any(_misleads(lines, twin, change.after[twin.name]) for lines in self._evidence(true))
                ):
                    yield false, true

    def _evidence(self, known: KnownCase) -> Iterator[set[str]]:
        """The lines that each model will be shown."""
        exhibits = gather(known.case)
        for tokens in self._contexts:
            yield {line.rstrip() for line in fit(exhibits, room_for_evidence(known.case, tokens)).split("\n")}


def _misleads(evidence: set[str], then: SourceFact, now: SourceFact) -> bool:
    """Whether it shows a line going, and had no room to show it coming back."""
    return f"-{then.line}" in evidence and f"+{now.line}" not in evidence


def _is_nowhere(name: str, stretch: CommitRange) -> bool:
    """A symbol that only moved is left out, as one file's diff cannot show where it went."""
    search = ("grep", "--no-recurse-submodules", "--no-textconv", "-l", "-I", "-w", "-F", "-e", name)
    try:
        return not stretch.git.run(*search, stretch.commits[0].sha, "--", allow=(1,))
    except GitError:  # a partial clone lacks the files
        return False
