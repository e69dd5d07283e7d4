"""Memories kept in a Wayminder server."""

from memtend.stores.wayminder.store import WayminderStore

__all__ = ["WayminderStore"]
