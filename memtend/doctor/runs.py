"""Whether the runs are taking place: none is dead, stuck or being cancelled."""

from collections.abc import Iterator
from typing import Any

import httpx

from memtend.doctor.result import Note
from memtend.home import Home
from memtend.running import LONG_RUN_HOURS, RunRecords
from memtend.served import served_api, was_killed
from memtend.text.wording import count

_DEPLOYMENTS = ("garden/nightly", "audit/sweep")
_ENDED = ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]
_ACTIVE = ["PENDING", "RUNNING", "CANCELLING", "PAUSED"]


def check_records(home: Home) -> Iterator[Note]:
    """Needs no server."""
    if was_killed(home):
        yield "warning", "`memtend serve` was killed, and nothing is scheduled until you start it again"
    records = RunRecords.of(home)
    for listed in records.all():
        with records.claimed(listed.id) as record:
            if record is None:
                if listed.is_long and not listed.ended:
                    stuck = f"{listed.title} has not ended after {LONG_RUN_HOURS} hours, and holds up the others"
                    yield "warning", f"{stuck}. If it is stuck, cancel it in the Prefect UI or end its process."
            elif not record.ended and not record.is_elsewhere:
                fix = "Start `memtend serve` or run `memtend garden`, which marks it Crashed."
                yield "fault", f"{record.title} crashed, and Prefect may still have it as Running. {fix}"
            elif record.was_stopped:
                yield "warning", f"{record.title} was stopped before its end; its log is in the Prefect UI"
    for failure in records.failures():
        yield "warning", f"{failure}. No run has got to its end since; see the Prefect UI."


def check_deployments(home: Home, client: httpx.Client) -> Iterator[Note]:
    for name in _DEPLOYMENTS:
        reply = client.get(f"deployments/name/{name}")
        if not reply.is_success or not _is_ours(reply.json()):
            continue
        deployment = reply.json()
        yield from _check_slot(home, client, name, deployment)
        if deployment["parameters"].get("dry_run"):
            yield "warning", f"{name} has dry_run saved, so it asks and writes nothing. Clear it in the Prefect UI."
        is_off = deployment["paused"] or any(not schedule["active"] for schedule in deployment["schedules"])
        if is_off and deployment["schedules"] and served_api(home):
            yield "warning", f"the schedule of {name} is paused. Resume it in the Prefect UI."


def _is_ours(deployment: object) -> bool:
    return isinstance(deployment, dict) and str(deployment.get("entrypoint")).startswith("memtend.")


def _check_slot(home: Home, client: httpx.Client, name: str, deployment: dict[str, Any]) -> Iterator[Note]:
    cancelled = 0
    for run in _runs(client, deployment, _ENDED):
        if run["state_type"] != "CANCELLED" or "concurrency" not in (run["state"]["message"] or ""):
            break
        cancelled += 1
    holders = _runs(client, deployment, _ACTIVE)
    recorded = {record.id for record in RunRecords.of(home).all()}
    strangers = [run for run in holders if run["id"] not in recorded and run["state_type"] != "PENDING"]
    fix = "If it is dead, set its state to Crashed in the Prefect UI."
    if cancelled:
        news = f"{name} has had {count(cancelled, 'run')} in a row cancelled by its concurrency limit"
        if holders:
            yield "fault", f"{news}, since the run {holders[0]['name']!r} holds the slot. {fix}"
        elif (deployment["global_concurrency_limit"] or {}).get("active_slots"):
            yield "fault", f"{news}, though no run holds the slot. Start `memtend serve`, which frees it."
        else:
            yield "warning", f"{news}. The slot is free again."
    elif strangers and not strangers[0]["work_pool_name"]:
        run = strangers[0]
        yield "warning", f"the run {run['name']!r} holds the slot of {name}, and is not running from this home. {fix}"


def _runs(client: httpx.Client, deployment: dict[str, Any], states: list[str]) -> list[dict[str, Any]]:
    """The latest first."""
    wanted = {"deployment_id": {"any_": [deployment["id"]]}, "state": {"type": {"any_": states}}}
    reply = client.post("flow_runs/filter", json={"flow_runs": wanted, "sort": "EXPECTED_START_TIME_DESC"})
    return list(reply.raise_for_status().json())
