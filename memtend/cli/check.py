"""memtend check"""

import sys
from collections import Counter
from typing import TYPE_CHECKING

import click

from memtend.cli.options import output_format, what_to_check
from memtend.cli.output import report_troubles, say, say_json, styled
from memtend.cli.views import show_finding
from memtend.findings import Status
from memtend.wording import count

if TYPE_CHECKING:
    from memtend.checking import CheckReport


@click.command()
@what_to_check
@click.option("--all", "everything", is_flag=True, help="Show doubtful and unverified claims too.")
@output_format()
def check(
    paths: tuple[str, ...],
    repo: str | None,
    host_suffixes: tuple[str, ...],
    nameserver: str | None,
    everything: bool,
    output: str,
) -> None:
    """Find stale memories. Changes nothing.

    PATH is a repository, a folder of notes or a file; the default is the current folder.

    \b
    memtend check
    memtend check ~/notes --repo ~/code/shop --host-suffix corp.example
    """
    from memtend import checking
    from memtend.targets import resolve_targets

    targets = resolve_targets(paths, repo, {"host_suffixes": host_suffixes, "nameserver": nameserver})
    report = checking.check(targets, stale_only=not everything)
    if output == "json":
        say_json(report.to_json())
    else:
        _show(report)
    report_troubles(report.problems, report.notices)
    sys.exit(report.exit_code)


def _show(report: "CheckReport") -> None:
    for memory, finding in report.findings:
        show_finding(memory, finding)
    totals = Counter(finding.status for _, finding in report.findings)
    found = ", ".join(f"{totals[status]} {status}" for status in Status if totals[status])
    outcome = found or ("nothing stale in what could be checked" if report.problems else "nothing stale")
    if report.findings:
        say()
    checked = f"{count(report.claims, 'claim')} in {count(report.memories, 'memory', 'memories')}"
    say(styled(f"Checked {checked}: {outcome}.", bold=True))
    if totals[Status.STALE]:
        say("To mend them: `memtend garden`, then `memtend review`.")
