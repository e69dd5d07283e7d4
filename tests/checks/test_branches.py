import pytest

from tests.support.repository import Repository

NOTE = "The export work is on branch `feature/export`.\n"


def details(memtend, *arguments):
    return [finding["detail"] for finding in memtend.json("check", *arguments)["findings"]]


@pytest.fixture
def merged(repo):
    repo.commit({"CLAUDE.md": NOTE})
    repo.git("switch", "--quiet", "--create", "feature/export")
    repo.commit({"export.py": "pass\n"})
    repo.git("switch", "--quiet", "main")
    repo.git("merge", "--quiet", "--no-ff", "--no-edit", "feature/export")
    return repo


def test_a_branch_is_gone_only_when_no_remote_has_it_either(merged, memtend):
    merged.git("update-ref", "refs/remotes/origin/feature/export", "feature/export")
    merged.git("branch", "--delete", "feature/export")
    assert details(memtend) == []

    merged.git("update-ref", "-d", "refs/remotes/origin/feature/export")

    assert details(memtend) == [f"merged in {merged.git('rev-parse', 'HEAD')[:7]}, and this clone no longer has it"]


def test_a_clone_that_lacks_the_other_branches_proves_nothing(merged, memtend, tmp_path):
    single = Repository(tmp_path / "single", clone_of=merged, options=["--single-branch"])
    fetched = Repository(tmp_path / "fetched")
    fetched.git("remote", "add", "origin", str(merged.root))
    fetched.git("fetch", "--quiet", "origin", "+refs/heads/main:refs/remotes/origin/main")
    fetched.git("reset", "--quiet", "--hard", "origin/main")
    assert details(memtend, single.root) == details(memtend, fetched.root) == []

    merged.git("branch", "--delete", "feature/export")
    assert len(details(memtend, Repository(tmp_path / "whole", clone_of=merged).root)) == 1


def test_history_and_examples_stay_true_when_the_branch_goes(merged, memtend):
    merged.git("branch", "--delete", "feature/export")
    notes = [
        "Fixed the export on branch `feature/export`.",
        "The work on branch `feature/export` is merged.",
        "Use a short name, such as the branch `feature/export`.",
        "The import work is on branch `feature/import`.",
    ]
    merged.commit({"CLAUDE.md": "".join(f"- {note}\n" for note in notes)})

    assert details(memtend) == []


def test_a_private_note_needs_no_witness_unless_its_branch_is_a_pattern(repo, memtend):
    repo.commit({"README.md": "# Shop\n"})
    repo.write({"CLAUDE.local.md": f"{NOTE}\nWork on a branch `feature/your-name`.\n"})

    assert details(memtend) == ["this clone has no such branch, local or remote"]
