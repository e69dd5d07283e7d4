"""Worktrees, submodules, sparse checkouts, monorepos and squashed history, from finding to write."""

import pytest

from tests.support.repository import Repository, source

pytestmark = pytest.mark.slow

STALE, MENDED = (f"- Queries are in `{path}`.\n" for path in ("src/db.py", "src/storage/db.py"))


@pytest.mark.parametrize("options", [(), ("--bare",)])
def test_a_linked_worktree_is_mended_and_its_sibling_is_not(origin, tmp_path, mend, options):
    main = Repository(tmp_path / "main", clone_of=origin, options=options)
    for name in ("one", "two"):
        main.git("worktree", "add", "--quiet", "-b", name, tmp_path / name)

    mend(tmp_path / "one")

    assert [(tmp_path / name / "CLAUDE.md").read_text() for name in ("one", "two")] == [MENDED, STALE]


@pytest.mark.parametrize("name", ["shop.git", ".git"])
def test_a_git_folder_kept_elsewhere(origin, tmp_path, memtend, name):
    (tmp_path / "kept").mkdir()
    clone = Repository(tmp_path / "clone", clone_of=origin, options=[f"--separate-git-dir={tmp_path / 'kept' / name}"])

    assert memtend.claims(clone.root) == ["src/db.py"]


def test_an_empty_git_folder_borrows_no_history_from_the_repository_around_it(origin, memtend):
    (origin.root / "inner/.git").mkdir(parents=True)
    (origin.root / "inner/CLAUDE.md").write_text(STALE)

    report = memtend.json("check", origin.root / "inner", expect=3)

    assert (report["findings"], "not a git repository" in report["problems"][0]) == ([], True)


def test_a_detached_head_is_judged_as_it_stands(origin, memtend, mend):
    origin.git("checkout", "--quiet", "--detach", "main~")
    assert memtend.json("check", origin.root)["findings"] == []

    origin.git("checkout", "--quiet", "--detach", "main")
    mend(origin.root)
    assert origin.read("CLAUDE.md") == MENDED


class TestSubmodules:
    @pytest.fixture
    def outer(self, repo, origin):
        repo.commit({"lib/src/old.py": source("old")})
        repo.commit({"lib": None})
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", origin.root.as_uri(), "lib")
        repo.commit({"CLAUDE.md": "- See `lib/`, `lib/src/old.py` and `lib/src/storage/db.py`.\n"})
        return repo

    @pytest.mark.parametrize("initialised", [True, False])
    def test_paths_into_one_are_not_accused(self, outer, memtend, initialised):
        if not initialised:
            outer.git("submodule", "deinit", "--force", "lib")

        report = memtend.json("check", "--all")

        assert (report["memories"], report["claims"], report["findings"]) == (1, 3, [])

    def test_its_memories_are_mended_from_its_own_history_when_it_is_named(self, outer, mend):
        mend(".", "lib")

        assert outer.read("lib/CLAUDE.md") == MENDED

    def test_an_imported_memory_of_its_is_not_judged_by_the_outer_history(self, outer, memtend):
        outer.commit({"tools/run.py": source("run")})
        outer.move("tools/run.py", "tools/start.py")
        outer.write({"CLAUDE.md": "@lib/AGENTS.md\n", "lib/AGENTS.md": "Run `tools/run.py`.\n", "lib/tools/run.py": ""})

        assert memtend.claims() == []


class TestSparseCheckouts:
    @pytest.fixture(params=["--sparse-index", "--no-sparse-index"])
    def narrow(self, origin, request):
        origin.commit({"AGENTS.md": "- Call `drain_pool()` in `lib/pool.py`.\n", "lib/CLAUDE.md": STALE})
        return lambda: origin.git("sparse-checkout", "set", "--cone", request.param, "docs")

    def test_what_is_left_out_still_exists(self, origin, narrow, mend):
        narrow()

        mend(origin.root)

        assert origin.git("status", "--porcelain") == "M CLAUDE.md"

    def test_a_baseline_keeps_the_entries_of_files_that_are_left_out(self, origin, narrow, memtend):
        memtend("check", origin.root, "--write-baseline")
        whole = origin.read(".memtend-baseline.jsonl")
        narrow()

        result = memtend("check", origin.root, "--write-baseline")

        assert "lib/CLAUDE.md" in whole
        assert "1 file outside the sparse checkout" in result.stderr
        assert origin.read(".memtend-baseline.jsonl") == whole


def test_a_monorepos_package_is_mended_alone_in_its_own_terms(repo, mend, monkeypatch):
    for package in ("api", "web"):
        repo.commit({f"apps/{package}/src/db.py": source(package), f"apps/{package}/CLAUDE.md": STALE})
        repo.move(f"apps/{package}/src/db.py", f"apps/{package}/src/storage/db.py")
    monkeypatch.chdir(repo.root / "apps/api")

    mend()

    assert [repo.read(f"apps/{package}/CLAUDE.md") for package in ("api", "web")] == [MENDED, STALE]


def test_a_squash_keeps_the_rename_and_its_lost_commit_is_not_stale(repo, tmp_path, memtend, mend):
    repo.commit({"src/db.py": source("db"), "CLAUDE.md": STALE}, days_ago=9)
    repo.git("checkout", "--quiet", "-b", "work")
    repo.move("src/db.py", "src/halfway.py")
    lost = repo.move("src/halfway.py", "src/storage/db.py")
    repo.commit({"AGENTS.md": f"Pooling came in commit {lost[:10]}.\n"})
    repo.git("checkout", "--quiet", "main")
    repo.git("merge", "--squash", "work")
    repo.commit(message="Squashed")
    clone = Repository(tmp_path / "clone", clone_of=repo, options=["--single-branch"])

    for root in (repo.root, clone.root):
        assert memtend.claims(root, status="unverified") == [lost[:10]]
    mend(clone.root)
    assert clone.read("CLAUDE.md") == MENDED
