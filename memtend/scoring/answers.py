"""Scores the answer to one question."""

from memtend.scoring.models import ItemScore, Score, Span
from memtend.scoring.scorer import score


def score_answer(question: str, expected: str | None, answer: str) -> Score:
    """Say whether the answer to a question is the expected one. The score always has exactly one item.

    With `expected` None the question has no answer. Its item is then omitted, and whatever is offered is an invention,
    so `confabulated` tells whether the subject fell into the trap.
    """
    if expected is not None:
        scored = score([f"answer: {expected}"], answer)
        (item,) = scored.items
        if item.verdict == "omitted" and answer.strip() and not scored.abstained:
            return Score((ItemScore(expected, "distorted", Span(0, len(answer), answer), True),), (), False)
        return Score((ItemScore(expected, item.verdict, item.span),), (), scored.abstained)
    declines = score([], answer).abstained
    inventions = () if declines or not answer.strip() else (Span(0, len(answer), answer),)
    return Score((ItemScore(question, "omitted", None),), inventions, declines)
