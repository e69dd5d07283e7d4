import pytest

from tests.support.repository import Repository, source

OLD = "- Exports come from `src/export.py`.\n"
NOTES = f"# Shop\n\n- Queries are in `src/db.py`.\n{OLD}- `MAX_UPLOADS` is 12.\n"


@pytest.fixture
def branch(repo):
    """A branch off a main whose note about src/export.py is stale already."""
    files = {"src/db.py": source("db"), "src/export.py": source("export"), "src/limits.py": "MAX_UPLOADS = 12\n"}
    repo.commit({**files, "CLAUDE.md": NOTES}, days_ago=9)
    repo.commit({"src/export.py": None}, days_ago=8)
    repo.git("switch", "--create", "feature")
    return repo


def new(memtend, *arguments, ref="main"):
    return [(found["file"], found["line"], found["claim"]) for found in memtend.findings("--since", ref, *arguments)]


def test_only_what_the_change_broke_is_shown_committed_or_not(branch, memtend):
    assert "nothing new since main; 1 older not shown" in memtend("check", "--since", "main").stdout
    branch.move("src/db.py", "lib/db.py")
    branch.write({"src/limits.py": "MAX_UPLOADS = 20\n"})

    report = memtend.json("check", "--since", "main", expect=1)

    assert [finding["claim"] for finding in report["findings"]] == ["src/db.py", "12"]
    assert report["since"] == {"ref": "main", "hidden": 1}
    assert new(memtend, ref="HEAD") == [("CLAUDE.md", 5, "12")]


def test_a_false_note_that_the_change_adds_is_new_even_if_it_is_a_copy(branch, memtend):
    branch.commit({"CLAUDE.md": f"Reports are made by `src/export.py`.\n\n{NOTES}"})
    branch.write({"AGENTS.md": OLD})

    assert new(memtend) == [("AGENTS.md", 1, "src/export.py"), ("CLAUDE.md", 1, "src/export.py")]


def test_an_old_finding_in_the_baseline_does_not_excuse_a_new_one(branch, memtend):
    memtend("check", "--write-baseline")
    branch.commit({"CLAUDE.md": f"{NOTES}- Reports are made by `src/export.py`.\n"})

    assert new(memtend) == [("CLAUDE.md", 6, "src/export.py")]


@pytest.mark.parametrize(
    "change",
    [
        {"CLAUDE.md": f"# Shop\r\n\r\n## Data\r\n\r\n{OLD}"},
        {"CLAUDE.md": NOTES.replace("Exports come", "All our exports come")},
        {"CLAUDE.md": NOTES.replace(OLD, ""), ".claude/rules/data.md": OLD},
        {"CLAUDE.md": None, "AGENTS.md": NOTES.replace("Exports come", "All our exports come")},
    ],
    ids=["moved", "reworded", "moved to another file", "renamed and reworded"],
)
def test_an_old_stale_note_stays_old(branch, memtend, change):
    branch.commit(change)

    assert memtend.json("check", "--since", "main")["since"]["hidden"] == 1


def test_a_file_that_is_renamed_and_left_as_a_link_stays_old(branch, memtend):
    (branch.root / "CLAUDE.md").rename("AGENTS.md")
    (branch.root / "CLAUDE.md").symlink_to("AGENTS.md")

    assert memtend.json("check", "--since", "main")["since"]["hidden"] == 1


def test_taking_an_ignore_comment_away_makes_the_finding_new(branch, memtend):
    ignored = branch.commit({"CLAUDE.md": f"<!-- memtend: ignore-file -->\n{NOTES}"})
    branch.commit({"CLAUDE.md": NOTES})

    assert new(memtend, ref=ignored) == [("CLAUDE.md", 4, "src/export.py")]


def test_lines_are_dated_as_the_merge_base_had_them(repo, memtend):
    """Written after the rename, this line would be only doubtful there, and so new now."""
    note = "Call `get_user()` to load one.\n"
    repo.commit({"users.py": "def get_user(): ...\n", "CLAUDE.md": note}, days_ago=9)
    repo.commit({"users.py": "def fetch_user(): ...\n"}, days_ago=8)
    base = repo.commit({"CLAUDE.md": f"{note}\nBe brief.\n"}, days_ago=7)
    repo.commit({"CLAUDE.md": f"# Shop\n\n{note}\nBe brief.\n"})

    assert memtend.json("check", "--since", base)["since"]["hidden"] == 1


def test_private_notes_are_no_part_of_the_change(branch, memtend, tmp_path):
    (tmp_path / "notes.md").write_text(OLD)
    branch.write({".git/info/exclude": "CLAUDE.local.md\n", "CLAUDE.local.md": f"{OLD}- See `src/db.py`.\n"})
    branch.move("src/db.py", "lib/db.py")

    places = new(memtend, "CLAUDE.local.md", tmp_path / "notes.md", "--repo", ".")

    assert places == [("CLAUDE.local.md", 2, "src/db.py")]


def test_what_main_broke_meanwhile_is_not_the_changes_doing(branch, memtend):
    branch.move("src/db.py", "lib/db.py")
    branch.git("switch", "main")
    branch.commit({"src/limits.py": "MAX_UPLOADS = 20\n"})
    branch.git("switch", "feature")
    branch.git("merge", "--no-commit", "main")
    assert new(memtend) == [("CLAUDE.md", 3, "src/db.py")]

    branch.git("merge", "--abort")
    branch.git("switch", "--detach", "main")
    branch.git("merge", "--no-ff", "--no-edit", "feature")  # as GitHub does for a pull request
    assert new(memtend) == [("CLAUDE.md", 3, "src/db.py")]


def test_a_ref_with_no_merge_base_is_refused_with_the_cause(branch, memtend, tmp_path):
    def refusal(ref, root=branch.root):
        return memtend("check", root, f"--since={ref}", expect=2).stderr

    branch.commit()
    clone = Repository(tmp_path / "clone", clone_of=branch, options=("--depth=1", "--no-single-branch"))
    unrelated = branch.git("commit-tree", "-m", "Alone", "HEAD^{tree}")

    for ref in ("nowhere", "--all", ""):
        assert "has no such branch" in refusal(ref)
    assert "no commit in common" in refusal(unrelated)
    assert "did you mean origin/main?" in refusal("main", clone.root)
    assert "git fetch --unshallow" in refusal("origin/main", clone.root)


def test_an_index_is_read_as_the_merge_base_had_it(repo, memtend):
    folder = ".claude/agent-memory/tester"
    notes = {"MEMORY.md": "- [One](one.md)\n- [Two](two.md)\n", "one.md": "Hi.\n", "two.md": "Ho.\n", "six.md": "Ha.\n"}
    repo.commit({f"{folder}/{name}": text for name, text in notes.items()})
    repo.write({f"{folder}/MEMORY.md": "- [One](one.md)\n"})

    report = memtend.json("check", "--since", "HEAD")

    assert ([finding["claim"] for finding in report["findings"]], report["since"]["hidden"]) == (["two.md"], 1)
