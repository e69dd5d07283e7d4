"""The command line. Each command imports what it needs as it runs, so that the quick ones stay quick."""

import gc

import click

from memtend import __version__
from memtend.cli.agent import agent
from memtend.cli.audit import audit
from memtend.cli.calibrate import calibrate
from memtend.cli.check import check_command
from memtend.cli.compare import compare
from memtend.cli.completion import completion
from memtend.cli.demo import demo
from memtend.cli.doctor import doctor
from memtend.cli.garden import garden
from memtend.cli.init import init
from memtend.cli.mcp import mcp
from memtend.cli.options import ErrorHandlingGroup
from memtend.cli.review import review
from memtend.cli.score import score
from memtend.cli.serve import serve
from memtend.cli.writes import apply, history, undo_command


@click.group(
    cls=ErrorHandlingGroup,
    commands=[
        check_command,
        agent,
        mcp,
        garden,
        review,
        apply,
        history,
        undo_command,
        serve,
        audit,
        calibrate,
        compare,
        score,
        init,
        doctor,
        demo,
        completion,
    ],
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
    memtend serve     do so every night, with a review page and the Prefect UI
    memtend audit     what does a model retain, and what does it invent?
    memtend doctor    is everything set up?

    Exit codes: 0 done, 1 stale or a threshold missed, 2 bad usage or input, 3 incomplete.
    """
    gc.set_threshold(100_000)  # a command builds many small objects and frees few
