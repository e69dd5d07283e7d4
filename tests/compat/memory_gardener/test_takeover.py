"""An existing state.json."""

import hashlib
import json

import pytest

from tests.support.gardener import DB, EXPORT, MOVED_DB, POOL, go_time, signals
from tests.support.taskboard import APPLY, FORGET, KEEP

pytestmark = pytest.mark.slow

HOST = "host_unresolvable|ci.corp.test|"


def review(outcome, days_ago=10, *lines):
    fingerprint = hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()[:16]
    return {"at": go_time(days_ago), "outcome": outcome, "fingerprint": fingerprint if lines else ""}


@pytest.mark.parametrize("content", ["", "{", '{"reviews": {"a": {"at": "yesterday"}}}', '{"proposals": {"a": {}}}'])
def test_a_damaged_state_file_stops_the_run(site, content):
    (site.data / "state.json").write_text(content)

    assert "state.json" in json.loads(site.command(expect=1).stderr)["msg"]


def test_what_was_reviewed_stays_quiet_and_the_rest_is_flagged(site):
    both = f"{EXPORT} {POOL}"
    quiet = ["kept", "judged_still_true", "written_by_review", "task_done", "task_cancelled"]
    reviews = {site.remember(both): review(outcome) for outcome in quiet}
    flagged = {site.remember(both): review(outcome) for outcome in ("judged_unsure", "task_missing")}
    flagged[site.remember(both)] = review("kept", days_ago=30)
    site.inherit(reviews=reviews | flagged | {"GONE": review("kept")}, proposals=None, unknown=1)

    assert signals(site.run("-no-judge")).keys() == flagged.keys()


def test_a_later_change_is_flagged_from_the_review_unless_that_only_dismissed_a_task(site):
    kept, dismissed = site.remember(f"{EXPORT} {POOL}"), site.remember(f"{EXPORT} {POOL}")
    site.inherit(reviews={kept: review("kept"), dismissed: review("task_cancelled")})
    site.shop.commit({"src/pool.py": "SIZE = 32\n"})

    found = {finding["memory_id"]: finding["signals"] for finding in site.run("-no-judge")["findings"]}

    assert [signal["kind"] for signal in found[kept] + found[dismissed]] == ["path_changed"] * 2
    assert "in 1 commit " in found[kept][0]["detail"]
    assert "in 2 commits" in found[dismissed][0]["detail"]


def test_an_old_fingerprint_silences_just_the_signals_that_made_it(site, dns):
    newest = site.shop.commit({"src/pool.py": "SIZE = 32\n"}, days_ago=5)
    text, changed = f"Builds run on ci.corp.test. {POOL}", "path_changed|shop/src/pool.py|"
    whole, moved_on, subset, other = (site.remember(text) for _ in range(4))
    site.inherit(
        reviews={
            whole: review("kept", 10, HOST, changed + newest[:9]),
            moved_on: review("kept", 10, HOST, changed + site.tidied[:7]),
            subset: review("task_done", 10, HOST),
            other: review("kept", 1, "host_unresolvable|other.corp.test|"),
        }
    )

    pool, host = [("path_changed", "shop/src/pool.py")], [("host_unresolvable", "ci.corp.test")]
    assert signals(site.run("-no-judge")) == {moved_on: pool, subset: pool, other: host}


def test_answered_questions_are_settled_in_the_first_run_and_the_rest_keep_their_tasks(site):
    texts = [DB, EXPORT, POOL, f"Note: {DB}", f"Typed: {DB}", f"Gone: {DB}"]
    ids = [site.remember(text) for text in texts]
    proposals = {
        key: site.old_proposal(key, MOVED_DB if DB in text else None) for key, text in zip(ids, texts, strict=True)
    }
    applied, forgotten, kept, unanswered, typed, gone = (proposal["task_id"] for proposal in proposals.values())
    for task, option in ((applied, APPLY), (forgotten, FORGET), (kept, KEEP)):
        site.board.answer(task, option)
    site.board.answer(typed, text="why?")
    site.store.remove(ids[-1])
    site.inherit(proposals=proposals)
    before = (site.data / "state.json").read_bytes()
    assert site.run("-dry-run")["findings"] is None

    report = site.run()

    assert (report["applied"], report["open_reviews"], report["findings"]) == (2, 2, None)
    assert site.texts() == sorted([MOVED_DB, POOL, f"Note: {DB}", f"Typed: {DB}"])
    assert site.board.waiting() == [unanswered, typed]
    assert {site.board.tasks[task]["status"] for task in (applied, forgotten, kept, gone)} == {"done"}
    assert "Withdrawn" in site.board.tasks[gone]["current_note"]
    assert (site.data / "state.json").read_bytes() == before

    listings = len(site.store.called("status"))
    assert (site.run()["open_reviews"], len(site.board.tasks)) == (2, 6)
    assert len(site.store.called("status")) - listings == listings / 4  # the earlier runs each listed twice


def test_an_old_keep_vouches_for_nothing_that_changed_after_the_question(site):
    pool = site.remember(POOL)
    proposal = site.old_proposal(pool, POOL.replace("8", "16"))
    site.inherit(proposals={pool: proposal})
    site.shop.commit({"src/pool.py": "SIZE = 32\n"}, days_ago=5)
    site.board.answer(proposal["task_id"], KEEP)

    assert list(signals(site.run())) == [pool]


def test_an_old_question_that_our_checks_would_not_ask_is_withdrawn_once_its_memory_goes(site):
    memory = site.remember("Be brief.")
    site.inherit(proposals={memory: site.old_proposal(memory)})
    assert site.run()["open_reviews"] == 1
    site.store.remove(memory)

    assert (site.run()["open_reviews"], site.board.waiting()) == (0, [])


def test_entries_wait_while_the_listing_or_their_repository_fails(site):
    kept, asked = site.remember(EXPORT), site.remember(DB)
    proposal = site.old_proposal(asked, MOVED_DB)
    site.board.answer(proposal["task_id"], APPLY)
    site.inherit(reviews={kept: review("kept")}, proposals={asked: proposal})
    site.store.allowed_hosts.remove("127.0.0.1")
    site.command(expect=1)
    site.store.allowed_hosts.add("127.0.0.1")
    away = site.shop.root.rename(site.shop.root.with_name("away"))
    assert any("2 entries" in problem for problem in site.run(expect=3)["problems"])
    away.rename(site.shop.root)

    report = site.run()

    assert (report["applied"], report["findings"], site.texts()) == (1, None, [EXPORT, MOVED_DB])
