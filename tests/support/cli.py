"""Runs memtend's commands as a user types them."""

import json
import os
import subprocess
import sys

import click
from click.testing import CliRunner

from memtend.cli import main


class Memtend:
    def __init__(self, start_prefect):
        self._start_prefect = start_prefect

    def __call__(self, *arguments, expect=0, keys=None):
        if arguments[0] in ("garden", "audit"):
            self._start_prefect()
        result = CliRunner().invoke(main, [str(word) for word in arguments], input=keys, catch_exceptions=False)
        assert expect is None or result.exit_code == expect, result.output
        return result

    def json(self, *arguments, expect=0):
        return json.loads(self(*arguments, "--format", "json", expect=expect).stdout)

    def findings(self, *arguments, status="stale", kind=None):
        everything = () if status == "stale" else ("--all",)
        found = self.json("check", *everything, *arguments, expect=None)["findings"]
        return [finding for finding in found if finding["status"] == status and kind in (None, finding["kind"])]

    def claims(self, *arguments, **filters):
        return [finding["claim"] for finding in self.findings(*arguments, **filters)]

    def garden(self, *arguments, expect=0):
        return self.json("garden", *arguments, expect=expect)

    def questions(self):
        return self.json("review", "list")["proposals"]

    def answer(self, *decision, about=""):
        """Answers the one open question whose memory has these words."""
        (question,) = (question for question in self.questions() if about in question["text"])
        self("review", "answer", question["id"], *decision)
        return question["id"]


def run_apart(*arguments, python=("-m", "memtend"), **variables):
    """In a process of its own, with no Prefect server to lean on."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    command = [sys.executable, *python, *map(str, arguments)]
    return subprocess.run(command, env=environment | variables, capture_output=True, text=True, check=False)


def unparsed(program, words):
    """Parse a command line without running it, and return the words that are left over."""
    # Click keeps the first help option that it builds, so a subcommand needs the program's settings for its `-h`.
    context = click.Context(program, **program.context_settings)
    command, words = program, list(words)
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        command = command.commands[words.pop(0)]
    return command.make_context(command.name, words, parent=context).args


def commands(words="memtend", command=main):
    """Every command, with the words that call it."""
    below = getattr(command, "commands", {})
    return [(words, command), *(each for name in below for each in commands(f"{words} {name}", below[name]))]
