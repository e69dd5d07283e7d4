"""Claims that something has a value: a version, a constant, a port, a file's length, an environment variable."""

from memtend.checks.value.checker import ValueChecker

__all__ = ["ValueChecker"]
