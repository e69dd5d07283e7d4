"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def output_format(*choices: str) -> Callable[[Command], Command]:
    choice = click.Choice(["text", "json", *choices])
    return click.option("--format", "output", type=choice, default="text", help="What to write to standard output.")


def what_to_check(command: Command) -> Command:
    for decorate in (
        click.option("--nameserver", metavar="HOST:PORT", help="The resolver to ask, in place of the system's."),
        click.option(
            "--host-suffix", "host_suffixes", metavar="SUFFIX", multiple=True, help="Look up cited hosts under it."
        ),
        click.option("--repo", metavar="DIR", help="The repository that memories kept outside it speak of."),
        click.argument("paths", metavar="[PATH]...", nargs=-1),
    ):
        command = decorate(command)
    return command
