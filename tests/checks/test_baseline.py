"""The baseline: only new findings fail."""

import json

import pytest

from tests.support.repository import Repository, source

BASELINE = ".memtend-baseline.jsonl"
NOTES = "- See `src/b.py`.\n- See `src/a.py`.\n"


@pytest.fixture(autouse=True)
def _recorded(repo, memtend):
    repo.commit({f"src/{name}.py": source(name) for name in "abc"} | {"CLAUDE.md": NOTES})
    repo.commit({"src/a.py": None, "src/b.py": None})
    memtend("check", "--write-baseline")


def recorded(repo):
    return [(entry["file"], entry["claim"]) for entry in map(json.loads, repo.read(BASELINE).splitlines()[1:])]


def test_it_is_versioned_sorted_and_the_same_after_lines_move(repo, memtend):
    written = repo.read(BASELINE)
    assert written.startswith('{"memtend_baseline": 1}\n')
    assert recorded(repo) == [("CLAUDE.md", "src/a.py"), ("CLAUDE.md", "src/b.py")]

    repo.write({"CLAUDE.md": "# Title\r\n\r\n* See `src/a.py`.\r\n  * See  `src/b.py`.\r\n"})

    assert "nothing new; 2 hidden by the baseline" in memtend("check").stdout
    memtend("check", "--write-baseline")
    assert repo.read(BASELINE) == written


def test_a_new_mention_of_a_recorded_path_fails(repo, memtend):
    repo.write({"CLAUDE.md": f"- Start at `src/a.py`.\n{NOTES}"})

    report = memtend.json("check", expect=1)

    assert ([finding["line"] for finding in report["findings"]], report["baseline"]["hidden"]) == ([1], 2)
    assert len(memtend.findings("--no-baseline")) == 3


def test_entries_no_longer_needed_are_reported_and_dropped(repo, memtend):
    repo.write({"CLAUDE.md": "- See `src/b.py`.\n"})

    assert [entry["claim"] for entry in memtend.json("check")["baseline"]["unneeded"]] == ["src/a.py"]
    assert "1 entry no longer needed" in memtend("check").stderr
    memtend("check", "--write-baseline")
    assert recorded(repo) == [("CLAUDE.md", "src/b.py")]


def test_a_narrow_or_incomplete_check_drops_nothing(repo, memtend, tmp_path):
    repo.commit({"AGENTS.md": "See `src/c.py`.\n"})
    shallow = Repository(tmp_path / "shallow", clone_of=repo, options=["--depth=1"])

    assert memtend.json("check", "AGENTS.md")["baseline"]["unneeded"] == []
    memtend("check", "AGENTS.md", "--write-baseline")
    memtend("check", shallow.root, "--write-baseline", expect=3)

    assert len(recorded(repo)) == len(recorded(shallow)) == 2


def test_a_setting_starts_at_the_root_and_a_flag_at_the_current_folder(repo, memtend, monkeypatch):
    (repo.root / BASELINE).rename(repo.root / "src/known")
    monkeypatch.chdir("src")

    memtend("check", "..", "--baseline", "known")
    assert "does not exist" in memtend("check", "..", "--baseline", "unknown", expect=2).stderr
    repo.write({"memtend.toml": 'baseline = "src/known"'})
    memtend("check", "..")


@pytest.mark.parametrize("path", ["../out", "{outside}/out", "~/out", "link/out", ".git/out"])
def test_a_repository_cannot_point_outside_itself(repo, memtend, tmp_path, path):
    (repo.root / "link").symlink_to(tmp_path)
    repo.write({"memtend.toml": f"baseline = '{path.format(outside=tmp_path)}'"})

    memtend("check", "--write-baseline", expect=2)

    assert not list(tmp_path.rglob("out"))


def test_another_kind_of_file_is_never_overwritten(repo, memtend):
    assert "not a baseline" in memtend("check", "--write-baseline", "--baseline", "CLAUDE.md", expect=2).stderr
    assert repo.read("CLAUDE.md") == NOTES


@pytest.mark.parametrize(
    ("text", "complaint"),
    [('{"memtend_baseline": 2}', "newer memtend"), ('{"memtend_baseline": 1}\n\n{"file": 1}', ":3: expected")],
)
def test_a_bad_file_is_refused_with_the_cause(repo, memtend, text, complaint):
    repo.write({BASELINE: text})

    assert complaint in memtend("check", expect=2).stderr


def test_writing_settles_a_merge_conflict(repo, memtend):
    header, first, second = repo.read(BASELINE).splitlines()
    repo.write({BASELINE: f"{header}\n<<<<<<< HEAD\n{second}\n=======\n{first}\n>>>>>>> side\n"})

    assert ":2: a merge conflict" in memtend("check", expect=2).stderr
    memtend("check", "--write-baseline")
    assert repo.read(BASELINE).splitlines() == [header, first, second]


def test_private_notes_are_recorded_only_outside_the_repository(repo, memtend, tmp_path):
    (tmp_path / "MEMORY.md").write_text(NOTES)
    notes = ("check", tmp_path / "MEMORY.md", "--repo", ".")

    assert "not recorded" in memtend(*notes, "--write-baseline", expect=1).stderr
    assert len(recorded(repo)) == 2
    memtend(*notes, "--baseline", tmp_path / "mine", "--write-baseline")
    memtend(*notes, "--baseline", tmp_path / "mine")


def test_garden_still_asks(memtend):
    assert memtend.garden()["proposed"] == 2


@pytest.mark.parametrize(
    ("rules", "is_tracked", "warns"),
    [("*.log\n*.jsonl\n", False, True), (f"*.jsonl\n!{BASELINE}\n", False, False), ("*.jsonl\n", True, False)],
)
def test_writing_one_that_git_would_not_add_gives_a_warning(repo, memtend, rules, is_tracked, warns):
    if is_tracked:
        repo.commit({BASELINE: repo.read(BASELINE)})
    repo.write({".gitignore": rules})

    said = memtend("check", "--write-baseline").stderr

    assert ("git ignores" in said, "(see .gitignore:2)" in said) == (warns, warns)


def test_entries_and_sarif_fingerprints_are_those_that_users_have_stored(repo, memtend):
    assert repo.read(BASELINE).splitlines()[1:] == [
        '{"file": "CLAUDE.md", "kind": "path", "claim": "src/a.py", "wording": "6653637416d0"}',
        '{"file": "CLAUDE.md", "kind": "path", "claim": "src/b.py", "wording": "94bd75c52d8f"}',
    ]
    (repo.root / BASELINE).unlink()

    (run,) = json.loads(memtend("check", "--format", "sarif", expect=1).stdout)["runs"]

    assert [result["partialFingerprints"] for result in run["results"]] == [
        {"claim/v1": "837d4f3379880e10514b8957ffed0f35:1"},
        {"claim/v1": "ad925877fd94ab395b06f3df32d607c9:1"},
    ]
