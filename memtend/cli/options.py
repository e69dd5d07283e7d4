"""What several commands share: their options, and ending on our errors with a message and an exit code."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from memtend.cli.output import complain
from memtend.errors import MemtendError
from memtend.text import plain

# WAS: Options that several commands share.


Command = TypeVar("Command", bound=Callable[..., Any])

PORT = click.IntRange(0, 65535)


class ManyValues(click.Command):
    """For a command with no arguments: `--model a b` means `--model a --model b`."""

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
    choice = click.Choice(["text", "json", *choices])
    return click.option("--format", "output", type=choice, default="text", help="What to write to standard output.")


def what_to_check(command: Command) -> Command:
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


def on_dask(command: Command) -> Command:
    return click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, whose workers call the models.")(
        command
    )


def how_to_garden(command: Command) -> Command:
    for decorate in (
        on_dask,
        click.option("--model", metavar="NAME", help="The model to ask there."),
        click.option("--base", metavar="URL", help="An OpenAI-compatible server, to review doubtful memories."),
        click.option(
            "--store", "stores", metavar="NAME", multiple=True, help="One of the stores in your memtend.toml."
        ),
        what_to_check,
    ):
        command = decorate(command)
    return command


def proposal_id(*states: str) -> Callable[[Command], Command]:
    """An argument that a shell completes with the ids of the proposals in those states."""

    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
        from memtend.garden.ledger import Ledger
        from memtend.garden.models import State
        from memtend.home import Home

        with suppress(MemtendError), Ledger.open(Home.open().ledger) as ledger:
            found = (
                p
                for p in ledger.proposals(*map(State, states))
                if p.id.startswith(typed) and (p.decision or not p.suspended)
            )
            return [CompletionItem(p.id, help=" ".join(plain(p.memory.place).split())) for p in found]
        return []

    return click.argument("proposal_id", metavar="ID", shell_complete=complete)


# WAS: A group of commands that ends on our errors with a message and their exit code.


class Commands(click.Group):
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
