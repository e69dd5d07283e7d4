"""memtend keeps AI agents' memory honest."""

__version__ = "0.1.0"
