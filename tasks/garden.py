"""The garden's steps that read and write stores, the ledger and the inbox."""

from dataclasses import replace
from functools import cache, partial

from prefect import task

from memtend.checks.runner import Claims, in_force
from memtend.clients.webhook import tell_of_garden
from memtend.compat.memory_gardener.state import take_over
from memtend.errors import MemtendError
from memtend.garden import apply, proposals, steps, triage
from memtend.garden.inbox import InboxResult
from memtend.garden.models import Proposal
from memtend.garden.moves import follow_moves
from memtend.garden.report import GardenReport, make_report
from memtend.garden.run import GardenRun, open_inbox
from memtend.models import CheckResult
from memtend.stores.base import MARKDOWN, LoadResult
from memtend.tasks.artifacts import publish_report, publish_table
from memtend.tasks.policies import FRESH, RETRIED


@task(name="collect-answers", task_run_name="collect answers", **FRESH)
def collect_answers(run: GardenRun) -> InboxResult:
    moves = follow_moves(run.home, run.ledger, run.repositories)
    problems = take_over(run) if run.settings.take_over else []
    with open_inbox(run.home, {} if run.dry else run.settings.inbox) as inbox:
        heard = inbox.collect()
    return replace(heard, problems=[*problems, *heard.problems], notices=[*moves, *heard.notices])


@task(name="apply-decisions", task_run_name="apply decisions", **FRESH)
def apply_decisions(run: GardenRun, after: InboxResult) -> apply.ApplyResult:
    if run.dry:
        return apply.ApplyResult()
    files = cache(partial(steps.load_store, run, MARKDOWN))  # read only if there is a decision to place

    def is_ours(proposal: Proposal) -> bool:
        memory = proposal.memory
        return memory.store in run.stores if memory.record else files().covers(memory)

    return apply.apply_decisions(run.home, run.settings, is_ours)


@task(name="load-memories", task_run_name="load {title}", **FRESH, **RETRIED)
def load_store(run: GardenRun, name: str, title: str, after: apply.ApplyResult) -> LoadResult:
    return steps.load_store(run, name)


@task(name="triage", task_run_name="triage", **FRESH, **RETRIED)
def sort_findings(
    run: GardenRun,
    loaded: LoadResult,
    groups: list[Claims],
    from_git: list[CheckResult | Exception],
    from_dns: CheckResult,
) -> triage.Triage:
    checked = from_dns
    for claims, result in zip(groups, from_git, strict=True):
        if not isinstance(result, CheckResult | MemtendError):
            raise result
        checked += result if isinstance(result, CheckResult) else claims.failed(result)
    return triage.triage(run, loaded, groups, in_force(checked, groups))


@task(name="open-questions", task_run_name="open questions", **FRESH, **RETRIED)
def open_questions(
    run: GardenRun, loaded: LoadResult, sorted_out: triage.Triage, reviews: proposals.Reviews
) -> proposals.AskResult:
    return proposals.open_questions(run, loaded, sorted_out, reviews)


@task(name="deliver-questions", task_run_name="deliver questions", **FRESH)
def deliver_questions(run: GardenRun, after: proposals.AskResult) -> InboxResult:
    with open_inbox(run.home, {} if run.dry else run.settings.inbox) as inbox:
        return inbox.deliver()


@task(name="report", task_run_name="report", **FRESH, **RETRIED)
def report(
    run: GardenRun,
    applied: apply.ApplyResult,
    loaded: LoadResult,
    sorted_out: triage.Triage,
    asked: proposals.AskResult,
    heard: InboxResult,
    told: InboxResult,
) -> GardenReport:
    made = make_report(run, applied, loaded, sorted_out, asked, [heard, told])
    if not run.dry:
        places = [proposal.memory.place for proposal in made.proposals]
        made.problems.extend(tell_of_garden(run.home, run.settings, made.counts, places, made.problems))
    publish_report("garden", made.summary, made.problems, made.notices)
    opened = "a real run would open; this dry run opened none" if run.dry else "this run opened"
    publish_table("garden-questions", f"The questions that {opened}", made.question_rows())
    publish_table("garden-writes", "The writes since the last report", made.write_rows())
    return made
