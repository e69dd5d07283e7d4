"""The command line. Each command imports what it needs as it runs, so that the quick ones stay quick."""

import sys
from typing import Any

import click

from memtend import __version__
from memtend.cli.check import check
from memtend.cli.demo import demo
from memtend.cli.garden import garden
from memtend.cli.init import init
from memtend.cli.output import complain
from memtend.cli.review import review
from memtend.cli.writes import apply, history, undo
from memtend.errors import MemtendError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except MemtendError as error:
            complain("error", str(error))
            sys.exit(error.exit_code)
        except (KeyboardInterrupt, click.Abort):
            complain("error", "interrupted")
            sys.exit(130)


@click.group(
    cls=_Commands,
    commands=[check, garden, review, apply, history, undo, init, demo],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="memtend")
def main() -> None:
    """Keep an AI agent's memory honest.

    \b
    memtend check     what is stale in this repository's memories?
    memtend garden    turn the findings into questions
    memtend review    answer them; nothing is written until you do

    Exit codes: 0 done, 1 something is stale, 2 bad usage or input, 3 incomplete.
    """
