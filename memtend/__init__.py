"""memtend keeps AI agents' memory honest."""

__version__ = "0.2.0"
