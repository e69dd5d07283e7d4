"""`memtend calibrate`: measures judges, and prints the advice."""

import shlex
import shutil
import sys
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from memtend.cli.options import MultiValueCommand, judge_options, output_format, scheduler_option
from memtend.cli.output import announce_prefect, complain, echo, echo_json, report_problems, styled
from memtend.errors import UsageError
from memtend.text import plain

if TYPE_CHECKING:
    from memtend.audit.calibrate.plan import CalibrationPlan
    from memtend.audit.calibrate.results import Calibration, Table
    from memtend.garden.judge import Judge

_PATH = click.Path(path_type=Path)
_JUDGE_FLAGS = ("base", "models", "matrix", "reply_tokens", "reasoning_effort")


@click.command(cls=MultiValueCommand)
@click.argument("repositories", metavar="[REPO]...", nargs=-1, type=_PATH)
@click.option("--base", metavar="URL", help="An OpenAI-compatible server.")
@click.option("--model", "models", metavar="NAME...", multiple=True, help="The models to try there.")
@judge_options
@click.option("--matrix", type=_PATH, metavar="FILE", help="An audit's matrix, for its servers and models.")
@click.option(
    "--cases", type=click.IntRange(2, 2000), default=60, metavar="N", help="Memories to build.  [default: 60]"
)
@click.option(
    "--corrections",
    type=click.IntRange(0, 1000),
    metavar="N",
    help="Your own past corrections to add, as two cases each.  [default: a quarter of --cases]",
)
@click.option("--seed", type=int, metavar="N", help="Build the same cases from the same history.")
@click.option("--out", type=_PATH, metavar="DIR", help="Also write the tables and report here.")
@click.option("--resume", metavar="RUN", help="Finish an earlier run, repeating no finished call.")
@scheduler_option
@output_format()
def calibrate(resume: str | None, out: Path | None, scheduler: str | None, output: str, **given: Any) -> None:
    """Measure how far a model or a command can be trusted to review memories.

    The memories come from each REPO's git history, so their answers are known. Name any REPO before --model.

    \b
    memtend calibrate --base http://localhost:11434/v1 --model gemma3 qwen3
    memtend calibrate --judge-command "claude -p"
    memtend calibrate ~/code/shop ~/code/api --matrix matrix.toml --cases 100
    """
    from memtend.flows.launch import run_calibration

    plan = (_resumed_plan(resume, given) if resume else _new_plan(given)).with_out(out)
    plan.save(plan.folders[:1])
    to_resume = _resume_command(plan)
    complain("note", f"calibration {plan.id}; if it is cut short, continue with: {to_resume}")
    announce_prefect()
    try:
        results = run_calibration(plan, scheduler)
    except Exception as error:
        if isinstance(error, UsageError) and not resume and len(list(plan.folders[0].iterdir())) == 1:
            shutil.rmtree(plan.folders[0], ignore_errors=True)  # only its plan: it would be listed as unfinished
        raise
    except BaseException:  # Ctrl-C
        complain("error", f"interrupted; continue with: {to_resume}")
        sys.exit(130)
    if output == "json":
        echo_json(results.to_json() | {"folder": str(plan.folders[-1])})
    else:
        _show(results)
    report_problems(results.problems, results.notices)
    if results.problems:
        complain("note", f"to try the failed calls again: {to_resume}")
    sys.exit(3 if results.problems else 0)


def _new_plan(given: dict[str, Any]) -> "CalibrationPlan":
    from memtend.audit.calibrate.plan import make_calibration_plan

    repositories = given["repositories"] or [Path()]
    return make_calibration_plan(repositories, _judges(given), given["cases"], given["seed"], given["corrections"])


def _resumed_plan(run: str, given: dict[str, Any]) -> "CalibrationPlan":
    """The first command may be repeated with --resume added, but not changed."""
    from memtend.audit.calibrate.plan import load_calibration_plan, tips_of
    from memtend.clients.keys import without_keys
    from memtend.settings import load_settings

    plan, context = load_calibration_plan(run), click.get_current_context()
    typed = {
        name for name in (*given, "judge_command") if context.get_parameter_source(name) is not ParameterSource.DEFAULT
    }
    if (command := _command_of(plan)) and command != without_keys(load_settings({}).judge_command or ""):
        raise UsageError(f"memtend runs no command from a saved plan, so name it again: {_resume_command(plan)}")
    is_same = all(given[name] == getattr(plan, name) for name in typed & {"cases", "corrections", "seed"})
    if "repositories" in typed:
        is_same &= tips_of(given["repositories"]).keys() == plan.repositories.keys()
    if typed.intersection(_JUDGE_FLAGS) or ("judge_command" in typed and not command):
        is_same &= _judges(given) == plan.judges
    if not is_same:
        raise UsageError(f"run {plan.id} was planned with other settings; finish it with: {_resume_command(plan)}")
    return plan


def _command_of(plan: "CalibrationPlan") -> str | None:
    from memtend.garden.judge import CommandJudge

    return next((judge.command for judge in plan.judges.values() if isinstance(judge, CommandJudge)), None)


def _resume_command(plan: "CalibrationPlan") -> str:
    command = _command_of(plan)
    return shlex.join(["memtend", "calibrate", "--resume", plan.id, *(["--judge-command", command] if command else [])])


def _judges(given: dict[str, Any]) -> dict[str, "Judge"]:
    from memtend.audit.calibrate.plan import judges_at, judges_in
    from memtend.settings import load_settings

    settings = load_settings({name: given[name] for name in ("base", "reply_tokens", "reasoning_effort")})
    if not given["matrix"]:
        return judges_at(settings, given["models"])
    if given["base"] or given["models"] or click.get_current_context().params["judge_command"]:
        raise UsageError("--base, --model and --judge-command do not go with --matrix, which names its own endpoints")
    return judges_in(given["matrix"], settings)


def _show(results: "Calibration") -> None:
    from memtend.audit.calibrate.results import RULE, confidence_table, kinds_table, remarks

    advice = results.advice
    echo(f"{results.extent}.\n")
    _show_table(confidence_table(results.tables["summary"]))
    if results.mined_cases:
        echo("On your own corrections:\n")
        _show_table(confidence_table(results.tables["mined"]))
    _show_table(kinds_table(results.tables["kinds"]))
    for subject, remark in remarks(results.trials).items():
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
