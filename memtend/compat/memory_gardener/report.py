"""A garden's report in memory-gardener's shape, and its delivery to Fleetglass."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any

from memtend.clients.http import post
from memtend.compat.memory_gardener.config import PREFIX, Flags, host_name, variable
from memtend.errors import BadReplyError, MemtendError
from memtend.garden.proposals import Outcome
from memtend.garden.report import GardenReport
from memtend.garden.takeover import SHORT_HASH, Signal
from memtend.secrets import masked
from memtend.settings import Confidence
from memtend.text import count

_MAX_SUMMARY = 1000


@dataclass(frozen=True)
class GardenerReport:
    """What the command prints, with the keys that memory-gardener had."""

    counts: dict[str, int]
    by_scope: dict[str, int]
    judge_down: bool
    findings: list[dict[str, Any]]
    apply_failures: list[str]
    problems: list[str]

    @classmethod
    def of(cls, garden: GardenReport, flags: Flags, bar: Confidence) -> "GardenerReport":
        judging = not flags.no_judge
        outcomes = sorted(garden.outcomes, key=lambda outcome: not outcome.case.stale)
        counted = [_count_under(outcome, bar) if judging else "deferred" for outcome in outcomes]
        counts = {
            "memories": garden.counts["memories"],
            "checkable": garden.checkable,
            "flagged": len(counted),
            "judged": len(counted) - counted.count("deferred"),
            **{name: counted.count(name) for name in ("still_true", "unsure", "proposed", "deferred")},
            "open_reviews": garden.counts["open"],
            "applied": garden.counts["applied"],
        }
        findings = []
        for outcome in outcomes:
            task_id = garden.tasks.get(outcome.proposal.id) if outcome.proposal else None
            findings.append(_finding_json(outcome, task_id, bar, judging=judging))
        return cls(
            counts=counts,
            by_scope=dict(sorted(garden.scopes.items())),
            judge_down=garden.model_down if judging else bool(outcomes),
            findings=findings,
            apply_failures=[masked(f"{key}: {error}") for key, error in garden.unapplied.items()],
            problems=[masked(problem) for problem in garden.problems],
        )

    def to_json(self) -> dict[str, object]:
        troubles = {"apply_failures": self.apply_failures, "problems": self.problems}
        return {
            **self.counts,
            "by_scope": self.by_scope,
            "judge_down": self.judge_down,
            "findings": self.findings or None,
            **{key: value for key, value in troubles.items() if value},
        }

    def lines(self) -> Iterator[str]:
        figures = (f"{number} {name.replace('_', ' ')}" for name, number in self.counts.items() if name != "memories")
        yield f"{count(self.counts['memories'], 'memory', 'memories')}: {', '.join(figures)}"
        if self.judge_down:
            yield "The judge was not available."
        for finding in self.findings:
            yield ""
            yield from _describe(finding)
        for problem in self.problems:
            yield f"problem: {problem}"


def post_report(report: GardenerReport) -> list[str]:
    """Tell Fleetglass how the run went, and return the problem if that fails."""
    counts = report.counts
    run = [f"checked {counts['memories']} memories, judged {counts['judged']}"]
    if report.judge_down:
        run.append("the judge is down")
    if report.problems:
        run.append(f"{count(len(report.problems), 'problem')}, first: {report.problems[0]}")
    staleness = (
        f"{counts['open_reviews']} awaiting review, {counts['flagged']} flagged, "
        f"{counts['still_true']} judged current, {counts['unsure']} unsure, {counts['deferred']} deferred"
    )
    pending = counts["open_reviews"] or counts["deferred"]
    return _post(
        _check("run", "warn" if report.judge_down or report.problems else "ok", "; ".join(run)),
        _check("staleness", "warn" if pending else "ok", staleness) | {"data": counts | {"by_scope": report.by_scope}},
    )


def post_failure(message: str) -> list[str]:
    """Tell Fleetglass that the run failed, and return the problem if that fails too."""
    return _post(_check("run", "fail", message))


def _check(name: str, status: str, summary: str) -> dict[str, object]:
    return {
        "source": "memory-gardener",
        "host": host_name(),
        "kind": "memory_gardener",
        "name": name,
        "status": status,
        "summary": masked(summary)[:_MAX_SUMMARY],
        "observed_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }


def _post(*checks: dict[str, object]) -> list[str]:
    if not (base := variable("FLEETGLASS_URL").rstrip("/")):
        return []
    token = variable("FLEETGLASS_TOKEN")
    try:
        post(f"{base}/api/ingest/checks", checks, {"Authorization": f"Bearer {token}"} if token else None)
    except MemtendError as fault:
        return [f"Fleetglass {fault}; check {PREFIX}FLEETGLASS_URL and its token"]
    return []


def _finding_json(outcome: Outcome, task_id: str | None, bar: Confidence, *, judging: bool) -> dict[str, Any]:
    """What became of one flagged memory, as an entry of the report's `findings`."""
    memory = outcome.case.memory
    assert memory.record is not None
    signals = dict.fromkeys(Signal.of(memory, finding) for finding in outcome.case.findings)
    optional = {
        "verdict": _verdict(outcome, bar) if judging and not outcome.waits else None,
        "task_id": task_id,
        "error": outcome.error and masked(str(outcome.error)),
    }
    return {
        "memory_id": memory.record.key,
        "scope": memory.record.scope,
        "summary": masked(memory.record.summary) or masked(memory.text).partition("\n")[0][:100],
        "signals": [_signal_json(signal) for signal in sorted(signals, key=lambda signal: -signal.strength)],
    } | {key: value for key, value in optional.items() if value}


def _signal_json(signal: Signal) -> dict[str, object]:
    version = {"version": signal.commit[:SHORT_HASH]} if signal.commit else {}
    described = {"kind": signal.kind, "target": signal.target, "detail": masked(signal.detail)}
    return {**described, "strength": signal.strength, **version}


def _verdict(outcome: Outcome, bar: Confidence) -> dict[str, object] | None:
    judgement, proposal = outcome.judgement, outcome.proposal
    verdict: dict[str, object]
    if judgement:
        is_sure = judgement.holds("still_true", "needs_update", "obsolete", at=bar)
        name = judgement.verdict if is_sure else "unsure"
        verdict = {"verdict": name, "confidence": judgement.confidence, "reason": masked(judgement.reason)}
    elif proposal:  # git or DNS proved it, with no need of the model
        reason = "; ".join(f"{finding.claim}: {finding.detail}" for finding in proposal.findings)
        verdict = {"verdict": "needs_update", "confidence": "high", "reason": masked(reason)}
    else:
        return None
    if proposal and proposal.replacement:
        before, after = masked(proposal.memory.text), masked(proposal.replacement)
        verdict |= {"edits": [_edit(before, after)], "replacement": after}
    return verdict


def _edit(before: str, after: str) -> dict[str, str]:
    """The whole change as one edit of whole words, widened until its `find` occurs exactly once."""
    old, new = re.findall(r"\s+|\S+", before), re.findall(r"\s+|\S+", after)
    head = _common_prefix(old, new)
    tail = _common_prefix(old[head:][::-1], new[head:][::-1])
    while True:
        find, replace = ("".join(words[head : len(words) - tail]) for words in (old, new))
        if not (head or tail) or (find.strip() and before.find(find) == before.rfind(find)):
            return {"find": find, "replace": replace}
        head, tail = max(head - 1, 0), max(tail - 1, 0)


def _common_prefix(old: list[str], new: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))


def _count_under(outcome: Outcome, bar: Confidence) -> str:
    if outcome.proposal:
        return "proposed"
    if outcome.waits or outcome.judgement is None:
        return "failed" if isinstance(outcome.error, BadReplyError) else "deferred"
    return "still_true" if outcome.judgement.holds("still_true", at=bar) else "unsure"


def _describe(finding: dict[str, Any]) -> Iterator[str]:
    yield "{memory_id} [{scope}] {summary}".format_map(finding)
    for signal in finding["signals"]:
        yield "  {kind} {target}: {detail}".format_map(signal)
    if verdict := finding.get("verdict"):
        yield "  {verdict} ({confidence}): {reason}".format_map(verdict)
        for edit in verdict.get("edits", ()):
            yield "  {find} -> {replace}".format_map(edit)
    if "task_id" in finding:
        yield f"  task: {finding['task_id']}"
    if "error" in finding:
        yield f"  error: {finding['error']}"
