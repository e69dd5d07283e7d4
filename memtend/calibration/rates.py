"""The tables: what the garden would have done with each model's answers, at each `min_confidence`."""

from collections.abc import Iterable, Sequence
from statistics import median
from typing import Any, get_args

from memtend.audit.results.intervals import Estimate
from memtend.calibration.answers import CalibrationTrial
from memtend.calibration.known import KINDS
from memtend.settings import Confidence
from memtend.text.masking import masked

Row = dict[str, Any]

LEVELS: tuple[Confidence, ...] = get_args(Confidence)


def summary_rows(subject: str, trials: Sequence[CalibrationTrial]) -> list[Row]:
    answered = [trial for trial in trials if trial.answer]
    true, false = ([trial for trial in answered if trial.known.holds is holds] for holds in (True, False))
    seconds = [trial.answer.seconds for trial in trials if trial.answer and trial.answer.seconds is not None]
    return [
        {
            "subject": subject,
            "min_confidence": level,
            "true_memories": len(true),
            "false_memories": len(false),
            "errors": len(trials) - len(answered),
            "no_verdict": sum(trial.judgement is None for trial in answered),
            **_rate("precision", (not trial.known.holds for trial in answered if trial.asks(level))),
            **_rate("recall", (trial.asks(level) for trial in false)),
            **_rate("false_alarms", (trial.asks(level) for trial in true)),
            **_rate("wrongly_confirmed", (trial.confirms(level) for trial in false)),
            **_rate("rightly_confirmed", (trial.confirms(level) for trial in true)),
            **_edit_rates(answered),
            "seconds": round(median(seconds), 3) if seconds else None,
        }
        for level in LEVELS
    ]


def kind_rows(subject: str, trials: Sequence[CalibrationTrial]) -> list[Row]:
    groups = {kind: [trial for trial in trials if trial.answer and trial.known.kind == kind] for kind in KINDS}
    return [
        {"subject": subject, "min_confidence": level, "kind": kind, "cases": len(group)}
        | _rate("asked", (trial.asks(level) for trial in group))
        | _rate("confirmed", (trial.confirms(level) for trial in group))
        for level in LEVELS
        for kind, group in groups.items()
        if group
    ]


def trial_row(trial: CalibrationTrial) -> Row:
    known, answer, judgement = trial.known, trial.answer, trial.judgement
    memory, finding = known.case.memory, known.case.findings[0]
    row = {
        "subject": trial.subject,
        "case": trial.number,
        "kind": known.kind,
        "true": known.holds,
        "memory": memory.text,
        "new_value": known.new_value,
        "repo": memory.repo,
        "file": finding.claim,
        "since": finding.since,
        "commit": finding.commit,
        "verdict": judgement and judgement.verdict,
        "confidence": judgement and judgement.confidence,
        "reason": judgement.reason if judgement else answer and answer.fault,
        "replacement": trial.replacement,
        "edit_valid": bool(trial.replacement) if answer and answer.offered_edit else None,
        "edit_right": trial.edit_is_right,
        "seconds": answer and answer.seconds,
        "error": None if answer else str(trial.outcome),
    }
    return {name: masked(value) if isinstance(value, str) else value for name, value in row.items()}


def _edit_rates(trials: Sequence[CalibrationTrial]) -> Row:
    """Of all the edits offered, whatever the confidence."""
    offered = [trial for trial in trials if trial.answer and trial.answer.offered_edit]
    checked = (trial.edit_is_right for trial in offered)
    return _rate("valid_edits", (bool(trial.replacement) for trial in offered)) | _rate(
        "right_edits", (is_right for is_right in checked if is_right is not None)
    )


def _rate(name: str, outcomes: Iterable[bool]) -> Row:
    seen = list(outcomes)
    rate = sum(seen) / len(seen) if seen else None
    low, high = (None, None) if rate is None else Estimate(rate, len(seen)).interval()
    return {name: rate, f"{name}_low": low, f"{name}_high": high, f"{name}_count": sum(seen), f"{name}_of": len(seen)}
