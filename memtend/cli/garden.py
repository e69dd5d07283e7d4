"""`memtend garden`: runs the garden flow once, and prints its report."""

import sys
import time
from typing import TYPE_CHECKING, Any

import click

from memtend.cli.options import all_projects_option, garden_options, output_format
from memtend.cli.output import announce_prefect, echo, echo_json, report_problems, styled
from memtend.cli.views import show_summaries, show_write

if TYPE_CHECKING:
    from memtend.garden.report import GardenReport


@click.command()
@garden_options
@all_projects_option
@click.option("--dry-run", is_flag=True, help="Show what would be asked; apply and record nothing.")
@click.option("--unattended", is_flag=True, help="For a scheduler: go on past a missing PATH, and print no memory.")
@output_format()
def garden(dry_run: bool, output: str, **given: Any) -> None:
    """Apply your decisions, check again, and open questions.

    With no PATH or --store, it takes every store in your memtend.toml, or else the current folder.

    \b
    memtend garden
    memtend garden --all-projects
    memtend garden ~/code/shop --base http://localhost:11434/v1 --model gemma3
    """
    from memtend.flows.launch import run_garden

    parameters = garden_parameters(**given)
    announce_prefect()
    report = run_garden(**parameters, dry_run=dry_run)
    if output == "json":
        echo_json(report.to_json())
    elif given["unattended"]:  # this goes to a system log, and a memory may hold a secret
        echo(report.summary)
    else:
        _show(report)
    report_problems(report.problems, report.notices)
    sys.exit(report.exit_code)


def garden_parameters(
    paths: tuple[str, ...],
    repo: str | None,
    stores: tuple[str, ...],
    all_projects: bool = False,
    review_all: bool = False,
    unattended: bool = False,
    **flags: Any,
) -> dict[str, Any]:
    """Return the flow's parameters, with absolute paths since it starts in another folder.

    Bad input is refused now, and not after Prefect's slow start.
    """
    from memtend.flows.environment import absolute
    from memtend.garden.run import GardenRun

    run = GardenRun.prepare(
        paths,
        repo,
        stores,
        flags,
        time.time(),
        all_projects=all_projects,
        review_all=review_all,
        is_unattended=unattended,
    )
    if not paths and repo:
        paths = (repo,)
    elif not (paths or stores or all_projects or run.settings.stores):
        paths = (".",)
    places = [absolute(path) for path in paths]
    return {
        "paths": places,
        "repo": repo and absolute(repo),
        "stores": list(stores),
        "all_projects": all_projects,
        "review_all": review_all,
        **flags,
    }


def _show(report: "GardenReport") -> None:

    if report.writes:
        echo("Written since the last report:")
        for entry in report.writes:
            show_write(entry)
        echo()
    show_summaries(report.proposals)
    counts = report.counts
    echo(styled(report.summary, bold=True))
    if report.dry_run:
        echo("This was a dry run: nothing was applied or asked.")
    elif counts["open"]:
        echo("To answer: `memtend review`.")
