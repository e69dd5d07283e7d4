"""Memories kept by the mem0 library."""

from memtend.stores.mem0.store import Mem0Store

__all__ = ["Mem0Store"]
