"""`memtend check`: finds stale memories, and prints them as text, JSON, SARIF or GitHub's annotations."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from memtend.cli.options import check_options, output_format
from memtend.cli.output import echo, echo_json, report_problems, styled
from memtend.cli.views import show_findings
from memtend.errors import MemtendError, UsageError
from memtend.models import Status
from memtend.text import count

if TYPE_CHECKING:
    from memtend.checks.report import CheckReport


@click.command("check")
@check_options
@click.option("--store", "stores", metavar="NAME", multiple=True, help="One of the stores in your memtend.toml.")
@click.option("--all", "everything", is_flag=True, help="Show doubtful and unverified claims too.")
@click.option("--baseline", metavar="FILE", help="Hide the findings that are recorded in this file.")
@click.option("--no-baseline", is_flag=True, help="Show what the baseline hides.")
@click.option("--write-baseline", is_flag=True, help="Record today's stale claims, so that only new ones fail.")
@click.option("--hook", is_flag=True, help="Skip notes outside the repository, and pass an incomplete check.")
@output_format("sarif", "github")
def check_command(output: str, hook: bool, **options: Any) -> None:
    """Find stale memories. Changes none of them.

    PATH is a repository, a folder of notes or a file; the default is the current folder. `-` is the text on standard
    input.

    \b
    memtend check
    echo 'Queries are in `src/db.py`.' | memtend check -
    memtend check ~/notes --repo ~/code/shop --host-suffix corp.example
    """
    try:
        report = _check(inside_only=hook, **options)
    except MemtendError as error:
        if output == "github":
            _fail_with_annotation(error)
        raise
    printers = {"text": _as_text, "json": _as_json, "sarif": _as_sarif, "github": _as_annotations}
    printers[output](report)
    if output != "github":  # GitHub takes commands from standard error too, so there they are escaped annotations
        report_problems(report.problems, report.notices)
    sys.exit(0 if hook and report.exit_code == 3 else report.exit_code)


def _check(
    *,
    paths: tuple[str, ...],
    repo: str | None,
    stores: tuple[str, ...],
    everything: bool,
    inside_only: bool,
    baseline: str | None,
    no_baseline: bool,
    write_baseline: bool,
    **flags: Any,
) -> "CheckReport":
    from memtend.checks.report import check
    from memtend.checks.text import check_text
    from memtend.files import read_standard_input
    from memtend.stores.targets import resolve_targets

    if "-" in paths:
        if len(paths) > 1 or stores or baseline or write_baseline:
            raise UsageError("`-` checks one text, so it takes no other PATH, no --store and no baseline")
        return check_text(read_standard_input(), resolve_targets((), repo, flags)[0], stale_only=not everything)
    if no_baseline and write_baseline:
        raise UsageError("give only one of --no-baseline and --write-baseline")
    if baseline:  # a flag's path starts at the current folder, and a setting's at the repository's root
        flags["baseline"] = baseline if baseline.startswith("~") else str(Path(baseline).absolute())
    targets = resolve_targets(paths, repo, flags) if paths or repo or not stores else []
    of_records = None
    if stores:
        from memtend.garden.check import check_stores

        of_records, stored = check_stores(stores, flags, stale_only=not everything)
        targets += stored
    report = check(
        targets,
        stale_only=not everything,
        inside_only=inside_only,
        use_baseline=not no_baseline,
        write_baseline=write_baseline,
    )
    return report + of_records if of_records else report


def _as_text(report: "CheckReport") -> None:
    show_findings(report.findings)
    if report.findings:
        echo()
    echo(styled(_summary(report), bold=True))
    if report.exit_code == 1:
        echo("To mend them: `memtend garden`, then `memtend review`.")


def _as_json(report: "CheckReport") -> None:
    echo_json(report.to_json())


def _as_sarif(report: "CheckReport") -> None:
    from memtend.checks.formats import to_sarif

    echo_json(to_sarif(report))


def _as_annotations(report: "CheckReport") -> None:
    from memtend.checks.formats import annotations

    for line in annotations(report):
        echo(line)
    echo(_summary(report))


def _fail_with_annotation(error: MemtendError) -> None:
    from memtend.checks.formats import annotation

    echo(annotation("error", str(error), title="memtend"))
    sys.exit(error.exit_code)


def _summary(report: "CheckReport") -> str:
    totals = Counter(finding.status for _, finding in report.findings)
    found = ", ".join(f"{totals[status]} {status}" for status in Status if totals[status])
    nothing = "nothing new" if report.accepted else "nothing stale"
    if report.problems:
        nothing += " in what could be checked"
    outcome = [found or nothing]
    if report.accepted:
        outcome.append(f"{len(report.accepted):,} hidden by the baseline")
    if report.ignored:
        outcome.append(f"{count(report.ignored, 'memory', 'memories')} ignored")
    checked = f"{count(report.claims, 'claim')} in {count(report.memories, 'memory', 'memories')}"
    return f"Checked {checked}: {'; '.join(outcome)}."
