"""Claims that a function, type, constant or module exists."""

from memtend.checks.symbol.checker import SymbolChecker

__all__ = ["SymbolChecker"]
