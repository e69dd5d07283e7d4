"""Writes to the terminal. Whatever comes from a memory, a repository or a model stays plain text."""

import json
import os
import sys
from collections.abc import Iterable
from typing import Any

import click

from memtend.text import plain


def styled(text: object, **style: Any) -> str:
    """Return the text made plain, in one of click's styles unless NO_COLOR is set."""
    return plain(text) if os.environ.get("NO_COLOR") else click.style(plain(text), **style)


def one_line(text: str) -> str:
    """Spell out line breaks. One in a file's name would let it write a line of its own."""
    return text.replace("\n", "\\n")


def echo(line: str = "") -> None:
    """Print a line to standard output. It must be made of `plain` and `styled` parts."""
    click.echo(line)


def echo_json(document: object) -> None:
    """Print one JSON document to standard output."""
    click.echo(json.dumps(document, indent=2))


def echo_patch(patch: str) -> None:
    """Print a patch. A pipe or a file is given its exact bytes, and a terminal only plain text."""
    if sys.stdout.isatty():
        for line in patch.replace("\r\n", "\n").split("\n")[:-1]:
            echo(styled(line, fg={"+": "green", "-": "red"}.get(line[:1])))
    else:
        click.echo(patch.encode(), nl=False)


def complain(level: str, message: str) -> None:
    """Print a message to standard error, after its level, such as `error` or `note`."""
    colour = {"error": "red", "problem": "yellow", "warning": "yellow"}.get(level)
    click.echo(f"{styled(f'{level}:', fg=colour, bold=True)} {plain(message)}", err=True)


def announce_prefect() -> None:
    """Tell a person at a terminal why they are about to wait, if a Prefect server has to be started."""
    from memtend.home import Home
    from memtend.running import served_api

    if sys.stderr.isatty() and not (os.environ.get("PREFECT_API_URL") or served_api(Home.open())):
        click.echo("Starting Prefect, which takes some seconds; with `memtend serve` running, it need not.", err=True)


def report_problems(problems: Iterable[str], notices: Iterable[str] = ()) -> None:
    """Print the notices and then the problems to standard error, each on one line."""
    for notice in notices:
        complain("note", one_line(notice))
    for problem in problems:
        complain("problem", one_line(problem))
