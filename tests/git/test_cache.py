"""The cache of history changes no result, whatever happens to it."""

import shutil

import pytest

from tests.support.repository import Repository, source


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "user" / "cache" / "memtend"


@pytest.fixture
def changed(repo):
    notes = "- `MAX_RETRIES` is 3.\n- Call `load_cart()`.\n- Serve `out/app.js`.\n"
    repo.commit({"a.py": "MAX_RETRIES = 3\n\ndef load_cart(): ...\n", "out/app.js": source("app"), "CLAUDE.md": notes})
    repo.commit({"a.py": "MAX_RETRIES = 5\n", "out/app.js": None})


@pytest.mark.parametrize("flags", [(), ("--all",)])
@pytest.mark.parametrize("harm", ["none", "deleted", "damaged", "unwritable"])
def test_the_result_is_the_same(changed, memtend, cache, harm, flags):
    first = memtend.json("check", *flags, expect=1)
    (file,) = cache.rglob("*.sqlite")
    if harm == "damaged":
        file.write_bytes(b"not a database" * 1000)
    elif harm != "none":
        shutil.rmtree(cache)
    if harm == "unwritable":
        cache.write_text("a file, where the folder should be")

    assert memtend.json("check", *flags, expect=1) == first
    assert len(first["findings"]) == 3


def test_only_new_commits_are_read(repo, changed, memtend, monkeypatch):
    from memtend.git import index

    memtend.claims()
    sha = repo.commit({"a.py": "MAX_RETRIES = 7\n"})
    read, read_commits = [], index._read_commits
    monkeypatch.setattr(index, "_read_commits", lambda git, shas: read.extend(shas) or read_commits(git, shas))

    assert memtend.findings(kind="value")[0]["edits"] == [{"find": "3", "replace": "7"}]
    assert read == [sha]


def test_the_last_result_does_not_outlive_a_change_to_the_tree_the_notes_or_the_ignore_rules(repo, changed, memtend):
    assert memtend.claims() == ["3", "load_cart", "out/app.js"]

    repo.write({".git/info/exclude": "out/\n"})
    assert memtend.claims() == ["3", "load_cart"]

    repo.write({"b.py": "def load_cart(): ...\n"})
    assert memtend.claims() == ["3"]

    repo.write({"CLAUDE.md": "- `MAX_RETRIES` is 5.\n"})
    assert memtend.claims() == []


def test_a_clone_that_is_deepened_shows_what_it_could_not_before(repo, changed, memtend, tmp_path):
    clone = Repository(tmp_path / "shallow", clone_of=repo, options=["--depth=1"])
    memtend("check", clone.root, expect=None)

    clone.git("fetch", "--quiet", "--unshallow")

    assert memtend.claims(clone.root) == ["3", "load_cart", "out/app.js"]


@pytest.mark.parametrize(("file", "problems"), [("rows.json", 0), ("rows.py", 1)])
def test_a_copy_that_lacks_an_old_file_is_checked_without_it(repo, memtend, file, problems):
    repo.commit({"a.py": "def load_cart(): ...\n", file: source("rows"), "CLAUDE.md": "Call `load_cart()`.\n"})
    blob = repo.git("rev-parse", f"HEAD:{file}")
    repo.commit({"a.py": "", file: "{}"})
    (repo.root / ".git" / "objects" / blob[:2] / blob[2:]).unlink()

    report = memtend.json("check", expect=1)

    assert ([found["claim"] for found in report["findings"]], len(report["problems"])) == (["load_cart"], problems)
