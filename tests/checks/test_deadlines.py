import time
from datetime import date, timedelta

import pytest

from tests.support.repository import DAY


def day(offset):
    return (date.fromtimestamp(time.time()) + timedelta(days=offset)).isoformat()  # noqa: DTZ012


def flagged_lines(repo, memtend, lines, days_ago):
    repo.commit({"CLAUDE.md": "".join(f"- {line.format(day(-10))}\n" for line in lines)}, days_ago=days_ago)
    return [lines[finding["line"] - 1] for finding in memtend.json("check")["findings"]]


def test_a_date_that_was_ahead_when_it_was_written_has_passed(repo, memtend):
    deadlines = [
        "Merge freeze until {}.",
        "Review the vendor list by {}",
        "**Deadline:** Friday, `{}`",
        "The token expires on {}T00:00:00Z.",
        "Keine Merges bis zum {}.",
        "{}までマージ禁止。",
    ]
    others = [
        "Orders from before {} have no currency.",
        "[x] Ship by {}",
        "Ship by {} (done)",
        "~~Freeze until {}~~",
        "Freeze until {}, extended to " + day(30),
        "Write a limit in full, for example until {}.",
        "Superseded by {}-add-orders.",
        "Freeze until {}. <!-- memtend: ignore -->",
    ]

    assert flagged_lines(repo, memtend, deadlines + others, days_ago=30) == deadlines


def test_a_date_that_was_already_behind_counts_only_in_a_sentence_about_the_present(repo, memtend):
    deadlines = [
        "There is a merge freeze until {}.",
        "No deploys until {}.",
        "Until {}, do not merge.",
        "Releases are paused until {}.",
        "We must finish the migration by {}.",
    ]
    history = [
        "We used Redis until {}.",
        "The freeze was in force until {}.",
        "Until {} the job ran on the raster, which is blind to slots.",
        "The table held no rows until {}.",
        "Four occurrences by {}.",
        "The constants that shipped until {} are wrong.",
    ]

    assert flagged_lines(repo, memtend, deadlines + history, days_ago=0) == deadlines


@pytest.mark.parametrize("written", [day(0), day(5), "2026-02-30", "9999-12-31"])
def test_today_a_later_day_and_an_unreal_one_have_not_passed(repo, memtend, written):
    repo.commit({"CLAUDE.md": f"There is a merge freeze until {written}.\n"}, days_ago=30)

    assert memtend.json("check")["findings"] == []


def test_the_last_result_is_not_repeated_once_a_deadline_passes(repo, memtend, monkeypatch):
    repo.commit({"CLAUDE.md": f"There is a merge freeze until {day(2)}.\n"})
    assert memtend.json("check")["findings"] == []

    later = time.time() + 4 * DAY
    monkeypatch.setattr(time, "time", lambda: later)

    assert [finding["kind"] for finding in memtend.json("check")["findings"]] == ["deadline"]


def test_a_warning_is_shown_in_every_format_and_fails_nothing(repo, memtend):
    repo.commit({"CLAUDE.md": f"There is a merge freeze until {day(-10)}.\n"}, days_ago=30)

    (finding,) = memtend.json("check")["findings"]
    assert (finding["status"], finding["warning"], finding["age_days"]) == ("doubtful", True, 30)
    assert f"CLAUDE.md:1: doubtful deadline {day(-10)}: this deadline has passed" in memtend("check").stdout
    assert memtend("check", "--format", "github").stdout.startswith("::warning file=CLAUDE.md,line=1,")
    assert '"level": "warning"' in memtend("check", "--format", "sarif").stdout


def test_the_garden_asks_about_a_warning_without_its_model_and_a_keep_holds(repo, memtend, model):
    repo.commit({"CLAUDE.md": f"There is a merge freeze until {day(-10)}.\n"}, days_ago=30)

    report = memtend.garden(*model.flags)
    assert (report["proposed"], report["judged"], report["proposals"][0]["age_days"]) == (1, 0, 30)

    memtend.answer("--keep")
    assert memtend.garden()["open"] == 0
