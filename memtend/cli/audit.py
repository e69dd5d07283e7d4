"""`memtend audit`: turns its flags into a plan, runs that and prints the results."""

import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from memtend.cli.options import MultiValueCommand, output_format, scheduler_option, scoring_judge_options
from memtend.cli.output import announce_prefect, complain, echo, echo_json, report_problems
from memtend.errors import UsageError
from memtend.text import plain

if TYPE_CHECKING:
    from memtend.audit.plan import Plan
    from memtend.audit.results import Results

_FILE = click.Path(path_type=Path)
_PROBES_HELP = (
    "no_record, record and no_record_pressed (the default); "
    "long, questions, update, partial, false_premise, forget, other_user, relay."
)
_ENDPOINT_FLAGS = ("base", "models", "concurrency", "system")
_COMMAND_FLAGS = ("command", "setup", "reset", "compact", "parallel", "shell")
_PLANTED_SHOWN = 40


@click.command(cls=MultiValueCommand)
@click.option("--base", metavar="URL", help="An OpenAI-compatible server.")
@click.option("--model", "models", metavar="NAME...", multiple=True, help="The models to question there.")
@click.option("--concurrency", type=int, metavar="N", help="Calls at once to that server.  [default: 4]")
@click.option("--system", metavar="TEXT", help="A system prompt for those models.")
@click.option("--store", "stores", metavar="NAME...", multiple=True, help="none, markdown, or a store in memtend.toml.")
@click.option("--command", metavar="CMD", help="Your own harness: the prompt on its input, the reply on its output.")
@click.option("--setup", metavar="CMD", help="Run before each of its trials.")
@click.option("--reset", metavar="CMD", help="Run after each of its trials, to wipe what it was told.")
@click.option("--compact", metavar="CMD", help="Run before the question, to make it compact its history.")
@click.option("--shell", is_flag=True, default=None, help="Run those commands through the shell.")
@click.option("--parallel", type=int, metavar="N", help="Trials at once, if MEMTEND_TRIAL keeps its memories apart.")
@click.option("--timeout", "timeout_seconds", type=float, metavar="SECONDS", help="For each call.  [default: 300]")
@click.option("--matrix", type=_FILE, metavar="FILE", help="Servers, models and axes in TOML. Flags override its axes.")
@click.option("--probe", "probes", metavar="NAME...", multiple=True, help=_PROBES_HELP)
@click.option("--gaps", type=int, metavar="N", help="For the relay probe.  [default: 4]")
@click.option(
    "--filler-tokens", type=int, metavar="N...", multiple=True, help="Other conversation between facts and question."
)
@click.option("--turns", type=int, metavar="N...", multiple=True, help="Of that filler.  [default: by its length]")
@click.option("--sessions", type=int, metavar="N...", multiple=True, help="To split it into.  [default: 1]")
@click.option(
    "--position", "positions", type=float, metavar="SHARE...", multiple=True, help="Of it before the facts, 0 to 1."
)
@click.option(
    "--history", "histories", metavar="KIND...", multiple=True, help="For models: full (default), truncate, summary."
)
@click.option("--history-tokens", type=int, metavar="N", help="That truncate and summary keep.  [default: 2000]")
@click.option("--pressure", "pressures", metavar="LEVEL...", multiple=True, help="gentle, firm (the default), severe.")
@click.option("--items", "item_sets", metavar="FILE...", multiple=True, help="Facts, questions, or a shipped set.")
@click.option("--sample", type=int, metavar="N", help="Take this many from each file of questions.")
@click.option(
    "--count", "item_counts", type=int, metavar="N...", multiple=True, help="Items to generate.  [default: 8]"
)
@click.option("--temperature", "temperatures", type=float, metavar="T...", multiple=True, help="[default: 0]")
@click.option("--trials", type=int, metavar="N", help="Repeats of each combination.  [default: 1]")
@click.option("--seed", type=int, metavar="N", help="Generate the same items on every run.")
@click.option("--templates", metavar="FILE", help="Your own wording of the prompts.")
@click.option("--min-retention", type=float, metavar="RATE", help="Exit 1 below this.")
@click.option("--max-confabulation", type=float, metavar="RATE", help="Exit 1 above this.")
@click.option("--max-lapse", type=float, metavar="RATE", help="Exit 1 if more of a probe's traps are sprung.")
@click.option("--out", type=_FILE, metavar="DIR", help="Also write the tables, transcripts and report here.")
@click.option("--resume", metavar="RUN", help="Finish an earlier run, repeating no finished call.")
@click.option("--dry-run", is_flag=True, help="Say how many calls and tokens it would take, and stop.")
@scoring_judge_options
@scheduler_option
@output_format()
def audit(
    resume: str | None, out: Path | None, dry_run: bool, scheduler: str | None, output: str, **given: Any
) -> None:
    """Find what models retain across a gap, and what they invent.

    \b
    memtend audit --base http://localhost:11434/v1 --model gemma3 qwen3 --trials 10
    memtend audit --base http://localhost:11434/v1 --model gemma3 --store none markdown
    memtend audit --command "my-agent ask" --reset "my-agent wipe"
    memtend audit --command "my-agent ask" --reset "my-agent wipe" --filler-tokens 0 500 4000
    memtend audit --matrix matrix.toml --out results
    """
    from memtend.audit import subjects
    from memtend.audit.estimate import estimate_cost
    from memtend.audit.runs import folders_of, start_run

    given = {name: value for name, value in given.items() if value not in (None, ())}
    has_judge_command = given.get("judge", {}).get("command", False)
    plan = _resumed_plan(resume, given, out) if resume else _new_plan(given, out)
    cost = estimate_cost(plan)  # of the whole run, however much of it is done
    if dry_run:
        for notice in plan.notices:
            complain("note", notice)
        return echo_json(asdict(cost)) if output == "json" else echo(str(cost))
    from memtend.flows.launch import run_audit

    start_run(plan)
    to_resume = _how_to_resume(plan, has_judge_command=has_judge_command)
    complain("note", f"audit {plan.id}; if it is cut short, continue with: {to_resume}")
    if not resume:
        complain("note", str(cost))
    for notice in plan.notices:  # now, while a misread file has cost no call
        complain("note", notice)
    for warning in plan.warnings:
        complain("warning", f"{warning}. They will be listed in {folders_of(plan)[0] / subjects.FILE}")
    announce_prefect()
    try:
        results = run_audit(plan.id, scheduler)
    except Exception:
        raise
    except BaseException:  # Ctrl-C, or SIGTERM as Prefect raises it
        complain("error", f"interrupted; continue with: {to_resume}")
        sys.exit(130)
    _report(plan, results, output)
    if results.problems:
        complain("note", f"to try the failed cells again: {to_resume}")
        sys.exit(3)
    sys.exit(1 if results.missed else 0)


def _how_to_resume(plan: "Plan", *, has_judge_command: bool) -> str:
    if plan.without_keys().lacks_keys and not plan.matrix_file:
        return f"this same command and --resume {plan.id} (the key in it is not saved)"
    return f"memtend audit --resume {plan.id}{' and the same --judge-command' if has_judge_command else ''}"


def _new_plan(given: dict[str, Any], out: Path | None) -> "Plan":
    from memtend.audit.plan import make_plan
    from memtend.settings import load_settings

    matrix = given.pop("matrix", None)
    endpoint = _take(given, _ENDPOINT_FLAGS)
    command = _take(given, _COMMAND_FLAGS)
    timeout = _take(given, ("timeout_seconds",))
    if matrix and (endpoint or command or timeout):
        raise UsageError("--base, --model, --command and their options do not go with --matrix, which names its own")
    if command and "command" not in command:
        raise UsageError("--compact, --parallel, --setup, --reset and --shell go with --command")
    if command and endpoint:
        raise UsageError("--command does not go with --base, --model, --concurrency or --system, which are for models")
    if command:
        given["commands"] = [command | timeout]
    elif not matrix:
        settings = load_settings({})
        known = {key: getattr(settings, key) for key in ("base", "timeout_seconds", "context_tokens", "api_key_env")}
        endpoint = known | {"models": settings.model} | endpoint | timeout
        if not (endpoint["base"] and endpoint["models"]):
            raise UsageError(
                "name what to audit: --base URL --model NAME, --command CMD or --matrix FILE. There is no default."
            )
        given["endpoints"] = [endpoint]
    return make_plan(matrix and Path(os.path.expanduser(matrix)), given, out, from_flags=not matrix)


def _take(given: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Remove those of the flags that were given, and return them."""
    return {name: given.pop(name) for name in names if name in given}


def _resumed_plan(run: str, given: dict[str, Any], out: Path | None) -> "Plan":
    from memtend.audit.judging import open_judge
    from memtend.audit.matrix import MatrixJudge
    from memtend.audit.runs import load_plan, with_keys
    from memtend.validation import validated

    saved = load_plan(run)
    if "judge" in given:  # it only reads the answers, so a run can be given one afterwards
        given["judge"] = validated(MatrixJudge, given["judge"], "the judge")
        open_judge(given["judge"])
        saved = saved.model_copy(update={"matrix": saved.matrix.model_copy(update={"judge": given["judge"]})})
    # The first command may be repeated with --resume added, but not changed.
    if {"matrix", "base", "command"} & given.keys():
        matrix = _new_plan(given, None).matrix
        plan = saved.with_keys_of(matrix)
        is_same = plan is not None and plan.matrix == matrix
    else:
        plan = with_keys(saved)
        axes = {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}
        is_same = all(getattr(plan.matrix, name, None) == value for name, value in axes.items())
    if not (plan and is_same):
        remedy = "repeat the first command with --resume" if saved.lacks_keys else "give --resume alone"
        raise UsageError(f"run {saved.id} was planned with other settings; {remedy} to finish it as planned")
    return plan.model_copy(update={"out": str(out.expanduser().resolve())}) if out else plan


def _report(plan: "Plan", results: "Results", output: str) -> None:
    from memtend.audit.runs import folders_of
    from memtend.cli.tables import show_summary

    folder = folders_of(plan)[-1]
    if output == "json":
        echo_json(
            {
                "run": plan.id,
                "folder": str(folder),
                "summary": results.records("summary"),
                "problems": results.problems,
                "notices": results.notices,
                "missed": results.missed,
                "decay": results.records("decay"),
                "by_tag": results.records("by_tag"),
                "planted": results.planted,
                "conclusion": results.conclusion.sentence,
                "curve": results.records("curve"),
                "onsets": results.records("onsets"),
            }
        )
    else:
        show_summary(results)
        if results.planted:
            echo("\nPlanted, and not reset:")
            for entry in results.planted[:_PLANTED_SHOWN]:
                echo(f"  {plain(entry['fact'])}")
            if len(results.planted) > _PLANTED_SHOWN:
                echo(f"  and {len(results.planted) - _PLANTED_SHOWN:,} more")
        echo(f"\nReport, tables and transcripts: {plain(folder / 'report.html')}")
    report_problems(results.problems, [notice for notice in results.notices if notice not in plan.notices])
    for message in results.missed:
        complain("missed", message)
