"""What an audit found: tables, their intervals, comparisons and the report."""

from memtend.audit.results.comparison import compare
from memtend.audit.results.results import Results
from memtend.audit.results.thresholds import missed_thresholds

__all__ = ["Results", "compare", "missed_thresholds"]
