"""`memtend serve`: runs the schedules, the review page and Prefect until it is stopped."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from memtend.cli.garden import garden_parameters
from memtend.cli.options import PORT, all_projects_option, garden_options
from memtend.cli.output import complain, echo
from memtend.errors import UsageError


@click.command()
@garden_options
@all_projects_option
@click.option("--cron", metavar="EXPR", default="0 3 * * *", show_default=True, help="When to garden.")
@click.option("--timezone", metavar="NAME", help="For the schedules.  [default: this machine's]")
@click.option("--matrix", type=click.Path(path_type=Path), metavar="FILE", help="What the audit sweeps.")
@click.option("--audit-cron", metavar="EXPR", help="When to audit.  [default: on demand, from the Prefect UI]")
@click.option("--port", type=PORT, default=4280, show_default=True, help="For the review page; 0 takes any.")
@click.option("--prefect-port", type=PORT, default=4200, show_default=True, help="For Prefect's UI and API.")
def serve(
    cron: str,
    timezone: str | None,
    matrix: Path | None,
    audit_cron: str | None,
    port: int,
    prefect_port: int,
    **given: Any,
) -> None:
    """Garden on a schedule. It serves the review page and the Prefect UI, until stopped.

    The review page's address, with its token, goes to standard output.

    \b
    memtend serve ~/code/shop
    memtend serve --all-projects
    memtend serve --cron "30 6 * * *" --matrix matrix.toml --audit-cron "0 4 * * sun"
    """
    from memtend.deployments.config import ServeConfig, local_timezone
    from memtend.deployments.service import serving
    from memtend.home import Home

    timetable = ServeConfig(
        timezone=timezone or local_timezone(),
        garden={name: value or None for name, value in garden_parameters(**given).items()},
        garden_cron=cron,
        audit=_audit_parameters(matrix, audit_cron, given["scheduler"]),
        audit_cron=audit_cron,
    )
    _stop_on_signals()
    complain("note", "starting Prefect, which takes some seconds")
    with suppress(KeyboardInterrupt), serving(Home.open(), timetable, port, prefect_port) as service:
        complain("note", f'gardening at "{cron}" ({timetable.timezone}). The Prefect UI is at {service.prefect}')
        complain("note", "the review page is at:")
        echo(service.page)
        service.watch()


def _audit_parameters(matrix: Path | None, cron: str | None, scheduler: str | None) -> dict[str, str | None]:
    from memtend.audit.plan import make_plan

    if cron and not matrix:
        raise UsageError("--audit-cron needs --matrix FILE, which says what to audit")
    if matrix:
        matrix = matrix.expanduser()
        make_plan(matrix, {})  # a fault in it is better heard of now than at night
    return {"matrix": str(matrix.resolve()) if matrix else None, "scheduler": scheduler or None}


def _stop_on_signals() -> None:
    signal.signal(signal.SIGINT, _stop)
    signal.signal(signal.SIGTERM, _stop)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, _stop)


def _stop(number: int, frame: object) -> None:
    """Once: a second signal would cut short the stopping of the children."""
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt
