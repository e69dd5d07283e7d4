"""Claims that a command can be run: a task, a script, or the project's own program with its subcommands and flags."""

from memtend.checks.command.checker import CommandChecker

__all__ = ["CommandChecker"]
