"""Claims that the project uses a library or tool."""

from memtend.checks.dependency.checker import DependencyChecker

__all__ = ["DependencyChecker"]
