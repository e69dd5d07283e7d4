"""memtend apply, history and undo"""

import sys

import click

from memtend.cli.options import output_format, proposal_id
from memtend.cli.output import report_troubles, say, say_json
from memtend.cli.views import show_write
from memtend.text.wording import count


@click.command()
@output_format()
def apply(output: str) -> None:
    """Carry out the decisions that you have recorded.

    \b
    memtend apply
    memtend apply --format json
    """
    from memtend.garden.applying import apply_now
    from memtend.home import Home

    applied = apply_now(Home.open())
    if output == "json":
        writes = [entry.to_json() for entry in applied.writes]
        say_json({"applied": len(writes), "kept": len(applied.kept), "problems": applied.problems, "writes": writes})
    else:
        for entry in applied.writes:
            show_write(entry)
        reversal = " `memtend undo ID` reverses a write." if applied.writes else ""
        say(f"{count(len(applied.writes), 'write')} made, {len(applied.kept)} kept.{reversal}")
    report_troubles(applied.problems)
    sys.exit(3 if applied.problems else 0)


@click.command()
@output_format()
def history(output: str) -> None:
    """List every write, with the text before and after.

    \b
    memtend history
    """
    from memtend.garden.undoing import journal
    from memtend.home import Home

    entries = journal(Home.open())
    if output == "json":
        say_json({"writes": [entry.to_json() for entry in entries]})
        return
    for entry in entries:
        show_write(entry, in_full=True)
    if not entries:
        say("Nothing has been written.")


@click.command()
@proposal_id("written")
def undo(proposal_id: str) -> None:
    """Reverse the write made for a proposal, and keep the memory.

    \b
    memtend undo 7f3a9c
    """
    from memtend.garden import undoing
    from memtend.home import Home

    show_write(undoing.undo(Home.open(), proposal_id), in_full=True)
