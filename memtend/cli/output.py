"""Writes to the terminal. Whatever comes from a memory, a repository or a model stays plain text."""

import json
import os
import re
import sys
from collections.abc import Iterable
from typing import Any

import click

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """The text, with anything that would steer a terminal spelt out."""
    return _CONTROL.sub(lambda match: ascii(match[0]).strip("'"), str(text))


def styled(text: object, **style: Any) -> str:
    return plain(text) if os.environ.get("NO_COLOR") else click.style(plain(text), **style)


def say(line: str = "") -> None:
    """`line` must be made of `plain` and `styled` parts."""
    click.echo(line)


def say_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def complain(level: str, message: str) -> None:
    colour = {"error": "red", "problem": "yellow"}.get(level)
    click.echo(f"{styled(f'{level}:', fg=colour, bold=True)} {plain(message)}", err=True)


def announce_prefect() -> None:
    if sys.stderr.isatty() and not os.environ.get("PREFECT_API_URL"):
        click.echo("Starting Prefect, which takes some seconds...", err=True)


def report_troubles(problems: Iterable[str], notices: Iterable[str] = ()) -> None:
    for notice in notices:
        complain("note", notice)
    for problem in problems:
        complain("problem", problem)
