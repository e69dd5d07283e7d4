"""Stores that keep memories as records, each behind the small `RecordStore` protocol."""

from memtend.stores.records.record import Record, RecordStore

__all__ = ["Record", "RecordStore"]
