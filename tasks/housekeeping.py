"""Prunes cached results and run history by age. The ledger and audits' results are never pruned here."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from prefect import get_client
from prefect.client.schemas import filters
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound, PrefectHTTPStatusError
from prefect.settings import get_current_settings

from memtend import __version__
from memtend.settings import Settings
from memtend.tasks.steps import step
from memtend.text import DAY

_OURS = "memtend "
VERSION = f"{_OURS}{__version__}"  # of our flows, which tells their runs from namesakes on a shared server
_CACHED_TASKS = ("extract-claims-", "read-history-", "review-memory-", "probe-")
_ANY_DIGEST = "[0-9a-f]" * 32
_RUNS_AT_ONCE = 200


@step("prune", "prune old history")
def prune(settings: Settings) -> None:
    """Delete our cached results and flow runs that are older than `keep_days`."""
    limit = max(0, time.time() - settings.keep_days * DAY)  # no date is early enough for 999999 days
    _prune_cache(get_current_settings().results.local_storage_path, limit)
    with suppress(PrefectHTTPStatusError):  # a server of the user's may not let us delete
        _prune_runs(datetime.fromtimestamp(limit, UTC))


def _prune_cache(folder: Path, limit: float) -> None:
    for prefix in _CACHED_TASKS:
        for file in folder.glob(prefix + _ANY_DIGEST):
            with suppress(OSError):
                if file.stat().st_mtime < limit:
                    file.unlink()


def _prune_runs(limit: datetime) -> None:
    with get_client(sync_client=True) as client:
        runs = client.read_flow_runs(
            flow_filter=filters.FlowFilter(name=filters.FlowFilterName(any_=["garden", "audit", "calibrate"])),
            flow_run_filter=filters.FlowRunFilter(start_time=filters.FlowRunFilterStartTime(before_=limit)),
            sort=FlowRunSort.START_TIME_DESC,
            limit=_RUNS_AT_ONCE,
        )
        for run in runs:
            if not (run.flow_version or "").startswith(_OURS):
                continue
            made = filters.ArtifactFilter(flow_run_id=filters.ArtifactFilterFlowRunId(any_=[run.id]))
            with suppress(ObjectNotFound):
                for artifact in client.read_artifacts(artifact_filter=made):  # they would outlive their run
                    client.delete_artifact(artifact.id)
                client.delete_flow_run(run.id)
