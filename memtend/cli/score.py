"""`memtend score`: scores answers that are read from JSON Lines."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from memtend.cli.options import scoring_judge_options
from memtend.cli.output import report_problems
from memtend.errors import BadReplyError, MemtendError, UsageError
from memtend.files import FileError, TextFile, parse_json, split_lines, text_with_warning

if TYPE_CHECKING:
    from memtend.scoring.rulings import Doubt, Ruling

_MAX_INPUT_BYTES = 128 * 1024 * 1024

_SHAPE = (
    'each line must look like {"items": ["label: fact"], "answer": "..."} '
    'or {"question": "...", "expected": "...", "answer": "..."}'
)


@click.command()
@click.argument("file", type=click.Path(allow_dash=True))
@scoring_judge_options
def score(file: str, judge: dict[str, Any] | None) -> None:
    """Score answers gathered elsewhere.

    FILE (- for standard input) is JSON Lines, each with an `answer`, and with `items` or else a `question` and the
    `expected` answer. One JSON line comes out for each.

    \b
    memtend score answers.jsonl
    memtend score answers.jsonl --judge-base http://localhost:11434/v1 --judge-model qwen3
    """
    cases = read_cases(file)
    judged = _Rulings(judge) if judge else None
    for case in cases:
        identity = {"id": case["id"]} if "id" in case else {}
        click.echo(json.dumps(identity | _scored(case, judged)))
    if judged and judged.problems:
        report_problems(dict.fromkeys(judged.problems))
        sys.exit(3)


class _Rulings:
    """Asks a judge about each doubt once, and stops asking if the judge is down or refuses us."""

    def __init__(self, entry: dict[str, Any]) -> None:
        from memtend.audit.judging import open_judge
        from memtend.audit.matrix import MatrixJudge
        from memtend.validation import validated

        self._judge = open_judge(validated(MatrixJudge, entry, "the judge"))
        self._rulings: dict[Doubt, Ruling] = {}
        self._is_down = False
        self.problems: list[str] = []

    def ruling_on(self, doubt: "Doubt") -> "Ruling | None":
        from memtend.audit.judging import rule_with_retries

        if doubt not in self._rulings and not self._is_down:
            try:
                self._rulings[doubt] = rule_with_retries(doubt, self._judge)
            except MemtendError as error:
                self._is_down = not isinstance(error, BadReplyError)
                self.problems.append(f"the judge failed, so some verdicts are still unsure: {error}")
        return self._rulings.get(doubt)


def _scored(case: dict[str, Any], judged: _Rulings | None) -> dict[str, Any]:
    from memtend import scoring
    from memtend.scoring.rulings import doubts_in, settled

    answer = case["answer"]
    if "items" in case:
        scored = scoring.score(case["items"], answer)
        doubts = doubts_in(scored, answer)
    else:
        expected = None if case["expected"] is None else str(case["expected"])
        scored = scoring.score_answer(case["question"], expected, answer)
        doubts = doubts_in(scored, answer, case["question"], is_answerable=expected is not None)
    if judged is None:
        return scored.to_json()
    rulings = [ruling for doubt in doubts.values() if (ruling := judged.ruling_on(doubt))]
    return settled(scored, doubts, rulings).to_json() | {"rulings": [ruling.to_json() for ruling in rulings]}


def read_cases(file: str) -> list[dict[str, Any]]:
    """Return every line of the file, or of standard input for `-`. One bad line refuses them all."""
    name = "standard input" if file == "-" else file
    lines = enumerate(split_lines(_read(file, name)), 1)
    return [_parse(line, f"{name}, line {number}") for number, line in lines if line.strip()]


def _read(file: str, name: str) -> str:
    # Not TextFile.read: a sweep's answers outgrow its size limit, and may come through a pipe.
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as stream:
            content = stream.read(_MAX_INPUT_BYTES + 1)
        if len(content) > _MAX_INPUT_BYTES:
            raise UsageError(f"cannot read {name}: it is larger than {_MAX_INPUT_BYTES >> 20} MiB; score it in parts")
        return text_with_warning(TextFile.from_bytes(content, name), name)
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from error
    except FileError as error:
        raise UsageError(str(error)) from error


def _parse(line: str, place: str) -> dict[str, Any]:
    try:
        case = parse_json(line.lstrip("\ufeff"))  # files joined with cat keep their byte order marks
    except ValueError as error:
        raise UsageError(f"{place}: not JSON ({getattr(error, 'msg', error)}); {_SHAPE}") from error
    if fault := _fault(case):
        raise UsageError(f"{place}: {fault}; {_SHAPE}")
    return dict(case)


def _fault(case: object) -> str | None:
    if not isinstance(case, dict):
        return "not a JSON object"
    is_question = "items" not in case and "question" in case
    fault = _question_fault(case) if is_question else _items_fault(case.get("items"))
    return fault or (None if isinstance(case.get("answer"), str) else "`answer` is not a string")


def _question_fault(case: dict[str, Any]) -> str | None:
    if not isinstance(case["question"], str):
        return "`question` is not a string"
    if "expected" not in case:
        return "`expected` is missing (give null if the question has no answer)"
    expected = case["expected"]
    if isinstance(expected, bool) or not isinstance(expected, str | int | float | None):
        return "`expected` is not a string, a number or null"
    return None if str(expected).strip() else "`expected` is empty"


def _items_fault(items: object) -> str | None:
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        return "`items` is not a list of strings"
    return None if all(item.strip() for item in items) else "an item is empty"
