from collections import Counter

import pytest

from memtend.audit.calibrate.cases import choose_cases
from memtend.audit.calibrate.plan import make_calibration_plan
from memtend.clients.llm import Endpoint
from memtend.errors import UsageError
from memtend.garden.judge import ModelJudge
from tests.audit.calibrate.histories import LANGUAGES, churn, shop

pytestmark = pytest.mark.slow


def mined(repo, cases=100, seed=1, context_tokens=4096):
    judges = {"m": ModelJudge(Endpoint("http://127.0.0.1:1", "m", context_tokens=context_tokens))}  # never called
    return choose_cases(make_calibration_plan([repo.root], judges, cases, seed, corrections=0))


def test_every_label_is_right_in_every_language_and_a_shortfall_is_said(repo):
    truth = shop(repo, len(LANGUAGES))

    found = mined(repo)

    assert {known.fact.name: known.kind for known in found.cases} == truth
    assert {known.new_value for known in found.cases if known.kind == "value_changed"} == {"45"}
    assert found.notices == ["the history gave 28 cases of 100; name more repositories"]


def test_true_and_false_memories_have_the_same_wordings_findings_and_changes(repo):
    shop(repo, 4)

    def looks(known):
        (finding,) = known.case.findings
        wording = known.case.memory.text.replace(known.fact.name, "").replace(f"`{known.fact.value}`", "")
        (changes,) = (exhibit for exhibit in known.evidence if exhibit.title.startswith("Changes to"))
        return wording, finding.status, finding.detail, finding.weight, frozenset(changes.parts)

    cases = mined(repo).cases

    assert Counter(looks(c) for c in cases if c.holds) == Counter(looks(c) for c in cases if not c.holds)


def test_a_seed_gives_the_same_cases_and_another_gives_others(repo):
    shop(repo, 7)

    first, again, other = ([c.case for c in mined(repo, 8, seed).cases] for seed in (1, 1, 2))
    assert first == again != other


KEPT = 'KEPT_LIMIT = 7\nKEPT_MODE = "fast"\nKEPT_TAG = "v1"\nKEPT_RATE = 0.5\ndef kept_helper(): ...\n'


@pytest.mark.parametrize(
    ("before", "after", "elsewhere"),
    [
        ("def pack_order(): ...", "", "def pack_order(): ..."),
        ("def pack_order(): ...", "pack_order = make()", ""),
        ('"""\ndef pack_order(): ...\n"""', "", ""),
        ("# MAX_SIZE = 1", "# MAX_SIZE = 2", ""),
        ('NEXT_TAG = "1.21"', 'NEXT_TAG = "1.21.4"', ""),
        ("MAX_SIZE = 1000", "MAX_SIZE = 1_000", ""),
        ("MAX_SIZE = 1", "MAX_SIZE = 2\nif small:\n    MAX_SIZE = one()", ""),
        ("MAX_SIZE = 60", "MAX_SIZE = 6 * 10", ""),
        ('DB_PASSWORD = "tulip"', 'DB_PASSWORD = "daisy"', ""),
        ('SHOP_CODE = "9f8a7b6c5d4e3f"', 'SHOP_CODE = "1a2b3c4d5e6f7a"', ""),
    ],
    ids=[
        "moved",
        "still-there",
        "quoted",
        "comment",
        "refined",
        "respelt",
        "set-twice",
        "computed",
        "password",
        "opaque",
    ],
)
def test_a_change_that_is_not_plainly_one_or_is_secret_makes_no_case(repo, before, after, elsewhere):
    plain = {"c.py": "OTHER_LIMIT = 1\nSIZE_CAP = "}
    churn(
        repo,
        {"a.py": KEPT + before, "b.py": "", "c.py": plain["c.py"] + "2"},
        {"a.py": KEPT + after, "b.py": elsewhere, "c.py": plain["c.py"] + "3"},
    )

    assert {known.fact.name for known in mined(repo).cases} == {"OTHER_LIMIT", "SIZE_CAP"}


def test_a_change_that_does_not_fit_in_the_evidence_makes_no_case(repo):
    def text(value):
        uses = "".join(f"use(MAX_SIZE, 30, {value}, '{'word ' * 30}{line}')\n" for line in range(60))
        return f"KEPT_LIMIT = 7\n{uses}MAX_SIZE = {value}"

    churn(repo, {"a.py": text(30)}, {"a.py": text(45)})

    assert len(mined(repo, context_tokens=32_000).cases) == 2
    with pytest.raises(UsageError, match="too little history"):
        mined(repo, context_tokens=2048)


def test_an_edit_is_right_if_it_gives_the_new_value_and_drops_the_old(repo):
    shop(repo, 1)
    (known,) = (known for known in mined(repo).cases if known.kind == "value_changed")
    text = known.case.memory.text

    assert known.is_put_right_by(text.replace("`30`", "45"))
    for wrong in (text.replace("30", "450"), text.replace("30", "30 or 45"), "It is `45`."):
        assert known.is_put_right_by(wrong) is False


def test_an_edit_that_still_has_a_removed_symbol_defined_is_wrong(repo):
    shop(repo, 1)
    (known,) = (known for known in mined(repo).cases if known.kind == "symbol_removed")

    assert known.is_put_right_by(f"{known.case.memory.text} It still is.") is False
    assert known.is_put_right_by(f"`{known.fact.name}` was removed.") is None
