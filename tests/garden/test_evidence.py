"""What a judge is shown for a memory, whether or not it cites a file."""

import json

import pytest

from memtend.clients.llm import estimate_tokens
from tests.support.repository import source
from tests.support.search import evidence, stored

CLUTTER = {f"src/part{number}.py": f"# the upload page\n{source(f'page{number}')}" for number in range(60)}


def test_the_definition_is_shown_with_its_line_among_many_weaker_matches(repo):
    repo.commit({**CLUTTER, "src/config.py": f"{source('option', 100)}\nMAX_UPLOAD_SIZE = 50\n"})

    shown = evidence(stored("The max upload size is 10 MB", repo.root), tokens=200)

    header, *lines = shown.partition("Source today:\n")[2].split("\n")
    assert header.startswith("--- src/config.py:")
    assert int(header.rpartition(":")[2]) + lines.index("MAX_UPLOAD_SIZE = 50") == 102
    assert estimate_tokens(shown) <= 200


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("There are 2 adapters.", "src/adapters/ holds 3 files and 0 folders: disk.py gcs.py s3.py"),
        ("See `src/adapters/ftp.py`.", "`src/adapters/ftp.py` is no file or folder that git knows"),
        ("Each backend is a `/src/adapters/store_*.py`.", "src/adapters/ holds 3 files"),
        ("State is kept in `/src/stores/`.", "src/ holds 1 file and 1 folder: adapters/ pay.py"),
        ("Try `curl http://localhost:60002/up`.", "`60002` occurs nowhere in the code or configuration"),
        ("Buckets are opened by `open_bucket`.", "`open_bucket` occurs nowhere but in tests"),
        ("Lint with `make vet`.", "Makefile has 2 targets: lint serve"),
        ("Remove dead code with `pnpm prune`.", '"tidy": "knip"'),
        ("支払いの再試行は三回まで", "# 支払いの再試行は五回"),
    ],
)
def test_what_settles_a_memory_is_shown(repo, text, expected):
    files = {f"src/adapters/{name}.py": source(name) for name in ("disk", "gcs", "s3")}
    files["tests/test_s3.py"] = "mock('open_bucket')\n"
    files["Makefile"] = "lint:\n\truff check\nserve:\n\tshop up\n"
    files["package.json"] = json.dumps({"name": "shop", "scripts": {"build": "tsc", "tidy": "knip"}}, indent=2)
    files["src/pay.py"] = "# 支払いの再試行は五回\nTRIES = 5\n"
    repo.commit(files)

    assert expected in evidence(stored(text, repo.root))


def test_a_language_that_memtend_does_not_know_is_searched_and_keys_and_logs_are_not(repo):
    repo.commit({"pkl/helpers.pkl": "class TestMaker {}\n", "deploy.key": "TestMaker 1\n", "run.log": "TestMaker 2\n"})

    shown = evidence(stored("Use the `TestMaker` helper.", repo.root))

    assert shown.partition("Source today:\n")[2] == "--- pkl/helpers.pkl:1\nclass TestMaker {}"
    assert "occurs nowhere" not in shown


def test_the_folder_that_a_name_has_left_is_listed(repo):
    repo.commit({f"tools/{name}/run.sh": source(name) for name in ("ask-first", "ship-it")}, days_ago=2)
    repo.commit({"tools/ask-first/run.sh": None})

    assert "tools/ holds 0 files and 1 folder: ship-it/" in evidence(stored("Begin with `/ask-first`.", repo.root))


def test_a_table_of_scripts_is_shown_to_its_end(repo):
    scripts = {f"job{number}": "tsc" for number in range(25)}
    repo.commit({"package.json": json.dumps({"scripts": scripts, "private": True}, indent=2)})

    assert '  "job24": "tsc"\n},' in evidence(stored("Format with `pnpm tidy`.", repo.root))


def test_a_memory_is_no_evidence_for_itself(repo):
    text = "Invoices are numbered by the ledger service."
    repo.commit({"AGENTS.md": f"{text}\n", "README.md": f"{text}\n", "invoices.py": "number = next(invoices)\n"})

    shown = evidence(stored(text, repo.root))

    assert "number = next(invoices)" in shown
    assert "ledger service" not in shown


@pytest.mark.parametrize("saved", [b"\xef\xbb\xbfimport os\r\nRETRY_LIMIT = 5\r\n", b"# caf\xe9\nRETRY_LIMIT = 5"])
def test_files_are_read_however_they_were_saved(repo, saved):
    repo.commit({"my app/réglages.py": saved, "retry_limit.py": b"\0\1retry limit"})

    lines = evidence(stored("The retry limit is 3", repo.root)).split("\n")

    assert lines[lines.index("--- my app/réglages.py:1") + 2] == "RETRY_LIMIT = 5"
    assert not any(line.startswith("--- retry_limit.py") for line in lines)


def test_secrets_are_masked_and_their_files_never_shown(repo):
    old, new, kept = "Zq8vT2mK9xW4pL7n", "Hb3nR6cY1dF5gJ0s", "plainword"
    files = {".env": f"MAIL_HOST={kept}\nMAIL_PORT=25\n", "config/secrets.yml": f"mail_host: {kept}\nmail_port: 25\n"}
    repo.commit({**files, "mail.py": f'MAIL_PASSWORD = "{old}"\nMAIL_PORT = 25\n'}, days_ago=2)
    files = {path: text.replace("25", "587") for path, text in files.items()}
    repo.commit({**files, "mail.py": f'MAIL_PASSWORD = "{new}"\nMAIL_PORT = 587\n'})

    shown = evidence(stored("The mail host, password and port 25 are in `.env` and `config/secrets.yml`", repo.root))

    assert "-MAIL_PORT = 25" in shown
    assert "MAIL_PORT = 587" in shown.partition("Source today:")[2]
    assert not any(secret in shown for secret in (old, new, kept))


def test_a_link_out_of_the_repository_is_not_followed(repo, tmp_path):
    (tmp_path / "private.py").write_text("RETRY_LIMIT = 99\n")
    (repo.root / "linked.py").symlink_to(tmp_path / "private.py")
    repo.commit({"retry.py": "RETRY_LIMIT = 5\n"})

    shown = evidence(stored("The retry limit is in `linked.py`", repo.root))

    assert "RETRY_LIMIT = 5" in shown
    assert "99" not in shown
