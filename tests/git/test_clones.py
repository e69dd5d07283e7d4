"""Clones that lack something: nothing is fetched, and what could not be checked is never called clean."""

import pytest

from tests.support.repository import Repository

REMOVED_NAME = {"CLAUDE.md": "- Call `drain_pool()` last.\n"}


@pytest.fixture
def clone(origin, tmp_path):
    """Makes a clone, and fails the test if its origin is asked for anything afterwards."""
    asked = tmp_path / "asked"

    def clone(*options):
        made = Repository(tmp_path / "clone", clone_of=origin, options=options)
        made.git("config", "remote.origin.uploadpack", f"touch {asked}; git-upload-pack")
        made.git("ls-remote", "origin")
        asked.unlink()  # so the record works
        return made

    yield clone
    assert not asked.exists()


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none", "--filter=tree:0"])
def test_a_removal_that_the_clone_cannot_see_is_a_problem(origin, clone, memtend, option):
    origin.commit(REMOVED_NAME)
    origin.commit({"lib/pool.py": "def open_pool():\n    pass\n"})
    root = clone(option).root

    assert memtend.claims(origin.root) == ["drain_pool"]
    for report in (memtend.json("check", root, expect=3), memtend.garden(root, expect=3)):
        (problem,) = report["problems"]
        assert ("--unshallow" if "depth" in option else "without --filter") in problem


@pytest.mark.parametrize(("option", "code"), [("--depth=2", 3), ("--filter=blob:none", 0)])
def test_what_the_clone_can_prove_is_mended(clone, mend, option, code):
    made = clone(option)

    mend(made.root, expect=code)

    assert made.read("CLAUDE.md") == "- Queries are in `src/storage/db.py`.\n"


def test_a_sparse_partial_clone_reports_what_it_can_and_accuses_no_name_that_it_cannot_see(origin, clone, memtend):
    origin.commit({"CLAUDE.md": "- Queries are in `src/db.py`.\n- Call `drain_pool()` last.\n"})

    report = memtend.json("check", clone("--filter=blob:none", "--sparse").root, expect=None)

    assert [finding["claim"] for finding in report["findings"]] == ["src/db.py"]
    assert ["without --filter" in problem for problem in report["problems"]] == [True]


def test_a_copy_that_lacks_a_large_old_file_is_still_blamed(repo, memtend):
    repo.commit({"model.bin": "weights\n" * 100, "a.py": "x = 1\n"})
    blob = repo.git("rev-parse", "HEAD:model.bin").strip()
    repo.commit({"model.bin": None, "CLAUDE.md": "See `a.py`.\n"})
    repo.commit({"a.py": None})
    repo.commit({"CLAUDE.md": "See `a.py`.\n\nBe brief.\n"})
    (repo.root / ".git/objects" / blob[:2] / blob[2:]).unlink()

    report = memtend.json("check", expect=1)

    assert ([finding["claim"] for finding in report["findings"]], report["problems"]) == (["a.py"], [])
