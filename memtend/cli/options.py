"""What several commands share: their options, and ending on our errors with a message and an exit code."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any, TypeVar, cast

import click
from click.shell_completion import CompletionItem

from memtend.cli.output import complain
from memtend.errors import MemtendError, UsageError
from memtend.text import plain

Command = TypeVar("Command", bound=Callable[..., Any])

PORT = click.IntRange(0, 65535)

_JUDGE_COMMAND = "MEMTEND_JUDGE_COMMAND"


class ErrorHandlingGroup(click.Group):
    """A group of commands that ends on our errors with a message and their exit code."""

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


class MultiValueCommand(click.Command):
    """A command whose options take several values: `--model a b` means `--model a --model b`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        repeatable = {flag for parameter in self.params if parameter.multiple for flag in parameter.opts}
        spelt_out: list[str] = []
        flag = None
        for word in args:
            if word.startswith("-"):
                flag = word if word in repeatable else None
            elif flag and spelt_out[-1] != flag:
                spelt_out.append(flag)
            spelt_out.append(word)
        return super().parse_args(ctx, spelt_out)


def output_format(*choices: str) -> Callable[[Command], Command]:
    """Add `--format`, which takes `text`, `json` and any of those choices."""
    choice = click.Choice(["text", "json", *choices])
    return click.option("--format", "output", type=choice, default="text", help="What to write to standard output.")


def check_options(command: Command) -> Command:
    """Add the paths and options that say which memories to check, and against what."""
    for decorate in (
        click.option(
            "--exclude", metavar="PATTERN", multiple=True, help="Leave out these memory files too, as in .gitignore."
        ),
        click.option("--nameserver", metavar="HOST:PORT", help="The resolver to ask, in place of the system's."),
        click.option(
            "--host-suffix", "host_suffixes", metavar="SUFFIX", multiple=True, help="Look up cited hosts under it."
        ),
        click.option(
            "--repo",
            metavar="DIR",
            type=click.Path(readable=False),
            help="The repository that memories kept outside it speak of.",
        ),
        click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False)),
    ):
        command = decorate(command)
    return command


def all_projects_option(command: Command) -> Command:
    """Add `--all-projects`."""
    about = "Every repository that your agents have worked in, and your user-level files."
    return click.option("--all-projects", is_flag=True, help=about)(command)


def scheduler_option(command: Command) -> Command:
    """Add `--scheduler`."""
    option = click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, whose workers call the models.")
    return option(command)


def judge_options(command: Command) -> Command:
    """Add `--reply-tokens` and `--reasoning-effort`, which the command is passed, and `--judge-command`.

    That one goes into the environment, where the settings find it. As a flow's parameter it would be stored by
    Prefect, and whoever can reach Prefect's API could give a command of their own.
    """

    @wraps(command)
    def with_judge_command(*arguments: Any, judge_command: str | None, **given: Any) -> Any:
        if judge_command is None:
            return command(*arguments, **given)
        if any(given.get(name) for name in ("base", "model", "models", "reasoning_effort")):
            raise UsageError("--judge-command takes the place of --base, --model and --reasoning-effort")
        with _as_judge_command(judge_command):
            return command(*arguments, **given)

    decorated = cast("Command", with_judge_command)
    for decorate in (
        click.option("--reasoning-effort", metavar="LEVEL", help="How hard the model thinks, such as low or high."),
        click.option("--reply-tokens", type=int, metavar="N", help="The longest reply, reasoning included."),
        click.option("--judge-command", metavar="CMD", help="Ask this command, such as your agent, and not a model."),
    ):
        decorated = decorate(decorated)
    return decorated


def scoring_judge_options(command: Command) -> Command:
    """Add the flags that name a judge of unsure verdicts. The command is passed a matrix's `judge` table, or None."""

    @wraps(command)
    def with_judge(judge_base: str | None, judge_model: str | None, judge_command: str | None, **given: Any) -> Any:
        if judge_command is not None:
            if judge_base or judge_model:
                raise UsageError("--judge-command takes the place of --judge-base and --judge-model")
            with _as_judge_command(judge_command):
                return command(judge={"command": True}, **given)
        if judge_base is None and judge_model is None:
            return command(judge=None, **given)
        if not (judge_base and judge_model):
            raise UsageError("a model as the judge needs both --judge-base URL and --judge-model NAME")
        return command(judge={"base": judge_base, "model": judge_model}, **given)

    decorated = cast("Command", with_judge)
    for decorate in (
        click.option("--judge-command", metavar="CMD", help="Have this command settle them, and not a model."),
        click.option("--judge-model", metavar="NAME", help="The model to ask there."),
        click.option("--judge-base", metavar="URL", help="A server whose model settles the unsure verdicts."),
    ):
        decorated = decorate(decorated)
    return decorated


@contextmanager
def _as_judge_command(command: str) -> Iterator[None]:
    if not command.strip():
        raise UsageError("--judge-command is empty")
    earlier = os.environ.get(_JUDGE_COMMAND)
    os.environ[_JUDGE_COMMAND] = command
    try:
        yield
    finally:
        del os.environ[_JUDGE_COMMAND]
        os.environ.update({} if earlier is None else {_JUDGE_COMMAND: earlier})


def garden_options(command: Command) -> Command:
    """Add all that a garden takes: what to check, the stores, the judge and the scheduler."""
    for decorate in (
        scheduler_option,
        click.option("--review-all", is_flag=True, help="Have the judge see every memory, over several runs."),
        judge_options,
        click.option("--model", metavar="NAME", help="The model to ask there."),
        click.option("--base", metavar="URL", help="An OpenAI-compatible server, to review doubtful memories."),
        click.option(
            "--store", "stores", metavar="NAME", multiple=True, help="One of the stores in your memtend.toml."
        ),
        check_options,
    ):
        command = decorate(command)
    return command


def proposal_id(*states: str) -> Callable[[Command], Command]:
    """Add an argument that a shell completes with the ids of the proposals in those states."""

    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
        from memtend.garden.ledger import Ledger
        from memtend.garden.models import State
        from memtend.home import Home

        with suppress(MemtendError), Ledger.open(Home.open().ledger) as ledger:
            items = []
            for proposal in ledger.proposals(*map(State, states)):
                if proposal.id.startswith(typed) and (proposal.decision or not proposal.suspended):
                    items.append(CompletionItem(proposal.id, help=" ".join(plain(proposal.memory.place).split())))
            return items
        return []

    return click.argument("proposal_id", metavar="ID", shell_complete=complete)
