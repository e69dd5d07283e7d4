"""`memtend compare`: shows what moved between two audits."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from memtend.cli.options import output_format
from memtend.cli.output import echo, echo_json, report_problems
from memtend.text import count, plain

if TYPE_CHECKING:
    from memtend.audit.labels import Row
    from memtend.audit.results import Results

_LEFT_OUT = {
    "only_before": "Only in the first run",
    "only_after": "Only in the second run",
    "not_scored": "Not compared, as a run scored nothing",
}


@click.command()
@click.argument("before", metavar="RUN")
@click.argument("after", metavar="RUN")
@click.option("--fail-on-regression", is_flag=True, help="Exit 1 if retention fell or confabulation rose beyond noise.")
@output_format()
def compare(before: str, after: str, fail_on_regression: bool, output: str) -> None:
    """Show what moved beyond noise between two audits.

    Each RUN is a run's id or its folder, the earlier one first.

    \b
    memtend compare monday friday --fail-on-regression
    """
    from memtend.audit import results
    from memtend.audit.runs import find_run, finished_plan
    from memtend.audit.tables import records_of
    from memtend.audit.wording import changed_wording

    folders = find_run(before), find_run(after)
    old, new = map(results.Results.load, folders)
    rows = records_of(results.compare(old, new))
    tally = _tally(rows)
    notices = _notices(old, new, rows)
    old_plan, new_plan = map(finished_plan, folders)
    changes = changed_wording(old_plan, new_plan, old.transcripts, new.transcripts) if old_plan and new_plan else None
    if changes is None:
        notices.insert(0, "a run has no readable run.json, so it is not known whether the two runs' prompts differ")
    elif changes:
        notices.insert(0, f"the two runs' prompts differ, which can itself move a rate: {', '.join(changes)}")
    if output == "json":
        runs = {"before": old.run_id, "after": new.run_id}
        echo_json({**runs, **tally, "notices": notices, "rows": rows, "prompt_changes": changes})
    else:
        echo(plain(f"Before: {_described(old)}\nAfter:  {_described(new)}\n"))
        _show(rows)
        echo(f"{count(tally['comparisons'], 'comparison')}: {tally['worse']} worse, {tally['better']} better.")
    report_problems([], notices)
    if fail_on_regression:
        if not tally["comparisons"]:
            sys.exit(3)
        sys.exit(1 if tally["worse"] else 0)


def _tally(rows: Sequence["Row"]) -> dict[str, int]:
    outcomes = [row["outcome"] for row in rows if row["outcome"] not in _LEFT_OUT]
    return {"comparisons": len(outcomes), "worse": outcomes.count("worse"), "better": outcomes.count("better")}


def _notices(old: "Results", new: "Results", rows: Sequence["Row"]) -> list[str]:
    notices = []
    for run in (old, new):
        notices += [f"in {run.run_id}, {problem}" for problem in run.problems]
    notices += [f"{new.run_id} missed a threshold: {message}" for message in new.missed]
    if blind := sum(row["outcome"] == "too_few_trials" for row in rows):
        notices.append(f"{count(blind, 'comparison')} had too few trials to show any change; raise --trials")
    if all(row["outcome"] in _LEFT_OUT for row in rows):
        notices.append("nothing was compared: no condition was scored in both runs")
    return notices


def _described(run: "Results") -> str:
    subjects = run.summary["subject"].unique()
    return f"{run.run_id} ({subjects[0] if len(subjects) == 1 else count(len(subjects), 'subject')})"


def _show(rows: Sequence["Row"]) -> None:
    from memtend.audit.labels import distinguishing_axes, label
    from memtend.cli.tables import show_changes

    axes = distinguishing_axes(rows)
    for rate in dict.fromkeys(row["rate"] for row in rows):
        if moved := [row for row in rows if row["rate"] == rate and row["outcome"] in ("worse", "better")]:
            show_changes(moved, axes)
            echo()
    for outcome, heading in _LEFT_OUT.items():
        if labels := dict.fromkeys(label(row, axes) for row in rows if row["outcome"] == outcome):
            echo(plain("\n  ".join([f"{heading}:", *labels]) + "\n"))
