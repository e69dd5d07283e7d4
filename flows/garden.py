"""The garden flow."""

import time

from prefect import flow

from memtend.checks.runner import in_force
from memtend.findings import Checked
from memtend.garden.report import GardenReport
from memtend.garden.run import Run
from memtend.tasks import garden as step
from memtend.tasks.history import recorded_history
from memtend.tasks.policies import result_or_fault


@flow(name="garden", persist_result=False)
def garden(
    paths: list[str] | None = None,
    repo: str | None = None,
    base: str | None = None,
    model: str | None = None,
    host_suffixes: list[str] | None = None,
    nameserver: str | None = None,
    dry_run: bool = False,
    exclude: list[str] | None = None,
    stores: list[str] | None = None,
) -> GardenReport:
    """Apply what was decided, check every memory, and ask about those that have gone stale."""
    flags = {"base": base, "model": model, "host_suffixes": host_suffixes, "nameserver": nameserver, "exclude": exclude}
    with (
        recorded_history(),
        Run.prepare(paths or [], repo, stores or [], flags, time.time()).started(dry=dry_run) as run,
    ):
        run = step.survey(run)
        heard = step.collect_answers(run)
        applied = step.apply_decisions(run, after=heard)
        loaded = step.load_memories(run, after=applied)
        groups = step.extract_claims(run, loaded)

        from_git = [step.check_git.submit(run, claims) for claims in groups]
        checked = step.check_dns.submit(run, groups).result()
        for claims, future in zip(groups, from_git, strict=True):
            result = result_or_fault(future.result)
            checked += result if isinstance(result, Checked) else claims.failed(result)
        checked = in_force(checked, groups)

        sorted_out = step.sort_findings(run, loaded, groups, checked)
        reviews = step.review_memories(run, sorted_out.for_model)
        asked = step.open_questions(run, loaded, sorted_out, reviews)
        told = step.deliver_questions(run, after=asked)
        return step.report(run, applied, loaded, sorted_out, asked, [heard, told])
