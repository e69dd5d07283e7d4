"""memtend garden"""

import sys
import time
from typing import TYPE_CHECKING, Any

import click

from memtend.causes import proposal_json
from memtend.cli.options import output_format, what_to_check
from memtend.cli.output import announce_prefect, report_troubles, say, say_json, styled
from memtend.cli.views import show_summaries, show_write
from memtend.wording import count

if TYPE_CHECKING:
    from memtend.garden.report import GardenReport


@click.command()
@what_to_check
@click.option("--store", "stores", metavar="NAME", multiple=True, help="One of the stores in your memtend.toml.")
@click.option("--base", metavar="URL", help="An OpenAI-compatible server, to review doubtful memories.")
@click.option("--model", metavar="NAME", help="The model to ask there.")
@click.option("--dry-run", is_flag=True, help="Show what would be asked; apply and record nothing.")
@output_format()
def garden(
    paths: tuple[str, ...], repo: str | None, stores: tuple[str, ...], dry_run: bool, output: str, **flags: Any
) -> None:
    """Apply your decisions, check again, and open questions.

    With no PATH or --store, it takes every store in your memtend.toml, or else the current folder.

    \b
    memtend garden
    memtend garden ~/code/shop --base http://localhost:11434/v1 --model gemma3
    """
    from memtend.flows.launch import run_garden
    from memtend.garden.run import Run

    run = Run.prepare(paths, repo, stores, flags, time.time())  # bad input is refused before Prefect's slow start
    announce_prefect()
    here = [] if stores or run.settings.stores else ["."]
    report = run_garden(list(paths or ([repo] if repo else here)), repo, dry_run=dry_run, stores=list(stores), **flags)
    if output == "json":
        say_json(report.to_json() | {"proposals": [proposal_json(proposal) for proposal in report.proposals]})
    else:
        _show(report)
    report_troubles(report.problems, report.notices)
    sys.exit(report.exit_code)


def _show(report: "GardenReport") -> None:
    if report.writes:
        say("Written since the last report:")
        for entry in report.writes:
            show_write(entry)
        say()
    show_summaries(report.proposals)
    counts = report.counts
    figures = ", ".join(f"{counts[key]} {key}" for key in ("flagged", "judged", "proposed", "waiting", "applied"))
    say(styled(f"{count(counts['memories'], 'memory', 'memories')}: {figures}.", bold=True))
    if report.dry_run:
        say("This was a dry run: nothing was applied or asked.")
    elif counts["open"]:
        say(f"{count(counts['open'], 'question')} open. To answer: `memtend review`.")
