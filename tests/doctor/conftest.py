import socket

import pytest


@pytest.fixture(autouse=True)
def shop(repo, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)  # another test's server
    monkeypatch.delenv("PREFECT_HOME", raising=False)
    repo.commit({"CLAUDE.md": "- Start in `app.py`.\n", "app.py": "PORT = 1\n"})
    return repo


@pytest.fixture
def doctor(memtend):
    """Gives each check's lines, as `status: message`."""

    def examine(*arguments, expect=0):
        lines = {}
        for each in memtend.json("doctor", *arguments, expect=expect)["checks"]:
            lines[each["check"]] = f"{lines.get(each['check'], '')}{each['status']}: {each['message']}\n"
        return lines

    return examine


@pytest.fixture
def dead():
    """An address of ours where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def says(line, status, *words):
    return line.startswith(f"{status}:") and all(word in line for word in words)
