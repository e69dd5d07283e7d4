"""memtend as a library. This is the whole public interface, with the flows themselves."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memtend.errors import MemtendError, UsageError
from memtend.models import Record
from memtend.scoring import Score, score
from memtend.stores.base import RecordStore

if TYPE_CHECKING:
    from memtend.audit.results import Results

__all__ = ["MemtendError", "Record", "RecordStore", "Score", "UsageError", "audit", "load_results", "score"]


def audit(matrix: str | Path | Mapping[str, Any], out: str | Path | None = None) -> "Results":
    """Run an audit from a matrix file, or from the same keys in a mapping.

    The result has the DataFrames `summary`, `trials` and `items`, and a list of `problems`.
    """
    from memtend.audit.plan import make_plan
    from memtend.audit.runs import start_run
    from memtend.flows.launch import run_audit

    file, keys = (None, matrix) if isinstance(matrix, Mapping) else (Path(matrix), {})
    plan = make_plan(file, keys, Path(out) if out else None)
    start_run(plan)
    return run_audit(plan.id)


def load_results(run: str | Path) -> "Results":
    """The results of an earlier audit, given its folder or its id."""
    from memtend.audit.results import Results
    from memtend.audit.runs import find_run

    return Results.load(find_run(str(run)))
