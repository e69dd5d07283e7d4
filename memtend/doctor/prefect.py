"""The Prefect server that a flow would use, and its runs.

It is asked over HTTP, since importing Prefect would take seconds, and might start a server.
"""

import base64
import os
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import httpx

from memtend.clients.http import is_loopback
from memtend.doctor.result import Observation
from memtend.doctor.settings import require_sound
from memtend.errors import MemtendError
from memtend.home import Home
from memtend.running import LONG_RUN_HOURS, RunRecords, served_api, was_killed
from memtend.secrets import without_credentials
from memtend.text import count

_DEPLOYMENTS = ("garden/nightly", "audit/sweep")
_ENDED = ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]
_ACTIVE = ["PENDING", "RUNNING", "CANCELLING", "PAUSED"]
_TIMEOUT_SECONDS = 15
_OWN_DATABASE = ("PREFECT_SERVER_DATABASE_CONNECTION_URL", "PREFECT_API_DATABASE_CONNECTION_URL")


def check_prefect(home: Home) -> Iterator[Observation]:
    """Check that runs are taking place, and that the server or its database is usable."""
    yield from _check_records(home)
    if api := os.environ.get("PREFECT_API_URL"):
        yield from _check_server(
            home, api, "Start it, or correct or unset PREFECT_API_URL, which usually ends in /api."
        )
    elif api := served_api(home):
        yield from _check_server(home, api, "Restart `memtend serve`.")
    else:
        yield "ok", f"a temporary server will be started for each run; {_describe_database(home)}"


def _describe_database(home: Home) -> str:
    if any(map(os.environ.get, _OWN_DATABASE)):
        return "the database that you chose for it was not checked"
    file = Path(os.environ.get("PREFECT_HOME") or home.prefect).expanduser() / "prefect.db"
    if not file.exists():
        return "it has no database yet"
    require_sound(file, "Move it aside, with any -wal and -shm file: it holds only Prefect's history of runs.")
    return "its database is intact"


def _check_server(home: Home, api: str, fix: str) -> Iterator[Observation]:
    server = f"the server at {without_credentials(api)}"
    try:
        trust_env = not is_loopback(httpx.URL(api).host)
        with httpx.Client(
            base_url=api, headers=_auth_headers(), timeout=_TIMEOUT_SECONDS, trust_env=trust_env
        ) as client:
            status, message = _health(client, api, server, fix)
            yield status, message
            if status != "fault":
                yield from _check_deployments(home, client)
    except httpx.HTTPStatusError as error:
        yield "warning", f"{server} answers HTTP {error.response.status_code} when asked for its runs; try again"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise MemtendError(f"{server} cannot be reached ({type(error).__name__}). {fix}") from None


def _health(client: httpx.Client, api: str, server: str, fix: str) -> Observation:
    health, about = client.get("health"), client.get("admin/version")  # only the second needs a password
    if {health.status_code, about.status_code} & {401, 403}:
        return "fault", f"{server} refuses us. Set PREFECT_API_AUTH_STRING to its user:password, or PREFECT_API_KEY."
    if not health.is_success:
        return "fault", f"{server} answers HTTP {health.status_code} when asked for its health. {fix}"
    if "/workspaces/" in api:
        return "ok", f"{server} is healthy"  # Prefect Cloud, which has no version to match
    theirs, ours = _release(about.text.strip('"') if about.is_success else ""), _release(version("prefect"))
    if not theirs:
        return "fault", f"{server} does not give a Prefect version. {fix}"
    running = f"{server} runs Prefect {'.'.join(map(str, theirs))}"
    if theirs[0] != ours[0]:
        return "fault", f"{running}, which cannot serve our {version('prefect')}; use a server of that version"
    if theirs < ours:
        return "warning", f"{running}, older than our {version('prefect')}; upgrade the server"
    return "ok", f"{running}, is healthy and accepts us"


def _auth_headers() -> dict[str, str]:
    """As Prefect's client sends it."""
    if password := os.environ.get("PREFECT_API_AUTH_STRING") or os.environ.get("PREFECT_SERVER_API_AUTH_STRING"):
        return {"Authorization": f"Basic {base64.b64encode(password.encode()).decode()}"}
    key = os.environ.get("PREFECT_API_KEY")
    return {"Authorization": f"Bearer {key}"} if key else {}


def _release(text: str) -> tuple[int, ...]:
    numbers = re.match(r"(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, numbers.groups())) if numbers else ()


def _check_records(home: Home) -> Iterator[Observation]:
    """Find runs that are dead, stuck or stopped, from our own records. It needs no server."""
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


def _check_deployments(home: Home, client: httpx.Client) -> Iterator[Observation]:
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


def _check_slot(home: Home, client: httpx.Client, name: str, deployment: dict[str, Any]) -> Iterator[Observation]:
    cancelled = 0
    for run in _runs(client, deployment, _ENDED):
        if run["state_type"] != "CANCELLED" or "concurrency" not in (run["state"]["message"] or ""):
            break
        cancelled += 1
    holders = _runs(client, deployment, _ACTIVE)
    recorded = {record.id for record in RunRecords.of(home).all()}
    foreign = [run for run in holders if run["id"] not in recorded and run["state_type"] != "PENDING"]
    fix = "If it is dead, set its state to Crashed in the Prefect UI."
    if cancelled:
        news = f"{name} has had {count(cancelled, 'run')} in a row cancelled by its concurrency limit"
        if holders:
            yield "fault", f"{news}, since the run {holders[0]['name']!r} holds the slot. {fix}"
        elif (deployment["global_concurrency_limit"] or {}).get("active_slots"):
            yield "fault", f"{news}, though no run holds the slot. Start `memtend serve`, which frees it."
        else:
            yield "warning", f"{news}. The slot is free again."
    elif foreign and not foreign[0]["work_pool_name"]:
        run = foreign[0]
        yield "warning", f"the run {run['name']!r} holds the slot of {name}, and is not running from this home. {fix}"


def _runs(client: httpx.Client, deployment: dict[str, Any], states: list[str]) -> list[dict[str, Any]]:
    """The latest first."""
    wanted = {"deployment_id": {"any_": [deployment["id"]]}, "state": {"type": {"any_": states}}}
    reply = client.post("flow_runs/filter", json={"flow_runs": wanted, "sort": "EXPECTED_START_TIME_DESC"})
    return list(reply.raise_for_status().json())
