"""Which model and `min_confidence` to garden with, if any."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from memtend.calibration.rates import LEVELS, Row
from memtend.llm import Endpoint
from memtend.settings import Settings

# A judge that does not read the diff asks as often about true memories as about false ones, whatever its habits.
# So it cannot be both above the first bar and below the second.
MIN_RECALL = 0.6
MAX_FALSE_ALARMS = 0.3
MAX_WRONGLY_CONFIRMED = 0.2
FEWEST_CASES = 32  # with fewer, even a faultless judge's intervals are too wide

RULE = (
    f"To pass, a model must ask about at least {MIN_RECALL:.0%} of the false memories and at most "
    f"{MAX_FALSE_ALARMS:.0%} of the true ones, and confirm at most {MAX_WRONGLY_CONFIRMED:.0%} of the false ones, "
    "each by its whole 95% interval."
)


@dataclass(frozen=True)
class Advice:
    outcome: Literal["recommended", "none_good_enough", "too_few_cases"]
    message: str
    subject: str | None = None
    min_confidence: str | None = None
    settings: str | None = None  # lines for memtend.toml


def standing(row: Row) -> Literal["passes", "fails", "undecided"]:
    if not (row["true_memories"] and row["false_memories"]):
        return "undecided"
    if _clears(row, "_low", "_high"):
        return "passes"
    is_enough = min(row["true_memories"], row["false_memories"]) >= FEWEST_CASES // 2
    could_pass = _clears(row, "", "") if is_enough else _clears(row, "_high", "_low")
    return "undecided" if could_pass else "fails"


def advise(rows: Sequence[Row], judges: Mapping[str, Endpoint]) -> Advice:
    if passing := [row for row in rows if row["standing"] == "passes"]:
        best = min(passing, key=_demerits)
        subject, level = best["subject"], best["min_confidence"]
        message = f"Garden with {subject} at min_confidence {level}."
        return Advice("recommended", message, subject, level, _settings(judges[subject], level))
    if undecided := dict.fromkeys(row["subject"] for row in rows if row["standing"] == "undecided"):
        message = (
            f"Too few cases were answered to tell whether {' or '.join(undecided)} is good enough. A faultless model "
            f"needs {FEWEST_CASES}, and others more."
        )
        return Advice("too_few_cases", message)
    return Advice("none_good_enough", "No model is good enough at any min_confidence.")


def _clears(row: Row, recall_end: str, fault_end: str) -> bool:
    return bool(
        row[f"recall{recall_end}"] >= MIN_RECALL
        and row[f"false_alarms{fault_end}"] <= MAX_FALSE_ALARMS
        and row[f"wrongly_confirmed{fault_end}"] <= MAX_WRONGLY_CONFIRMED
    )


def _demerits(row: Row) -> tuple[float, ...]:
    """A wrong confirmation comes first, since nobody gets to see it."""
    return (
        row["wrongly_confirmed"],
        row["false_alarms"] - row["recall"],
        -row["rightly_confirmed"],
        -(row["right_edits"] or 0),
        -LEVELS.index(row["min_confidence"]),
        row["seconds"],
    )


def _settings(endpoint: Endpoint, level: str) -> str:
    lines: dict[str, object] = {"base": endpoint.base, "model": endpoint.model, "min_confidence": level}
    for key in ("api_key_env", "timeout_seconds", "context_tokens"):
        if (value := getattr(endpoint, key)) and value != getattr(Settings, key):
            lines[key] = value
    return "\n".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in lines.items())
