"""`memtend calibrate`: measures models as reviewers, and prints the advice."""

import sys
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from memtend.cli.options import MultiValueCommand, output_format, scheduler_option
from memtend.cli.output import announce_prefect, echo, echo_json, report_problems, styled
from memtend.errors import UsageError
from memtend.text import count, plain

if TYPE_CHECKING:
    from memtend.audit.calibrate.results import Calibration, Table
    from memtend.clients.llm import Endpoint

_PATH = click.Path(path_type=Path)


@click.command(cls=MultiValueCommand)
@click.argument("repositories", metavar="[REPO]...", nargs=-1, type=_PATH)
@click.option("--base", metavar="URL", help="An OpenAI-compatible server.")
@click.option("--model", "models", metavar="NAME...", multiple=True, help="The models to try there.")
@click.option("--matrix", type=_PATH, metavar="FILE", help="An audit's matrix, for its servers and models.")
@click.option(
    "--cases", type=click.IntRange(2, 2000), default=60, metavar="N", help="Memories to build.  [default: 60]"
)
@click.option("--seed", type=int, metavar="N", help="Build the same cases from the same history.")
@click.option("--out", type=_PATH, metavar="DIR", help="Also write the tables and report here.")
@scheduler_option
@output_format()
def calibrate(repositories: tuple[Path, ...], scheduler: str | None, output: str, **given: Any) -> None:
    """Measure how far a model can be trusted to review memories.

    The memories are built from each REPO's git history, so their answers are known. Name any REPO before --model.

    \b
    memtend calibrate --base http://localhost:11434/v1 --model gemma3 qwen3
    memtend calibrate ~/code/shop ~/code/api --matrix matrix.toml --cases 100
    """
    from memtend.audit.calibrate.plan import make_calibration_plan
    from memtend.flows.launch import run_calibration

    judges = _judges(given.pop("base"), given.pop("models"), given.pop("matrix"))
    plan = make_calibration_plan(repositories or [Path()], judges, **given)
    announce_prefect()
    results = run_calibration(plan, scheduler)
    if output == "json":
        echo_json(results.to_json() | {"folder": str(plan.folders[-1])})
    else:
        _show(results)
    report_problems(results.problems, results.notices)
    sys.exit(3 if results.problems else 0)


def _judges(base: str | None, models: tuple[str, ...], matrix: Path | None) -> dict[str, "Endpoint"]:
    from memtend.audit.calibrate.plan import judges_at, judges_in
    from memtend.settings import load_settings

    if matrix and (base or models):
        raise UsageError("--base and --model do not go with --matrix, which names its own endpoints")
    return judges_in(matrix) if matrix else judges_at(load_settings({"base": base}), models)


def _show(results: "Calibration") -> None:
    from memtend.audit.calibrate.results import RULE, confidence_table, kinds_table, remarks

    summary, advice = results.tables["summary"], results.advice
    echo(f"{count(results.cases, 'case')}, half of them false, with seed {results.plan.seed}.\n")
    _show_table(confidence_table(summary))
    _show_table(kinds_table(results.tables["kinds"]))
    for subject, remark in remarks(summary).items():
        echo(f"{styled(subject, bold=True)}  {remark}")
    echo(styled(f"\n95% intervals in brackets. {RULE}\n", dim=True))
    echo(styled(advice.message, bold=True))
    if advice.settings:
        echo(f"In memtend.toml:\n\n{plain(advice.settings)}")
    echo(f"\nReport, with every case: {plain(results.plan.folders[-1] / 'report.html')}")


def _show_table(table: "Table") -> None:
    rows = list(chain.from_iterable(table.values()))
    if not rows:
        return
    widths = [max(len(title), *(len(row[title]) for row in rows)) for title in rows[0]]
    echo(styled("  " + "  ".join(map(str.ljust, rows[0], widths)).rstrip(), dim=True))
    for subject, group in table.items():
        echo(styled(subject, bold=True))
        for row in group:
            echo("  " + "  ".join(map(str.ljust, row.values(), widths)).rstrip())
    echo()
