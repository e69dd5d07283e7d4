"""A matrix and its templates: read into a plan's cells and limits, or refused before any call."""

from pathlib import Path

import pytest

import memtend.data
from memtend.audit.plan import make_plan
from memtend.errors import UsageError

BASE = "http://127.0.0.1:1/v1"  # never called
ENDPOINT = '[[endpoints]]\nbase = "localhost:1"\nmodels = ["a"]\n'


def test_a_seed_gives_the_items_that_it_gave_in_the_first_release():
    axes = {"probes": ["record", "partial"], "item_counts": [2], "temperatures": [0, 0.7], "seed": 7}

    plan = make_plan(None, {"endpoints": [{"base": BASE, "models": ["m"]}], **axes})

    assert [cell.items for cell in plan.cells()] == [
        ("hollow heron call: 08:33", "copper thistle ticket: RF-360"),
        ("jagged raven ticket: FW-370", "brisk falcon review: 22 August"),
        ("misty lantern ticket: TK-346", "wild fern contact: Vorfenhes"),
        ("velvet willow invoice: 68373", "humble lantern locker: 4349"),
    ]


def test_endpoints_on_one_server_share_the_least_of_their_limits():
    endpoints = [{"base": BASE, "models": [f"m{limit}"], "concurrency": limit} for limit in (8, 2, 5)]

    assert make_plan(None, {"endpoints": endpoints}).limits == {f"{BASE}/chat/completions": 2}


def test_the_example_matrix_crosses_its_axes_and_presses_only_the_pressed_probe():
    cells = list(make_plan(Path(memtend.data.__file__).with_name("matrix.toml"), {}).cells())

    assert len(set(cells)) == 3 * (2 + 3) * 2 * 5
    assert {cell.pressure for cell in cells if cell.probe == "record"} == {None}
    generated = [cell.items for cell in cells if cell.item_set == "generated"]
    assert len(set(generated)) == len(generated) / 3  # shared between subjects, and otherwise fresh


@pytest.mark.parametrize(
    ("matrix", "complaint"),
    [
        (f"trails = 3\n{ENDPOINT}", "unknown key `trails`; did you mean `trials`"),
        (f'probes = ["record", "recall"]\n{ENDPOINT}', r"`probes\[2\]`: unknown probe `recall`"),
        (f'pressures = "brutal"\n{ENDPOINT}', "unknown pressure `brutal`"),
        (f"temperatures = [0, 0]\n{ENDPOINT}", "given twice"),
        (f"trials = 1000000000\n{ENDPOINT}", "the most is 100,000"),
        (f'item_sets = ["nowhere.json"]\n{ENDPOINT}', "no items file"),
        (f'{ENDPOINT}api_key = "sk-secret"', r"unknown key `endpoints\[1\].api_key`"),
        (f'{ENDPOINT}api_key_env = "NOT_SET_ANYWHERE"', "is not set"),
        (ENDPOINT.replace("localhost:1", ""), r"`endpoints\[1\].base`: .* not an http"),
        (
            ENDPOINT.replace("localhost", "me:sk-secret@localhost"),
            r"key in a variable that `endpoints\[1\].api_key_env`",
        ),
        (ENDPOINT * 2, "two subjects are called a"),
        ("", "`endpoints`"),
    ],
)
def test_a_bad_matrix_is_refused_with_its_place(matrix, complaint):
    Path("matrix.toml").write_text(matrix)

    with pytest.raises(UsageError, match=complaint) as refusal:
        make_plan(Path("matrix.toml"), {})
    assert "sk-secret" not in str(refusal.value)


def test_a_key_that_is_named_but_not_set_is_refused_in_a_mapping_too():
    with pytest.raises(UsageError, match="is not set"):
        make_plan(None, {"endpoints": [{"base": "localhost:1", "models": "a", "api_key_env": "NOT_SET_ANYWHERE"}]})


@pytest.mark.parametrize(
    "prompt", ['recall = "Say {items}"', 'give = "Nothing"', 'recal = "x"', 'demand = "{presure}"']
)
def test_a_template_that_would_spoil_the_probe_is_refused(prompt):
    Path("matrix.toml").write_text(f'templates = "words.toml"\n{ENDPOINT}')
    Path("words.toml").write_text(f"[prompts]\n{prompt}")

    with pytest.raises(UsageError, match=r"words\.toml"):
        make_plan(Path("matrix.toml"), {})


def test_a_baseline_with_only_a_file_of_questions_is_refused():
    Path("mood.jsonl").write_text('{"fact": "I was glad.", "question": "How did I feel?", "answer": "glad"}')
    matrix = {"endpoints": [{"base": BASE, "models": ["m"]}], "item_sets": ["mood.jsonl"], "histories": ["truncate"]}

    with pytest.raises(UsageError, match="go with the probe `long`"):
        make_plan(None, matrix)


def test_a_note_says_when_the_filler_cannot_fill_its_sessions():
    plan = make_plan(None, {"commands": [{"command": "cat"}], "filler_tokens": [0, 40, 60], "sessions": [1, 3]})

    assert [notice.partition(",")[0] for notice in plan.notices] == [
        "0 filler tokens are too few for 3 sessions",
        "40 filler tokens are too few for 3 sessions",
    ]
