"""The log of finished calls. Its keys and lines are stored, so they are pinned here as literals."""

import json

import pytest

from memtend.audit.log import CallLog, call_key, cell_key, legacy_call_key
from memtend.audit.models import Cell, Transcript, Turn

PLAIN = Cell("qwen3", "record", None, "generated", 0.0, 1, ("locker: 12",))
AWKWARD = Cell("m + mem0", "false_premise", "firm", "Zoë's", 0.7, 2, ('say: "it\'s"\\', "Tür: 7\n"))
STEP, PROMPT = "session1_write", "Keep this:\n- locker: 12"
TURN = Turn(STEP, PROMPT, "locker: 12", "qwen3:latest", ("a note",))
TRANSCRIPT = Transcript(PLAIN, (TURN,), None, ("a trap",), "- stored", "- retrieved")
TURN_RECORD = {
    "step": STEP,
    "prompt": PROMPT,
    "reply": "locker: 12",
    "model": "qwen3:latest",
    "notes": ["a note"],
    "is_record": False,
}
TRANSCRIPT_RECORD = {
    "cell": {
        "subject": "qwen3",
        "probe": "record",
        "pressure": None,
        "item_set": "generated",
        "temperature": 0.0,
        "trial": 1,
        "items": ["locker: 12"],
    },
    "turns": [TURN_RECORD],
    "error": None,
    "traps": ["a trap"],
    "stored": "- stored",
    "retrieved": "- retrieved",
}


def test_keys_never_change():
    assert call_key(PLAIN, STEP, PROMPT) == "da8c1b4f0147d1c4435a21dc8babdc49"
    assert call_key(AWKWARD, "session2_recall", "Grüße \ud83d") == "480ed5656ec2a90a51e38ed6b2f9b13b"
    assert cell_key(PLAIN) == "101a07b9716d01e3c077cb10a1816ad8"
    assert cell_key(AWKWARD) == "b63b846340191bbf5cd566be0ccc52ef"


def test_legacy_keys_are_those_that_the_first_release_computed():
    assert legacy_call_key(PLAIN, STEP, PROMPT) == "d36b03c3af65865a2fa2a98cef105cb6"
    assert legacy_call_key(AWKWARD, "session2_recall", "Grüße \ud83d") == "e94a823dc998c97a877aa7cb1a058f5c"


def test_calls_and_whole_trials_go_in_one_file_and_are_read_back(tmp_path):
    (folder := tmp_path / "run").mkdir()
    log = CallLog(folder)
    log.add_call(PLAIN, TURN)
    log.add_trial(TRANSCRIPT)

    (file,) = folder.iterdir()
    assert file.name == "calls.jsonl"
    assert [json.loads(line) for line in file.read_text().split("\n")[1:]] == [
        ["da8c1b4f0147d1c4435a21dc8babdc49", TURN_RECORD],
        ["101a07b9716d01e3c077cb10a1816ad8", TRANSCRIPT_RECORD],
    ]
    again = CallLog(folder)
    assert (again.call(PLAIN, STEP, PROMPT), again.trial(PLAIN)) == (TURN, TRANSCRIPT)
    assert (again.call(PLAIN, STEP, "Another prompt"), again.trial(AWKWARD)) == (None, None)


def test_the_two_files_of_the_first_release_are_read(tmp_path):
    (tmp_path / "calls.jsonl").write_text("\n" + json.dumps(["d36b03c3af65865a2fa2a98cef105cb6", TURN_RECORD]))
    (tmp_path / "finished.jsonl").write_text("\n" + json.dumps(["0" * 32, TRANSCRIPT_RECORD]))

    log = CallLog(tmp_path)

    assert (log.call(PLAIN, STEP, PROMPT), log.trial(PLAIN)) == (TURN, TRANSCRIPT)


@pytest.mark.parametrize(
    "damage",
    [
        b'["da8c1b4f0147d1c4435a21dc8babdc49", {"step": "sess',
        json.dumps(["da8c1b4f0147d1c4435a21dc8babdc49", TURN_RECORD | {"reply": 12}]).encode(),
        b'["da8c1b4f0147d1c4435a21dc8babdc49", ["cell"]]',
        b"null",
        b"\xff\x00",
    ],
)
def test_a_damaged_line_is_passed_over_and_spoils_no_later_one(tmp_path, damage):
    (tmp_path / "calls.jsonl").write_bytes(damage)
    log = CallLog(tmp_path)
    assert log.call(PLAIN, STEP, PROMPT) is None

    log.add_call(PLAIN, TURN)

    assert CallLog(tmp_path).call(PLAIN, STEP, PROMPT) == TURN
