"""Tells Fleetglass how the run went."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from memtend.errors import MemtendError
from memtend.gardener.environment import PREFIX, host_name, variable
from memtend.network import post
from memtend.text.masking import masked
from memtend.text.wording import count

if TYPE_CHECKING:
    from memtend.gardener.report import GardenerReport

_MAX_SUMMARY = 1000


def post_report(report: "GardenerReport") -> list[str]:
    """Gives the problem, if it could not be posted."""
    counts = report.counts
    run = [f"checked {counts['memories']} memories, judged {counts['judged']}"]
    if report.judge_down:
        run.append("the judge is down")
    if report.problems:
        run.append(f"{count(len(report.problems), 'problem')}, first: {report.problems[0]}")
    staleness = (
        f"{counts['open_reviews']} awaiting review, {counts['flagged']} flagged, "
        f"{counts['still_true']} judged current, {counts['unsure']} unsure, {counts['deferred']} deferred"
    )
    pending = counts["open_reviews"] or counts["deferred"]
    return _post(
        _check("run", "warn" if report.judge_down or report.problems else "ok", "; ".join(run)),
        _check("staleness", "warn" if pending else "ok", staleness) | {"data": counts | {"by_scope": report.by_scope}},
    )


def post_failure(message: str) -> list[str]:
    return _post(_check("run", "fail", message))


def _check(name: str, status: str, summary: str) -> dict[str, object]:
    return {
        "source": "memory-gardener",
        "host": host_name(),
        "kind": "memory_gardener",
        "name": name,
        "status": status,
        "summary": masked(summary)[:_MAX_SUMMARY],
        "observed_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }


def _post(*checks: dict[str, object]) -> list[str]:
    if not (base := variable("FLEETGLASS_URL").rstrip("/")):
        return []
    token = variable("FLEETGLASS_TOKEN")
    try:
        post(f"{base}/api/ingest/checks", checks, {"Authorization": f"Bearer {token}"} if token else None)
    except MemtendError as fault:
        return [f"Fleetglass {fault}; check {PREFIX}FLEETGLASS_URL and its token"]
    return []
