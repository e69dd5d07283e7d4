"""`memtend apply`, `history` and `undo`: the commands that make, list and reverse writes."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from memtend.cli.options import output_format, proposal_id
from memtend.cli.output import echo, echo_json, echo_patch, report_problems
from memtend.cli.views import show_write
from memtend.text import count, plain

if TYPE_CHECKING:
    from memtend.garden.models import Proposal


@click.command()
@click.option("--patch", is_flag=True, help="Write nothing, and print a patch that `git apply` takes.")
@output_format()
def apply(patch: bool, output: str) -> None:
    """Carry out the decisions that you have recorded.

    \b
    memtend apply
    memtend apply --format json
    memtend apply --patch > notes.patch
    """
    follow_move()
    if patch:
        _print_patch(output)
    else:
        carry_out(output, lambda _: True)


@click.command()
@output_format()
def history(output: str) -> None:
    """List every write, with the text before and after.

    \b
    memtend history
    """
    from memtend.garden.undo import list_writes
    from memtend.home import Home

    follow_move()
    entries = list_writes(Home.open())
    if output == "json":
        echo_json({"writes": [entry.to_json() for entry in entries]})
        return
    for entry in entries:
        show_write(entry, in_full=True)
    if not entries:
        echo("Nothing has been written.")


@click.command("undo")
@proposal_id("written")
@click.option("--group", is_flag=True, help="Reverse every write that had the same cause.")
def undo_command(proposal_id: str, group: bool) -> None:
    """Reverse the write made for a proposal, and keep the memory.

    \b
    memtend undo 7f3a9c
    memtend undo 7f3a9c --group
    """
    from memtend.garden.undo import undo, undo_group
    from memtend.home import Home

    follow_move()
    home = Home.open()
    if group:
        entries, problems = undo_group(home, proposal_id)
    else:
        entries, problems = [undo(home, proposal_id)], []
    for entry in entries:
        show_write(entry, in_full=True)
    if entries:
        echo("An undo counts as keep. `memtend review reopen ID` has the memory asked about again.")
    report_problems(problems)
    sys.exit(3 if problems else 0)


def follow_move() -> None:
    """If the current repository has been moved, carry its questions and history over, and say so."""
    from memtend.garden.moves import follow_move_here
    from memtend.home import Home

    report_problems((), follow_move_here(Home.open()))


def carry_out(output: str, only: Callable[["Proposal"], bool]) -> None:
    """Carry out the decisions that `only` accepts, print what came of it, and exit."""
    from memtend.garden.apply import apply_now
    from memtend.home import Home

    applied = apply_now(Home.open(), only)
    if output == "json":
        writes = [entry.to_json() for entry in applied.writes]
        counts = {"applied": len(writes), "kept": len(applied.kept), "patched": len(applied.patched)}
        echo_json(counts | {"problems": applied.problems, "notices": applied.notices, "writes": writes})
    else:
        for entry in applied.writes:
            show_write(entry)
        reversal = " `memtend undo ID` reverses a write." if applied.writes else ""
        patched = f", {len(applied.patched)} already carried out by a patch" if applied.patched else ""
        echo(f"{count(len(applied.writes), 'write')} made, {len(applied.kept)} kept{patched}.{reversal}")
    report_problems(applied.problems, applied.notices)
    sys.exit(3 if applied.problems else 0)


def _print_patch(output: str) -> None:
    from memtend.garden.patch import make_patch
    from memtend.home import Home

    patch = make_patch(Home.open())
    if output == "json":
        root, ids = str(patch.root) if patch.root else None, [proposal.id for proposal in patch.proposals]
        echo_json({"patch": patch.text, "root": root, "ids": ids, "problems": patch.problems, "notices": patch.notices})
    else:
        echo_patch(patch.text)
        use = f" Run `git apply` on it in {plain(patch.root)}, on any branch." if patch.text else ""
        click.echo(f"The patch carries out {count(len(patch.proposals), 'decision')}.{use}", err=True)
    report_problems(patch.problems, patch.notices)
    sys.exit(3 if patch.problems else 0)
