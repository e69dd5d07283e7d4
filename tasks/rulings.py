"""The audit's optional step in which a judge settles what the scorer's rules are unsure of."""

from collections import Counter
from dataclasses import dataclass, field, replace

from prefect import task
from prefect.utilities.annotations import quote

from memtend.audit.judging import doubts_of, rule, ruling_key
from memtend.audit.models import Transcript
from memtend.errors import MemtendError
from memtend.garden.judge import Judge, ask_here
from memtend.scoring.rulings import Doubt, Ruling
from memtend.tasks.dask import Cluster
from memtend.tasks.policies import CACHED, RETRIED, outcome_of
from memtend.tasks.reviews import ask_on_worker, run_reviews
from memtend.text import count

_MAX_CAUSES = 3


@dataclass
class Judged:
    """The transcripts with their rulings, and what the run should say of the judge."""

    transcripts: list[Transcript]
    notices: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@task(name="settle-verdict", task_run_name="settle a verdict with {judge.name}", **CACHED, **RETRIED)
def settle_verdict(doubt: Doubt, judge: Judge, key: str, cluster: Cluster | None = None) -> Ruling:
    """Have the judge rule on one unsure verdict."""
    return rule(doubt, judge, cluster.remote(ask_on_worker) if cluster else ask_here)


def settle_verdicts(transcripts: list[Transcript], judge: Judge | None, scheduler: str | None) -> Judged:
    """Put each distinct doubt to the judge, if there is one, and add the rulings to their transcripts."""
    if judge is None:
        return Judged(transcripts)
    by_trial = [doubts_of(transcript) for transcript in transcripts]
    doubts = list(dict.fromkeys(doubt for own in by_trial for doubt in own))
    calls = [{"doubt": quote(doubt), "judge": quote(judge), "key": ruling_key(doubt, judge)} for doubt in doubts]
    states = run_reviews(settle_verdict, calls, None, scheduler, "Settling unsure verdicts")

    rulings: dict[Doubt, Ruling] = {}
    failures: Counter[str] = Counter()
    for doubt, outcome in zip(doubts, map(outcome_of, states), strict=True):
        if isinstance(outcome, MemtendError):
            failures[str(outcome)] += 1
        else:
            rulings[doubt] = outcome
    judged = Judged([])
    for transcript, own in zip(transcripts, by_trial, strict=True):
        judged.transcripts.append(replace(transcript, rulings=tuple(rulings[each] for each in own if each in rulings)))
    settled = sum(ruling.verdict is not None for ruling in rulings.values())
    if doubts:
        judged.notices.append(f"the judge {judge.name} settled {settled:,} of {count(len(doubts), 'unsure verdict')}")
    for cause, times in failures.most_common(_MAX_CAUSES):
        judged.problems.append(f"the judge failed on {count(times, 'unsure verdict')}: {cause}")
    return judged
