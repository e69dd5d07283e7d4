"""memory-gardener's wrong or lost writes (1 to 6), and its crashes and stuck work (7 to 11)."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.endpoint import Response
from tests.support.gardener import DB, EXPORT, MOVED_DB, POOL, verdict
from tests.support.mcp import SERVER_ERROR, STALL
from tests.support.processes import wait_until
from tests.support.repository import DAY, source
from tests.support.taskboard import ANA, APPLY, FORGET, KEEP

pytestmark = pytest.mark.slow

DOUBLED = verdict("needs_update", edits={"holds 8": "holds 16"})


def query(site, statement):
    with closing(sqlite3.connect(site.home / "ledger.sqlite")) as ledger, ledger:
        return ledger.execute(statement).fetchall()


def test_01_a_comment_never_overrides_the_option_typed_words_are_confirmed_and_a_write_is_undone(site, memtend):
    kept, questioned = site.ask(DB, EXPORT)
    site.board.answer(kept, KEEP, "looks fine")
    site.board.answer(questioned, text="why?")

    assert (site.run()["applied"], site.texts()) == (0, [EXPORT, DB])
    assert site.board.waiting() == [questioned]
    assert any("+ why?" in note for note in site.board.notes(questioned))

    site.board.answer(questioned, "Apply my words")
    assert (site.run()["applied"], site.texts()) == (1, [DB, "why?"])
    with site.shell():
        (write,) = memtend.json("history")["writes"]
        memtend("undo", write["id"])
    assert (write["before"], site.texts()) == (EXPORT, [EXPORT, DB])


def test_02_an_answer_outlasts_a_changed_principal_and_a_missing_embedding_model(site):
    (task,) = site.ask(DB)
    site.board.answer(task, APPLY)
    principal, site.board.principal = site.board.principal, "agent:other"
    assert site.run(expect=3)["open_reviews"] == 1

    site.board.principal, site.store.embedder_down = principal, True
    (failure,) = site.run(expect=3)["apply_failures"]
    assert failure.startswith(f"{site.store.live()[0]['id']}: ")

    site.store.embedder_down = False
    assert (site.run()["applied"], site.texts()) == (1, [MOVED_DB])


def test_03_tasks_stay_out_of_the_pickup_lane_and_finishing_one_drops_no_answer(site):
    finished, cancelled = site.ask(DB, EXPORT)
    site.board.answer(finished, APPLY)
    site.board.answer(cancelled, FORGET)
    assert {task["visibility"] for task in site.board.tasks.values()} == {"team"}
    site.board.finish(finished)
    site.board.cancel(cancelled)

    assert (site.run()["applied"], site.texts()) == (2, [MOVED_DB])


def test_04_the_summary_is_corrected_too_and_no_marker_is_added(site):
    site.remember(DB, summary="Queries: src/db.py")
    site.board.answer(site.run()["findings"][0]["task_id"], APPLY)

    site.run()

    (memory,) = site.store.live()
    assert (memory["content"], memory["summary"]) == (MOVED_DB, "Queries: src/storage/db.py")


def test_05_evidence_is_checked_again_and_an_edited_answer_is_seen_with_its_author(site, memtend):
    restored, edited = site.ask(EXPORT, DB)
    site.board.answer(restored, FORGET)
    site.board.answer(edited, FORGET)
    site.board.edit_answer(edited, APPLY)
    site.shop.commit({"src/export.py": source("export")}, "Bring exports back")

    (failure,) = site.run(expect=3)["apply_failures"]

    assert "no longer stand" in failure
    assert site.texts() == [EXPORT, MOVED_DB]
    with site.shell():
        assert [write["by"] for write in memtend.json("history")["writes"]] == [ANA]


def test_06_people_see_a_diff_and_evidence_and_are_offered_nothing_that_the_store_would_refuse(site):
    site.model.script = lambda request: DOUBLED
    full = f"{DB} {'word ' * 4000}"[:16_383] + "."

    pool, too_long, secret = site.ask(POOL, full, f"{DB} Use api_key=abcdefghijkl there.")

    notes = "\n".join(site.board.notes(pool))
    assert all(part in notes for part in (f"- {POOL}", f"+ {POOL.replace('8', '16')}", "Tidy up", "+SIZE = 16"))
    assert [site.board.question(task)["options"] for task in (too_long, secret)] == [[FORGET, KEEP]] * 2


def test_07_a_second_run_is_locked_out_and_a_kill_orphans_no_task(site):
    site.remember(DB)
    site.board.inject(STALL, "task_escalate")
    command = [sys.executable, "-c", "from memtend.compat.memory_gardener.cli import main; main()"]
    with subprocess.Popen(command, env=site.environment()) as first:
        try:
            (task,) = wait_until(site.board.waiting)
            assert "another garden is running" in site.command(expect=1).stderr
        finally:
            first.kill()
    site.board.answer(task, APPLY)

    assert (site.run()["applied"], site.texts(), list(site.board.tasks)) == (1, [MOVED_DB], [task])


def test_08_a_half_made_proposal_resumes_without_another_judgement(site):
    site.remember(POOL)
    site.model.script = lambda request: DOUBLED
    site.board.inject(SERVER_ERROR, "task_escalate", times=99)
    site.run(expect=3)
    site.board.clear_faults()
    site.board.lapse_leases()
    site.model.script = lambda request: verdict("needs_update", edits={"holds 8": "now holds 16"})

    site.run()

    assert len(site.board.waiting()) == len(site.board.tasks) == len(site.model.requests) == 1


def test_09_a_write_whose_task_could_not_be_completed_is_still_known_as_ours(site):
    (task,) = site.ask(DB)
    site.board.answer(task, APPLY)
    site.board.inject(SERVER_ERROR, "task_complete", times=99)
    assert site.run(expect=3)["applied"] == 1
    site.board.clear_faults()
    site.board.lapse_leases()

    assert site.run()["applied"] == 0

    assert site.board.tasks[task]["status"] == "done"
    assert "The replacement was written" in site.board.tasks[task]["current_note"]
    assert len(site.store.called("supersede")) == 1


def test_10_a_question_about_a_memory_that_is_gone_is_withdrawn_and_its_reviews_are_pruned(site):
    withdrawn, kept = site.ask(DB, EXPORT)
    site.board.answer(kept, KEEP)
    for memory in site.store.live():
        site.store.remove(memory["id"])

    assert (site.run()["open_reviews"], site.board.tasks[withdrawn]["status"]) == (0, "done")
    assert query(site, "SELECT * FROM settled")

    query(site, f"UPDATE sightings SET gone_since = gone_since - {91 * DAY}")
    site.run()
    assert query(site, "SELECT * FROM settled") == query(site, "SELECT * FROM anchors") == []


def test_10_neither_ten_ignored_questions_nor_a_memory_that_times_out_stops_the_judging(site):
    ignored = [site.remember(f"{number}. {EXPORT}") for number in range(10)]
    site.inherit(proposals={key: site.old_proposal(key, days_ago=15) for key in ignored})
    site.remember(f"Slow: {EXPORT}")
    site.remember(POOL)
    site.variables["JUDGE_TIMEOUT"] = "1s"
    site.model.script = lambda request: Response(delay=60) if "Slow:" in str(request) else DOUBLED

    report = site.run()

    assert "Slow:" in str(site.model.requests[0])
    assert (report["proposed"], report["deferred"], report["open_reviews"]) == (1, 1, 11)


def test_11_every_write_has_a_key_where_taskboard_demands_one(site):
    site.board.mandatory_keys = True
    (task,) = site.ask(DB)
    site.board.answer(task, APPLY)

    assert (site.run()["applied"], site.board.tasks[task]["status"]) == (1, "done")
    assert site.board.called("task_claim")
