"""A garden's report, in memory-gardener's shape."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from memtend.garden.asking import Outcome
from memtend.garden.report import GardenReport
from memtend.gardener.flags import Flags
from memtend.gardener.verdicts import finding_json
from memtend.llm import BadReplyError
from memtend.settings import Confidence
from memtend.text.masking import masked
from memtend.text.wording import count


@dataclass(frozen=True)
class GardenerReport:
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
        fates = [_fate(outcome, bar) if judging else "deferred" for outcome in outcomes]
        counts = {
            "memories": garden.counts["memories"],
            "checkable": garden.checkable,
            "flagged": len(fates),
            "judged": len(fates) - fates.count("deferred"),
            **{fate: fates.count(fate) for fate in ("still_true", "unsure", "proposed", "deferred")},
            "open_reviews": garden.counts["open"],
            "applied": garden.counts["applied"],
        }
        tasks = [garden.tasks.get(outcome.proposal.id) if outcome.proposal else None for outcome in outcomes]
        return cls(
            counts=counts,
            by_scope=dict(sorted(garden.scopes.items())),
            judge_down=garden.model_down if judging else bool(outcomes),
            findings=[finding_json(*pair, bar, judging=judging) for pair in zip(outcomes, tasks, strict=True)],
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
            yield from ("", *_describe(finding))
        yield from (f"problem: {problem}" for problem in self.problems)


def _fate(outcome: Outcome, bar: Confidence) -> str:
    if outcome.proposal:
        return "proposed"
    if outcome.waits or outcome.judgement is None:
        return "failed" if isinstance(outcome.error, BadReplyError) else "deferred"
    return "still_true" if outcome.judgement.holds("still_true", at=bar) else "unsure"


def _describe(finding: dict[str, Any]) -> Iterator[str]:
    yield "{memory_id} [{scope}] {summary}".format_map(finding)
    yield from ("  {kind} {target}: {detail}".format_map(signal) for signal in finding["signals"])
    if verdict := finding.get("verdict"):
        yield "  {verdict} ({confidence}): {reason}".format_map(verdict)
        yield from ("  {find} -> {replace}".format_map(edit) for edit in verdict.get("edits", ()))
    yield from (
        f"  {label}: {finding[key]}" for key, label in (("task_id", "task"), ("error", "error")) if key in finding
    )
