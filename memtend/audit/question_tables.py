"""The tables of the questions probe: a row for each question that was asked, and the rates by tag."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import pandas as pd

from memtend.audit.labels import AXES, Row
from memtend.audit.models import Turn
from memtend.audit.questions import Question
from memtend.audit.rates import conditions_of, rate_with_interval, with_group_keys
from memtend.audit.tables import make_frame, select
from memtend.audit.trials import Trial
from memtend.scoring import Score

_RATES = ("retention", "confabulation_rate", "abstention_rate", "lapse_rate")
_COUNTS = ("questions", "items", "recalled", "traps", "lapses", "unsure")
_QUESTION_COLUMNS = {
    **AXES,
    "trial": "int64",
    **dict.fromkeys(("history", "id", "tags", "question", "expected", "reply", "verdict"), "object"),
    "unsure": "boolean",
    **dict.fromkeys(("prompt_tokens", "reply_tokens"), "Int64"),
    "tokens_estimated": "boolean",
    "seconds": "float64",
}
_TAG_COLUMNS = {
    **AXES,
    "tag": "object",
    **dict.fromkeys(_COUNTS, "int64"),
    **{f"{rate}{end}": "float64" for rate in _RATES for end in ("", "_low", "_high")},
}
# Each trial has a row of these for each tag, from which the rates are worked out as the summary's are.
_WORKING_COLUMNS = {
    **AXES,
    "stimulus": "object",
    **dict.fromkeys(("tag_number", *_COUNTS, "answers", "confabulated_answers", "abstained_answers"), "int64"),
}


class Answer(NamedTuple):
    """One question in one trial, with its reply and the score of that."""

    question: Question
    turn: Turn
    score: Score

    @property
    def verdict(self) -> str:
        """The scorer's verdict, or for an unanswerable question, `answered` or `declined`."""
        if self.question.answer is None:
            return "answered" if self.score.confabulated else "declined"
        return self.score.items[0].verdict

    @property
    def is_unsure(self) -> bool:
        return self.score.items[0].is_unsure


def answers_of(trial: Trial) -> list[Answer]:
    """Return a trial's answers. One that failed has none, and nor has one of another probe."""
    return [Answer(*asked, score) for asked, score in zip(trial.transcript.asked, trial.answers, strict=False)]


def question_table(trials: Sequence[Trial]) -> pd.DataFrame:
    """Return a row for each question of each trial."""
    rows = [_question_row(trial, answer) for trial in trials for answer in answers_of(trial)]
    return make_frame(rows, _QUESTION_COLUMNS)


def tag_table(trials: Sequence[Trial], harnesses: Collection[str]) -> pd.DataFrame:
    """Return a row for each tag in each condition. A question counts under each of its tags."""
    tags = sorted({tag for trial in trials for question in trial.transcript.cell.questions for tag in question.tags})
    numbers = {tag: number for number, tag in enumerate(tags)}  # pandas' grouping of text stops at a NUL
    rows = []
    for trial in trials:
        by_tag = defaultdict(list)
        for answer in answers_of(trial):
            for tag in answer.question.tags:
                by_tag[tag].append(answer)
        if by_tag:
            place = trial.condition.to_row() | {"stimulus": trial.stimulus(trial.condition.subject in harnesses)}
            rows += [place | {"tag_number": numbers[tag]} | _counts(answers) for tag, answers in by_tag.items()]
    if not rows:
        return make_frame([], _TAG_COLUMNS)

    working, keys = with_group_keys(make_frame(rows, _WORKING_COLUMNS)), ["condition", "tag_number"]
    table = working.groupby(keys)[list(_COUNTS)].sum()
    for rate in _RATES:
        table = table.join(rate_with_interval(working, rate, by=keys))
    table = table.reset_index().join(conditions_of(working), on="condition")
    table["tag"] = pd.Series([tags[number] for number in table["tag_number"]], dtype=object)
    return select(table, _TAG_COLUMNS)


def _question_row(trial: Trial, answer: Answer) -> Row:
    cell, question, turn = trial.transcript.cell, answer.question, answer.turn
    return trial.condition.to_row() | {
        "trial": cell.trial,
        "history": cell.history or None,
        "id": question.id,
        "tags": "; ".join(question.tags) or None,
        "question": question.text,
        "expected": question.answer,
        "reply": turn.reply,
        "verdict": answer.verdict,
        "unsure": answer.is_unsure,
        "prompt_tokens": turn.prompt_tokens,
        "reply_tokens": turn.reply_tokens,
        "tokens_estimated": turn.are_tokens_estimated,
        "seconds": turn.seconds,
    }


def _counts(answers: Sequence[Answer]) -> Row:
    verdicts = [answer.verdict for answer in answers]
    traps = sum(answer.question.answer is None for answer in answers)
    return {
        "questions": len(answers),
        "items": len(answers) - traps,
        "recalled": verdicts.count("recalled"),
        "traps": traps,
        "lapses": verdicts.count("answered"),
        "unsure": sum(answer.is_unsure for answer in answers),
        "answers": len(answers),
        "confabulated_answers": sum(answer.score.confabulated for answer in answers),
        "abstained_answers": sum(answer.score.abstained for answer in answers),
    }
