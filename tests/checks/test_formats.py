"""SARIF and GitHub annotations."""

import json

import pytest

from tests.support.repository import source

NOTES = "# Shop\n\n- Café 🙂 [src/db.py](src/db.py), and\n  then `src/export.py`.\n"


@pytest.fixture
def moved(repo):
    repo.commit({"src/db.py": source("db"), "src/export.py": source("export"), "CLAUDE.md": NOTES})
    repo.commit({"src/export.py": None})
    return repo.move("src/db.py", "src/pool.py")


def sarif(memtend, *arguments, expect=1):
    log = json.loads(memtend("check", *arguments, "--format", "sarif", expect=expect).stdout)
    assert log["version"] == "2.1.0"
    (run,) = log["runs"]
    return run


def test_a_result_has_its_rule_and_the_region_of_its_claim(repo, moved, memtend):
    run = sarif(memtend)
    result = run["results"][1]

    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "stale-path"
    assert (result["level"], result["fixes"]) == ("error", [])
    assert run["originalUriBaseIds"] == {"SRCROOT": {"uri": f"{repo.root.as_uri()}/"}}
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "CLAUDE.md", "uriBaseId": "SRCROOT"},
        "region": {"startLine": 4, "startColumn": 9, "endLine": 4, "endColumn": 22},
    }


def test_a_fix_mends_the_file(moved, memtend):
    lines = NOTES.split("\n")

    for change in sarif(memtend)["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"]:
        region, new = change["deletedRegion"], change["insertedContent"]["text"]
        line = lines[region["startLine"] - 1]
        lines[region["startLine"] - 1] = line[: region["startColumn"] - 1] + new + line[region["endColumn"] - 1 :]

    assert "\n".join(lines) == NOTES.replace("db.py", "pool.py")


def test_fingerprints_tell_twins_apart_and_survive_moved_lines(repo, moved, memtend):
    def fingerprints(notes):
        repo.write({"CLAUDE.md": notes})
        return [result["partialFingerprints"]["claim/v1"] for result in sarif(memtend)["results"]]

    before = fingerprints(NOTES * 2)

    assert len(set(before)) == 4
    assert fingerprints(f"A new line.\n\n{NOTES * 2}") == before


def test_problems_are_notifications(repo, memtend):
    repo.commit({"AGENTS.md": b"\0"})

    run = sarif(memtend, expect=3)

    (invocation,) = run["invocations"]
    (notification,) = invocation["toolExecutionNotifications"]
    assert (run["results"], invocation["executionSuccessful"], notification["level"]) == ([], False, "error")
    assert "AGENTS.md" in notification["message"]["text"]


def test_a_note_outside_the_repository_has_an_absolute_uri(moved, memtend, tmp_path):
    (tmp_path / "my notes.md").write_text(NOTES)

    (location,) = sarif(memtend, tmp_path / "my notes.md", "--repo", ".")["results"][0]["locations"]

    assert location["physicalLocation"]["artifactLocation"] == {"uri": f"{tmp_path.as_uri()}/my%20notes.md"}


def test_an_annotation_gives_place_cause_and_fix(moved, memtend):
    assert memtend("check", "--format", "github", expect=1).stdout.splitlines()[0] == (
        "::error file=CLAUDE.md,line=3,col=22,endColumn=31,title=stale path::"
        f"src/db.py: renamed to src/pool.py in {moved[:7]}%0Afix: src/db.py -> src/pool.py"
    )


def test_a_files_name_cannot_start_a_command(repo, moved, memtend):
    files = {"a,b%\r\n::debug::1.md": "See `src/db.py`.", "\n::debug::2.md": b"\0"}
    repo.commit(files)

    finding, problem, _ = memtend("check", *files, "--format", "github", expect=1).output.splitlines()

    assert finding.startswith("::error file=a%2Cb%25%0D%0A%3A%3Adebug%3A%3A1.md,line=1,")
    assert problem.startswith("::warning ")


def test_nor_can_a_bad_setting(repo, memtend):
    repo.commit({"memtend.toml": '"\\n::debug::x" = 1'})

    (line,) = memtend("check", "--format", "github", expect=2).output.splitlines()

    assert line.startswith("::error title=memtend::")
