"""`memtend check`: finds stale memories, and prints them or repairs them."""

import sys
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from memtend.cli.options import all_projects_option, check_options, output_format
from memtend.cli.output import echo, echo_json, echo_patch, report_problems, styled
from memtend.cli.views import show_change, show_findings, show_write
from memtend.errors import MemtendError, UsageError
from memtend.text import count, plain

if TYPE_CHECKING:
    from memtend.checks.report import CheckReport
    from memtend.garden.check import NamedStores
    from memtend.stores.targets import Target

# Each option, and those that it makes no sense with.
_EXCLUDES = {
    "-": ("another PATH", "--all-projects", "--store", "--since", "--diff", "--fix", "--baseline", "--write-baseline"),
    "--write-baseline": ("--all-projects", "--no-baseline", "--since", "--diff", "--fix"),
    "--diff": ("--fix", "--format sarif", "--format github", "--format markdown"),
    "--since": ("--store",),
}


@click.command("check")
@check_options
@all_projects_option
@click.option("--store", "stores", metavar="NAME", multiple=True, help="One of the stores in your memtend.toml.")
@click.option("--since", metavar="REF", help="Show only what was not stale at the merge base with REF.")
@click.option("--diff", is_flag=True, help="Print the repairs that git proves, as a patch.")
@click.option("--fix", is_flag=True, help="Make those repairs. `memtend undo` reverses one.")
@click.option("--all", "everything", is_flag=True, help="Show every doubtful and unverified claim too.")
@click.option("--baseline", metavar="FILE", help="Hide the findings that are recorded in this file.")
@click.option("--no-baseline", is_flag=True, help="Show what the baseline hides.")
@click.option("--write-baseline", is_flag=True, help="Record today's stale claims, so that only new ones fail.")
@click.option("--hook", is_flag=True, help="Skip notes outside the repository, and pass an incomplete check.")
@output_format("sarif", "github", "markdown")
def check_command(**options: Any) -> None:
    """Find stale memories. Changes none of them, unless you give --fix.

    PATH is a repository, a folder of notes or a file; the default is the current folder. `-` is the text on standard
    input.

    \b
    memtend check
    memtend check --all-projects
    memtend check --since origin/main --fix
    memtend check ~/notes --repo ~/code/shop --host-suffix corp.example
    echo 'Queries are in `src/db.py`.' | memtend check -
    """
    own = {field.name: options.pop(field.name) for field in fields(_Check) if field.name in options}
    check = _Check(**own, flags=options)
    try:
        check.refuse_clashes()
        report = _diff(check) if check.diff else _fix(check) if check.fix else _show(check, check.run())
    except MemtendError as error:
        _print_failure(check.output, error)
        raise
    if check.output != "github":  # GitHub takes commands from standard error too, so there they are escaped annotations
        report_problems(report.problems, report.notices)
    sys.exit(0 if check.hook and report.exit_code == 3 else report.exit_code)


@dataclass
class _Check:
    """The check that the command line asks for."""

    paths: tuple[str, ...]
    repo: str | None
    all_projects: bool
    stores: tuple[str, ...]
    since: str | None
    diff: bool
    fix: bool
    everything: bool
    baseline: str | None
    no_baseline: bool
    write_baseline: bool
    hook: bool
    output: str
    flags: dict[str, Any]  # the options that are settings too

    def refuse_clashes(self) -> None:
        given = {
            "-": "-" in self.paths,
            "another PATH": len(self.paths) > 1,
            "--all-projects": self.all_projects,
            "--store": self.stores,
            "--since": self.since is not None,
            "--diff": self.diff,
            "--fix": self.fix,
            "--baseline": self.baseline,
            "--no-baseline": self.no_baseline,
            "--write-baseline": self.write_baseline,
            f"--format {self.output}": True,
        }
        for option, others in _EXCLUDES.items():
            for other in others:
                if given[option] and given.get(other):
                    raise UsageError(f"give only one of {other} and {option}")

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The flags that override settings. A flag's path starts at the current folder, and a setting's at the root."""
        if not self.baseline:
            return self.flags
        path = self.baseline if self.baseline.startswith("~") else str(Path(self.baseline).absolute())
        return self.flags | {"baseline": path}

    @cached_property
    def named_stores(self) -> "NamedStores | None":
        if not self.stores:
            return None
        from memtend.garden.check import NamedStores

        return NamedStores(self.stores, self.settings)

    @cached_property
    def targets(self) -> list["Target"]:
        """Where the Markdown files are."""
        from memtend.stores.targets import resolve_all_projects, resolve_targets

        paths = [path for path in self.paths if path != "-"]
        targets = []
        if paths or self.repo or not (self.stores or self.all_projects):
            targets += resolve_targets(paths, self.repo, self.settings)
        if self.all_projects:
            targets += resolve_all_projects(self.settings)
        if self.named_stores:
            targets += self.named_stores.targets
        return targets

    def run(self) -> "CheckReport":
        from memtend.checks.report import check

        stale_only = not self.everything
        if "-" in self.paths:
            from memtend.checks.text import check_text
            from memtend.files import read_standard_input

            target = self.targets[0]
            return check_text(read_standard_input(), target, stale_only=stale_only)
        report = check(
            self.targets,
            stale_only=stale_only,
            inside_only=self.hook,
            use_baseline=not self.no_baseline,
            write_baseline=self.write_baseline,
        )
        if self.named_stores:
            report += self.named_stores.check_records(stale_only=stale_only)
        if self.since is not None:
            from memtend.checks.since import new_since

            report = new_since(self.since, report, self.targets, stale_only=stale_only)
        return report


def _diff(check: _Check) -> "CheckReport":
    from memtend.garden.fix import repair_patch

    report = check.run()
    patch = repair_patch(report, check.targets)
    report = replace(report, problems=report.problems + patch.problems, notices=report.notices + patch.notices)
    if check.output == "json":
        echo_json(report.to_json() | {"patch": patch.text})
    else:
        echo_patch(patch.text)
        click.echo(plain(f"{report.summary()} The patch makes {count(patch.repairs, 'repair')}."), err=True)
    return report


def _fix(check: _Check) -> "CheckReport":
    """Make the repairs, and report what is stale after them."""
    from memtend.garden.fix import fix

    report = check.run()
    fixed = fix(report, check.targets, check.settings)
    if fixed.writes:
        report = check.run()
    problems = list(dict.fromkeys(report.problems + fixed.problems))
    report = replace(report, problems=problems, notices=report.notices + fixed.notices)
    if check.output == "json":
        echo_json(report.to_json() | {"writes": [entry.to_json() for entry in fixed.writes]})
        return report
    made = f"{count(len(fixed.writes), 'write')} made.{' `memtend undo ID` reverses a write.' if fixed.writes else ''}"
    if check.output != "text":
        return _show(check, replace(report, notices=[made, *report.notices]))
    for entry in sorted(fixed.writes, key=lambda entry: (entry.memory.source, entry.memory.line)):
        show_write(entry)
        show_change(entry.before or "", entry.after or "")
    echo(f"{made}\n")
    return _show(check, report)


def _show(check: _Check, report: "CheckReport") -> "CheckReport":
    """Print the report in the chosen format, and return it."""
    if check.output == "text":
        show_findings(report.findings)
        if report.findings:
            echo()
        echo(styled(report.summary(), bold=True))
        if any(finding.is_evident for _, finding in report.findings) and "-" not in check.paths:
            echo(_hint(report, may_fix=not check.fix))
    elif check.output == "json":
        echo_json(report.to_json())
    else:
        from memtend.checks.formats import annotations, to_sarif
        from memtend.checks.summary import to_markdown

        if check.output == "sarif":
            echo_json(to_sarif(report))
        elif check.output == "markdown":
            echo(to_markdown(report))
        else:
            echo("\n".join([*annotations(report), plain(report.summary())]))
    return report


def _hint(report: "CheckReport", *, may_fix: bool) -> str:
    ask = "`memtend garden`, then `memtend review`"
    if not (may_fix and report.repairable):
        return f"To mend them: {ask}."
    repairs = f"To mend them: add `--fix`, which makes {count(report.repairable, 'repair')}"
    evident = sum(finding.is_evident for _, finding in report.findings)
    return f"{repairs}." if report.repairable == evident else f"{repairs}. For the rest: {ask}."


def _print_failure(output: str, error: MemtendError) -> None:
    """Tell of an error where a reader of this format would look for it."""
    from memtend.checks.formats import annotation
    from memtend.checks.summary import failure_to_markdown

    if output == "markdown":
        echo(failure_to_markdown(str(error)))
    elif output == "github":
        echo(annotation("error", str(error), title="memtend"))
        sys.exit(error.exit_code)
