"""Scratch scopes in real stores, through which an audit passes a model's note."""

from memtend.audit.scratch.base import Scratch
from memtend.audit.scratch.registry import Scratches

__all__ = ["Scratch", "Scratches"]
