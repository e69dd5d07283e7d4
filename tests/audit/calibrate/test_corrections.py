import random

import pytest

from memtend.audit.calibrate.cases import choose_cases
from memtend.audit.calibrate.corrections import mined_pairs
from memtend.audit.calibrate.plan import make_calibration_plan
from memtend.audit.calibrate.trials import ModelCall, review_known_case
from memtend.clients.llm import Reply
from memtend.garden.judge import CommandJudge
from memtend.garden.review import review
from memtend.git import Git
from tests.audit.calibrate.histories import corrected, reply

pytestmark = pytest.mark.slow

JUDGE = CommandJudge("never run")


def chosen(repo):
    """The memory before its correction, then after."""
    cases = choose_cases(make_calibration_plan([repo.root], {"j": JUDGE}, 2, 1, corrections=5)).cases
    return sorted(cases, key=lambda known: known.holds)


def answer(known, text):
    return review_known_case(known, JUDGE, lambda *_: ModelCall(Reply(text, "j"), 1))


def test_a_correction_is_judged_on_the_source_of_its_day_and_must_be_quoted_against(repo):
    corrected(repo)
    repo.commit({"src/sessions.py": "def open_sessions():\n    return connect_mongo(sessions_url)\n"})

    false, true = chosen(repo)

    assert [(known.kind, known.case.memory.text) for known in (false, true)] == [
        ("mined_false", "Sessions are opened with `connect_redis`."),
        ("mined_true", "Sessions are opened with `connect_postgres`."),
    ]
    assert false.case.findings[0].detail == true.case.findings[0].detail
    assert "`connect_redis` left src/sessions.py" in false.case.findings[0].detail
    quoted = answer(false, reply("obsolete", quote="return connect_postgres(sessions_url)"))
    assert "mongo" not in quoted.question
    assert "with `connect_postgres`" not in quoted.question
    assert [quote.place for quote in quoted.judgement.quotes] == ["src/sessions.py:2"]
    assert answer(false, reply("obsolete")).judgement.verdict == "unsure"

    text = false.case.memory.text
    edits = [text.replace("redis", "postgres"), text.replace("redis", "sqlite"), f"{text} Mostly.", "Sessions open."]
    assert [false.is_put_right_by(edit) for edit in edits] == [True, False, False, None]


def test_a_case_gets_the_prompt_and_the_judgement_that_the_garden_gives(repo):
    corrected(repo)
    false, _ = chosen(repo)
    edits = [{"find": "connect_redis", "replace": "connect_postgres"}]
    said = Reply(reply("needs_update", edits=edits, quote="return connect_postgres(sessions_url)"), "j")
    queries = []

    in_garden = review(false.case, JUDGE, lambda _, query: queries.append(query) or said)
    here = review_known_case(false, JUDGE, lambda _, query: queries.append(query) or ModelCall(said, 1))

    assert queries[0] == queries[1]
    assert here.judgement == in_garden
    assert in_garden.replacement


def test_only_a_revision_that_the_source_bears_out_is_a_correction(repo):
    source = (
        "def load_cart(): ...\ndef save_cart(): ...\ndef pay_now(): ...\ndef ship_now(): ...\nnode_version = '20.1'\n"
    )
    revisions = {
        "Carts come from `read_cart`.": "Carts come from `load_cart`.",
        "We build on node 18.4 only.": "We build on node 20.1 only.",
        "For example, call `load_cart` first.": "For example, call `save_cart` first.",  # both are there
        "Refunds will be `refund_all`.": "Refunds will be `refund_each`.",  # neither is
        "Saving is `Cart::save_cart`, always.": "Saving is `save_cart` of Cart, always.",
        "Stop after 5 rounds of review.": "Stop after 30 rounds of review.",
    }
    undone, with_code = "Paying is done by `pay_later`.", "Shipping is done by `ship_later`."

    def commit(*notes, code=source):
        return repo.commit({"AGENTS.md": "".join(f"- {note}\n" for note in notes), "cart.py": code})

    commit(*revisions, undone, with_code)
    commit(*revisions.values(), undone.replace("later", "now"), with_code)
    tip = commit(*revisions.values(), undone, with_code.replace("later", "now"), code=f"{source}step(1)\n")

    pairs = mined_pairs(Git(repo.root), tip, random.Random(1))

    assert [false.case.memory.text for false, _ in pairs] == list(revisions)[:2]
