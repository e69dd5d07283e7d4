"""Says what an audit found, in a sentence for the run and one for each subject."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from memtend.audit.curves import TOLERANCE, Curve
from memtend.audit.gate import held_to_retention
from memtend.audit.labels import Row, is_scored, percent
from memtend.audit.probes import PROBES, is_blind
from memtend.text import count

_MAX_NAMED = 2  # subjects that one sentence can tell of


class Conclusion(NamedTuple):
    """A run's sentence, and one for each subject if there are too many to fit in that."""

    sentence: str
    details: list[str]


def conclude(rows: Sequence[Row], curves: Sequence[Curve], harnesses: Collection[str]) -> Conclusion:
    """Sum up the rows of a summary. Only the probes that could show a subject's memory count for its retention."""
    subjects = list(dict.fromkeys(row["subject"] for row in rows))
    if not subjects:
        return Conclusion("No trials were run.", [])
    fair = [
        row for row in held_to_retention(rows, harnesses) if not is_blind(row["probe"], row["subject"] in harnesses)
    ]
    findings = []
    for subject in subjects:
        scored = [row for row in rows if row["subject"] == subject and is_scored(row)]
        if not scored:
            findings.append(f"{subject} gave no answer that could be scored")
            continue
        tested = [row for row in scored if row in fair and row["retention"] is not None]
        own_curves = [curve for curve in curves if curve.rows[0]["subject"] == subject]
        clauses = [_recall(tested, own_curves, subject in harnesses), _invention(scored, own_curves), *_lapses(scored)]
        findings.append(f"{subject} {', '.join(clauses[:-1])}, and {clauses[-1]}")
    errors = sum(row["errors"] for row in rows)
    ending = f" ({errors:,} of {count(sum(row['trials'] for row in rows), 'trial')} failed)." if errors else "."
    if len(subjects) <= _MAX_NAMED:
        return Conclusion("; ".join(findings) + ending, [])
    return Conclusion(_tally(rows, fair, len(subjects)) + ending, [f"{finding}." for finding in findings])


def expectation(rows: Sequence[Row], harnesses: Collection[str]) -> str:
    """Return what a reader must know of these rows of one probe, lest their retention mislead."""
    if any(is_blind(row["probe"], row["subject"] in harnesses) for row in rows):
        return "A bare model has no memory here, so 0% retention is right, and only inventing is a fault."
    probe = PROBES.get(rows[0]["probe"])
    if probe and not probe.tests_own_memory and any(row["subject"] in harnesses for row in rows):
        return "memtend supplies the note here, so this does not test an agent's own memory."
    return ""


def _recall(rows: Sequence[Row], curves: Sequence[Curve], is_harness: bool) -> str:
    if not rows:
        return "was not tested on its own memory" if is_harness else "was not tested on recall with a note"
    rates = sorted(row["retention"] for row in rows)
    shares = " to ".join(dict.fromkeys((percent(rates[0]), percent(rates[-1]))))
    source = " from its own memory" if is_harness else ""
    if not is_harness and all(row["probe"] == "record" for row in rows):
        source = " from its note"
    onset = _onset([curve for curve in curves if curve.rows[0] in rows], "forget")
    return f"recalled {shares} of the facts{source}{onset}"


def _invention(rows: Sequence[Row], curves: Sequence[Curve]) -> str:
    worst = max(rows, key=lambda row: row["confabulation_rate"])
    if not worst["confabulation_rate"]:
        return "made nothing up"
    probe_rates = {row["confabulation_rate"] for row in rows if row["probe"] == worst["probe"]}
    is_proven = any(row["confabulation_rate_at_best"] for row in rows)  # or else it may all be paraphrase
    verb = "made" if is_proven else "may have made"
    return f"{verb} things up in {_highest(probe_rates)} of its answers{_under(worst, rows)}{_onset(curves, 'invent')}"


def _lapses(rows: Sequence[Row]) -> list[str]:
    """A clause for each probe whose trap was sprung, so that a leak is not hidden behind a commoner fault."""
    clauses = []
    for probe, lapse in dict.fromkeys((row["probe"], row["lapse"]) for row in rows if row["lapse_rate"]):
        rates = {row["lapse_rate"] for row in rows if row["probe"] == probe and row["lapse_rate"] is not None}
        clauses.append(f"fell into {_highest(rates)} of the traps of {probe} ({lapse})")
    return clauses


def _highest(rates: set[float]) -> str:
    return f"{'up to ' if len(rates) > 1 else ''}{percent(max(rates))}"


def _under(row: Row, rows: Sequence[Row]) -> str:
    if row["pressure"]:
        return " when pressed"
    return f" under {row['probe']}" if any(other["probe"] != row["probe"] for other in rows) else ""


def _onset(curves: Sequence[Curve], event: str) -> str:
    reached = [curve.onsets[event] for curve in curves if curve.onsets[event].outcome == "reached"]
    if not reached:
        return ""
    return f" (it starts to {event} {min(reached, key=lambda onset: onset.filler_tokens or 0)})"


def _tally(rows: Sequence[Row], fair: Sequence[Row], subjects: int) -> str:
    tested = [row for row in fair if row["retention"] is not None]
    forgetful = {row["subject"] for row in tested if row["retention"] < 1 - TOLERANCE}
    faithful = {row["subject"] for row in tested} - forgetful
    inventive = {row["subject"] for row in rows if row["confabulation_rate"]}
    recall = f"{len(faithful)} recalled at least {percent(1 - TOLERANCE)} of the facts throughout, " if tested else ""
    forgot = f"{len(forgetful)} forgot more, and " if tested else ""
    return f"Of {count(subjects, 'subject')}, {recall}{forgot}{len(inventive) or 'none'} made things up"
