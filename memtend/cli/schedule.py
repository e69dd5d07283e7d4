"""`memtend schedule`: has systemd or launchd run the garden each night, with no server left running."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from memtend.cli.garden import garden, garden_parameters
from memtend.cli.options import all_projects_option, garden_options
from memtend.cli.output import complain, echo, report_problems, styled
from memtend.text import plain, timestamp


@click.group()
def schedule() -> None:
    """Garden each night, without a server.

    \b
    memtend schedule install --all-projects
    memtend schedule status
    """


@schedule.command()
@garden_options
@all_projects_option
@click.option(
    "--at", type=click.DateTime(["%H:%M"]), metavar="HH:MM", default="03:00", show_default=True, help="The local time."
)
@click.option("--dry-run", is_flag=True, help="Show the files; write and start nothing.")
def install(at: datetime, dry_run: bool, **given: Any) -> None:
    """Set up a systemd user timer, or on macOS a launchd job.

    It takes the paths and options of `memtend garden`. You have one schedule, so running it again replaces that.

    \b
    memtend schedule install ~/code/shop
    memtend schedule install --all-projects --at 06:30 --dry-run
    """
    from memtend.deployments.job import Job
    from memtend.deployments.timers import system_timer
    from memtend.settings import load_settings

    timer = system_timer()
    job = Job.of(_garden_arguments(garden_parameters(**given)), at.time(), load_settings({}))
    if dry_run:
        _show_files(timer.files(job))
        echo("This was a dry run: nothing was written.")
    else:
        earlier = timer.installed()
        timer.install(job)
        for path, text in timer.files(job).items():
            what = "Wrote" if path not in earlier else "Kept" if earlier[path] == text else "Replaced"
            echo(f"{what} {plain(path)}")
        echo(f"The garden runs each day at {job.at:%H:%M}. Answer its questions with `memtend review`.")
        for hint in timer.hints(job):
            echo(plain(hint))
    if job.missing_secrets:
        complain(
            "warning",
            f"the job will not have {', '.join(job.missing_secrets)}. If the garden needs that, put NAME='value' lines "
            f"in {job.secrets_file}, and let only yourself read it (chmod 600).",
        )


@schedule.command()
def status() -> None:
    """Show what is installed, and whether it works.

    It exits with 3 if the job is installed but is not active, or its last run failed.

    \b
    memtend schedule status
    """
    from memtend.deployments.timers import system_timer
    from memtend.garden.status import last_gardens
    from memtend.home import Home

    timer = system_timer()
    files = timer.installed()
    if not files:
        echo("No schedule is installed. `memtend schedule install` sets one up.")
        return
    _show_files(files)
    problems = []
    if timer.is_active():
        echo("The schedule is installed and active.")
    else:
        problems.append("the schedule is installed but not active; run `memtend schedule install` again")
    if failure := timer.last_failure():
        problems.append(f"its last run failed: {failure}")
    for last in last_gardens(Home.open())[:1]:
        echo(f"The last garden, of {plain(last.subject)}, started at {timestamp(last.started_at)}.")
    report_problems(problems)
    sys.exit(3 if problems else 0)


@schedule.command()
def uninstall() -> None:
    """Stop the nightly garden, and remove its files. Your questions and answers stay.

    \b
    memtend schedule uninstall
    """
    from memtend.deployments.timers import system_timer

    removed, problems = system_timer().uninstall()
    for path in removed:
        echo(f"Removed {plain(path)}")
    if not removed:
        echo("No schedule is installed.")
    report_problems(problems)
    sys.exit(3 if problems else 0)


def _garden_arguments(parameters: dict[str, Any]) -> list[str]:
    """Spell the garden's parameters as its command line, so that an option added to it needs no change here."""
    words = ["garden", "--unattended"]
    for option in garden.params:
        value = parameters.get(option.name or "")
        if not value or not isinstance(option, click.Option):
            continue
        if option.is_flag:
            words.append(option.opts[0])
            continue
        for each in value if option.multiple else [value]:
            words += [option.opts[0], str(each)]
    return [*words, *parameters["paths"]]


def _show_files(files: dict[Path, str]) -> None:
    for path, text in files.items():
        echo(styled(path, fg="cyan", bold=True))
        echo(plain(text))
