"""Reads a memory: which parts are code, and which mentions assert anything about the present."""

from memtend.reading.spans import Link, Reading, Setting, Span
from memtend.reading.stance import Stance, is_portable, is_record, is_stock_variable, stance_at

__all__ = ["Link", "Reading", "Setting", "Span", "Stance", "is_portable", "is_record", "is_stock_variable", "stance_at"]
