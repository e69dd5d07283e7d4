"""The command line. Each command imports what it needs as it runs, so that the quick ones stay quick."""

import gc
from collections import UserDict
from pkgutil import resolve_name
from typing import Any

import click

from memtend import __version__
from memtend.cli.options import ErrorHandlingGroup

# Each command's module and function, in the order of use.
_COMMANDS = {
    "check": "check:check_command",
    "agent": "agent:agent",
    "mcp": "mcp:mcp",
    "garden": "garden:garden",
    "review": "review:review",
    "apply": "writes:apply",
    "history": "writes:history",
    "undo": "writes:undo_command",
    "schedule": "schedule:schedule",
    "serve": "serve:serve",
    "audit": "audit:audit",
    "calibrate": "calibrate:calibrate",
    "compare": "compare:compare",
    "score": "score:score",
    "init": "init:init",
    "doctor": "doctor:doctor",
    "demo": "demo:demo",
    "completion": "completion:completion",
}


class _Commands(UserDict[str, Any]):
    """Imports a command when it is asked for. An agent's hook runs after every tool call, and needs only its own."""

    def __getitem__(self, name: str) -> Any:
        return resolve_name(f"{__name__}.{self.data[name]}")


@click.group(
    cls=ErrorHandlingGroup,
    commands=_Commands(_COMMANDS),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="memtend")
def main() -> None:
    """Keep an AI agent's memory honest.

    \b
    memtend check     what is stale in this repository's memories?
    memtend agent     have your coding agent told of it
    memtend garden    turn the findings into questions
    memtend review    answer them; nothing is written until you do
    memtend schedule  garden every night
    memtend serve     do so from a server, with a review page and the Prefect UI
    memtend audit     what does a model retain, and what does it invent?
    memtend doctor    is everything set up?

    Exit codes: 0 done, 1 stale or a threshold missed, 2 bad usage or input, 3 incomplete.
    """
    gc.set_threshold(100_000)  # a command builds many small objects and frees few
