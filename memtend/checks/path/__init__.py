"""Claims that a file or folder exists."""

from memtend.checks.path.checker import PathChecker

__all__ = ["PathChecker"]
