"""Tells recalling from forgetting from inventing: offline, deterministic, with the words behind each verdict."""

from memtend.scoring.answers import score_answer
from memtend.scoring.models import ItemScore, Score, Span, Verdict
from memtend.scoring.scorer import score

__all__ = ["ItemScore", "Score", "Span", "Verdict", "score", "score_answer"]
