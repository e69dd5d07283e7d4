"""The Prefect server that a flow would use. Importing Prefect would take seconds, and might start one."""

import base64
import os
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import httpx

from memtend.doctor.home import require_sound
from memtend.doctor.result import Note
from memtend.doctor.runs import check_deployments, check_records
from memtend.errors import MemtendError
from memtend.home import Home
from memtend.network import is_loopback
from memtend.served import served_api
from memtend.text.masking import without_credentials

_TIMEOUT_SECONDS = 15
_OWN_DATABASE = ("PREFECT_SERVER_DATABASE_CONNECTION_URL", "PREFECT_API_DATABASE_CONNECTION_URL")


def check_prefect(home: Home) -> Iterator[Note]:
    yield from check_records(home)
    if api := os.environ.get("PREFECT_API_URL"):
        yield from _server(home, api, "Start it, or correct or unset PREFECT_API_URL, which usually ends in /api.")
    elif api := served_api(home):
        yield from _server(home, api, "Restart `memtend serve`.")
    else:
        yield "ok", f"a temporary server will be started for each run; {_database(home)}"


def _database(home: Home) -> str:
    if any(map(os.environ.get, _OWN_DATABASE)):
        return "the database that you chose for it was not checked"
    file = Path(os.environ.get("PREFECT_HOME") or home.prefect).expanduser() / "prefect.db"
    if not file.exists():
        return "it has no database yet"
    require_sound(file, "Move it aside, with any -wal and -shm file: it holds only Prefect's history of runs.")
    return "its database is intact"


def _server(home: Home, api: str, fix: str) -> Iterator[Note]:
    server = f"the server at {without_credentials(api)}"
    try:
        trust_env = not is_loopback(httpx.URL(api).host)
        with httpx.Client(base_url=api, headers=_login(), timeout=_TIMEOUT_SECONDS, trust_env=trust_env) as client:
            status, message = _health(client, api, server, fix)
            yield status, message
            if status != "fault":
                yield from check_deployments(home, client)
    except httpx.HTTPStatusError as error:
        yield "warning", f"{server} answers HTTP {error.response.status_code} when asked for its runs; try again"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise MemtendError(f"{server} cannot be reached ({type(error).__name__}). {fix}") from None


def _health(client: httpx.Client, api: str, server: str, fix: str) -> Note:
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


def _login() -> dict[str, str]:
    """As Prefect's client sends it."""
    if password := os.environ.get("PREFECT_API_AUTH_STRING") or os.environ.get("PREFECT_SERVER_API_AUTH_STRING"):
        return {"Authorization": f"Basic {base64.b64encode(password.encode()).decode()}"}
    key = os.environ.get("PREFECT_API_KEY")
    return {"Authorization": f"Bearer {key}"} if key else {}


def _release(text: str) -> tuple[int, ...]:
    numbers = re.match(r"(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, numbers.groups())) if numbers else ()
