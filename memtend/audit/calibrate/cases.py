"""Chooses a calibration's cases, built and mined, and gathers the evidence that the garden would have had for each."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from memtend.audit.calibrate.built import FEWEST_COMMITS, built_pairs
from memtend.audit.calibrate.corrections import mined_pairs
from memtend.audit.calibrate.known import KnownCase, Pair
from memtend.audit.calibrate.plan import CalibrationPlan
from memtend.errors import UsageError
from memtend.garden.evidence import fit, gather
from memtend.garden.judge import Judge
from memtend.garden.review import room_for_evidence
from memtend.git import Git
from memtend.git.mirror import Mirror
from memtend.text import count


class ChosenCases:
    """The cases, and what there is to say of the search for them.

    It is no dataclass, so that Prefect does not search every case for futures when it is passed to a task.
    """

    def __init__(self, cases: list[KnownCase], notices: list[str]) -> None:
        self.cases = cases
        self.notices = notices


def choose_cases(plan: CalibrationPlan) -> ChosenCases:
    """Find the plan's cases in its repositories' history. The same plan gives the same cases."""
    rng, used = random.Random(plan.seed), set[str]()
    notices, built_streams, mined_streams = [], [], []
    for root, tip in plan.repositories.items():
        git = Git(Path(root))
        if git.is_shallow():
            notices.append(f"{root} is a shallow clone, so it gives fewer cases; run `git fetch --unshallow`")
        built_streams += built_pairs(git, tip, rng, used)
        mined_streams.append(mined_pairs(git, tip, rng))
    judges = list(plan.judges.values())
    built = _fair_cases(_round_robin(built_streams), plan.cases // 2, judges)
    mined = _fair_cases(_round_robin(mined_streams), plan.corrections, judges)
    if not (built or mined):
        raise UsageError(
            f"too little history in {', '.join(plan.repositories)}: no source file lost a value or a symbol, and kept "
            f"another, over {FEWEST_COMMITS} or more commits. Name a repository with a longer history, fully cloned"
        )
    if len(built) < plan.cases // 2 * 2:
        notices.append(f"the history gave {count(len(built), 'case')} of {plan.cases:,}; name more repositories")
    if len(mined) < plan.corrections * 2:
        found = count(len(mined) // 2, "correction")
        notices.append(f"the history of your memory files gave {found} of {plan.corrections:,}")
    cases = built + mined
    rng.shuffle(cases)
    return ChosenCases(cases, notices)


def _round_robin(streams: Sequence[Iterator[Pair]]) -> Iterator[Pair]:
    waiting = list(streams)
    while waiting:
        stream = waiting.pop(0)
        if pair := next(stream, None):
            waiting.append(stream)
            yield pair


def _fair_cases(pairs: Iterator[Pair], wanted: int, judges: list[Judge]) -> list[KnownCase]:
    """The cases of that many pairs, with their evidence."""
    cases: list[KnownCase] = []
    while batch := list(islice(pairs, wanted - len(cases) // 2)):
        # In order of time, the search's index has the least to read again from one commit to the next.
        for pair in sorted(batch, key=lambda pair: pair[0].commit.time):
            both = _with_evidence(pair)
            if all(_is_fair(known, judge) for known in both for judge in judges):
                cases += both
    return cases


def _with_evidence(pair: Pair) -> list[KnownCase]:
    """A mirror reads only its commit and what led to it, so neither later history nor the working tree is seen."""
    snapshot = Mirror(Git(Path(pair[0].case.memory.repository or "")), pair[0].commit.sha)
    return [replace(known, evidence=gather(known.case, snapshot)) for known in pair]


def _is_fair(known: KnownCase, judge: Judge) -> bool:
    room = room_for_evidence(known.case, judge)
    return room >= 0 and known.is_fair_on({line.rstrip() for line in fit(known.evidence, room).split("\n")})
