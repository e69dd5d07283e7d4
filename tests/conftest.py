import os
import shutil
import signal
import sysconfig

import certifi
import pytest
from filelock import FileLock
from hypothesis import settings

from tests.support import prefect
from tests.support.cli import Memtend
from tests.support.repository import Repository

pytest_plugins = ["tests.support.gardens"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


# They would store and scan every event of every test's run, which no test looks at.
UNUSED_SERVICES = ("EVENT_PERSISTER", "TRIGGERS", "LATE_RUNS", "FOREMAN", "PAUSE_EXPIRATIONS")
USERS_VARIABLES = ("MEMTEND_", "PREFECT_", "GIT_", "CLAUDE_", "CODEX_", "GEMINI_", "OPENCLAW_", "SERENA_")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the tests that are marked slow or need Prefect")


def pytest_xdist_auto_num_workers():
    return (os.cpu_count() or 1) + 1  # one is usually waiting for a retry or a server


def pytest_runtest_setup(item):
    if item.config.getoption("quick") and item.get_closest_marker("slow"):
        pytest.skip("it is slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("MEMTEND_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"a skip is a failure here: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _without_the_users_setup(tmp_path_factory):
    # Each new HTTP client is slow to load every certificate that it trusts, and no test needs any.
    first, end, _ = certifi.contents().partition("-----END CERTIFICATE-----")
    trusted = tmp_path_factory.mktemp("tls") / "one.pem"
    trusted.write_text(first + end)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(trusted))
        for name in list(os.environ):
            if name.startswith(USERS_VARIABLES) and not name.startswith("MEMTEND_TEST_"):
                patch.delenv(name)
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        yield


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user" / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user" / "cache"))
    monkeypatch.setenv("MEMTEND_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def empty_prefect_database(request, tmp_path_factory, worker_id, _without_the_users_setup):
    """Made once for all the workers, since Prefect's migrations are most of a first start."""
    if request.config.getoption("quick"):
        pytest.skip("it needs a Prefect server")
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    database = shared / "empty-prefect.db"
    with FileLock(shared / "empty-prefect.lock"):
        if not database.exists():
            prefect.make_database(database, tmp_path_factory.mktemp("migration"))
    return database


@pytest.fixture
def used_home(empty_prefect_database, tmp_path):
    """A home in which Prefect has run before. Without this, a test's own server starts as on a first run."""
    (tmp_path / "home").mkdir(mode=0o700, exist_ok=True)
    (tmp_path / "home/prefect").mkdir(mode=0o700)
    shutil.copy(empty_prefect_database, tmp_path / "home/prefect/prefect.db")


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory, empty_prefect_database):
    """One server for all the flows that this process runs, since starting one takes many seconds."""
    home = tmp_path_factory.mktemp("prefect")
    shutil.copy(empty_prefect_database, home / "prefect.db")
    server = prefect.prefect_server(home, UNUSED_SERVICES)
    with server as variables, pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        yield variables["PREFECT_API_URL"]
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        EventsWorker.drain_all(timeout=10)
        APILogWorker.drain_all(timeout=10)


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """An empty repository called shop, which is also the current folder."""
    repository = Repository(tmp_path / "shop")
    monkeypatch.chdir(repository.root)
    return repository


@pytest.fixture
def on_path(monkeypatch):
    """The `memtend` command is on PATH, as pipx leaves it, with no virtual environment active."""
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)


@pytest.fixture
def memtend(request):
    return Memtend(start_prefect=lambda: request.getfixturevalue("prefect_server"))
