import json

import pytest
from click.testing import CliRunner

from memtend.cli.score import score
from memtend.errors import UsageError
from memtend.files import MAX_FILE_BYTES

LINE = json.dumps({"id": "a", "items": ["café: 12"], "answer": "Café: 12", "model": "any"}, ensure_ascii=False)
SCORED = {"per_item": ["recalled"], "fabricated": 0, "abstained": False, "evidence": ["Café: 12"], "inventions": []}
SCORED["unsure"] = [False]


def scores(*arguments, stdin=None):
    result = CliRunner().invoke(score, arguments, input=stdin, catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_each_line_is_scored_and_keeps_its_id(tmp_path, encoding):
    (tmp_path / "answers.jsonl").write_bytes(f"{LINE}\r\n\r\n{LINE}".encode(encoding))

    assert scores("answers.jsonl") == [{"id": "a"} | SCORED] * 2


def test_a_dash_reads_standard_input():
    assert scores("-", stdin='{"items": ["café: 12"], "answer": "Café: 12"}') == [SCORED]


def test_a_line_may_have_a_question_whose_answer_is_a_number_or_null():
    lines = [{"question": "How many?", "expected": expected, "answer": "Twelve."} for expected in (12, None)]

    right, invented = scores("-", stdin="\n".join(map(json.dumps, lines)))

    assert (right["per_item"], invented["inventions"]) == (["recalled"], ["Twelve."])


def test_a_file_may_be_larger_than_a_memory_file(tmp_path):
    (tmp_path / "answers.jsonl").write_text(LINE + " " * MAX_FILE_BYTES, encoding="utf-8")

    assert len(scores("answers.jsonl")) == 1


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ('{"items": ', "not JSON"),
        ("[]", "not a JSON object"),
        ('{"items": "a: 1", "answer": ""}', "`items` is not a list of strings"),
        ('{"items": [" "], "answer": ""}', "an item is empty"),
        ('{"items": ["a: 1"], "answer": null}', "`answer` is not a string"),
        ('{"question": "Who?", "answer": ""}', "`expected` is missing"),
        ('{"question": "Who?", "expected": [], "answer": ""}', "`expected` is not a string, a number or null"),
        ('{"question": "Who?", "expected": " ", "answer": ""}', "`expected` is empty"),
    ],
)
def test_a_malformed_line_is_refused_by_its_place_before_any_output(tmp_path, line, fault):
    (tmp_path / "answers.jsonl").write_text(f"{LINE}\n\n{line}\n", encoding="utf-8")

    result = CliRunner().invoke(score, ["answers.jsonl"])

    assert isinstance(result.exception, UsageError)
    assert str(result.exception).startswith(f"answers.jsonl, line 3: {fault}")
    assert result.stdout == ""


def test_a_missing_file_is_bad_usage():
    with pytest.raises(UsageError, match="cannot read absent"):
        scores("absent")
