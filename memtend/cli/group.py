"""A group of commands that ends on our errors with a message and their exit code."""

import sys
from typing import Any

import click

from memtend.cli.output import complain
from memtend.errors import MemtendError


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
