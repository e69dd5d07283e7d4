"""What a garden run did."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from memtend.errors import ModelDownError
from memtend.garden.apply import ApplyResult
from memtend.garden.inbox import InboxResult
from memtend.garden.ledger import Ledger
from memtend.garden.models import Confirmation, JournalEntry, Proposal, State
from memtend.garden.proposals import AskResult, Outcome
from memtend.garden.run import GardenRun
from memtend.garden.triage import Triage
from memtend.secrets import masked
from memtend.stores.base import LoadResult
from memtend.text import count


@dataclass(frozen=True)
class GardenReport:
    """The result of the garden flow, as the command line and Prefect's artifacts show it."""

    counts: dict[str, int]
    proposals: list[Proposal]  # opened by this run
    writes: list[JournalEntry]  # made by this run, or since the last
    problems: list[str]
    notices: list[str]
    dry_run: bool
    # The detail behind the counts, which memory-gardener's report gives.
    outcomes: list[Outcome] = field(default_factory=list)
    scopes: dict[str, int] = field(default_factory=dict)
    checkable: int = 0  # memories with a claim or a repository, and with no question at the start
    complete: bool = True  # every store of records was listed whole
    tasks: dict[str, str] = field(default_factory=dict)  # the inbox's id for each proposal
    unapplied: dict[str, str] = field(default_factory=dict)
    behind_cap: int = 0  # questions that wait for others to be answered
    confirmations: list[Confirmation] = field(default_factory=list)  # by a judge that has not passed calibration

    @property
    def model_down(self) -> bool:
        return any(isinstance(outcome.error, ModelDownError) for outcome in self.outcomes)

    @property
    def exit_code(self) -> int:
        return 3 if self.problems else 0

    @property
    def warnings(self) -> list[str]:
        """What held work back, or left doubts unsettled, without failing the run."""
        down = [outcome.error for outcome in self.outcomes if isinstance(outcome.error, ModelDownError)]
        waiting = count(len(down), "memory waits", "memories wait")
        held_back = [f"{waiting} for the model, which is down: {down[0]}"] if down else []
        return held_back + _uncalibrated(self.confirmations, is_dry=self.dry_run)

    @property
    def summary(self) -> str:
        counts = self.counts
        found = (
            f"{count(counts['memories'], 'memory', 'memories')}: {counts['flagged']} flagged, {counts['judged']} judged"
        )
        queued = f", and {counts['waiting']} more queued for a later run" if counts["waiting"] else ""
        if self.dry_run:
            return f"Dry run. {found}, {counts['proposed']} would be asked about{queued}."
        done = f"{counts['proposed']} proposed, {counts['applied']} applied"
        return f"{found}, {done}. {count(counts['open'], 'question')} open{queued}."

    def question_rows(self) -> list[dict[str, object]]:
        """Return a table of the questions that were opened, with secrets masked."""
        return [
            {
                "id": proposal.id,
                "repository": proposal.memory.repo,
                "memory": proposal.memory.place,
                "findings": "; ".join(f"{finding.claim}: {finding.detail}" for finding in proposal.findings),
                "text": masked(proposal.memory.text, above=proposal.memory.lead),
                "replacement": masked(proposal.replacement or "", above=proposal.memory.lead),
            }
            for proposal in self.proposals
        ]

    def write_rows(self) -> list[dict[str, object]]:
        """Return a table of the writes, with secrets masked."""
        return [
            {
                "id": entry.proposal_id,
                "memory": entry.memory.place,
                "action": entry.action,
                "before": entry.before and masked(entry.before, above=entry.memory.lead),
                "after": entry.after and masked(entry.after, above=entry.memory.lead),
            }
            for entry in self.writes
        ]

    def to_json(self) -> dict[str, object]:
        return {
            **self.counts,
            "problems": self.problems,
            "notices": self.notices,
            "dry_run": self.dry_run,
            "proposals": [proposal.to_json() for proposal in self.proposals],
            "confirmed": [confirmation.to_json() for confirmation in self.confirmations],
            "writes": [entry.to_json() for entry in self.writes],
        }


def make_report(
    run: GardenRun,
    applied: ApplyResult,
    loaded: LoadResult,
    triage: Triage,
    asked: AskResult,
    exchanges: Sequence[InboxResult],
) -> GardenReport:
    """Gather the steps' results into a report, and mark the writes that it lists as reported."""
    with Ledger.open(run.ledger) as ledger:
        unanswered = [p for p in ledger.proposals(State.OPEN) if not p.suspended and loaded.covers(p.memory)]
        writes = [entry for entry in ledger.unreported() if loaded.covers(entry.memory)]
        with ledger.transaction():
            ledger.mark_reported(writes)
    counts = {
        "memories": len(loaded.memories),
        "flagged": triage.flagged,
        "judged": asked.judged,
        "unsure": asked.unsure,
        "proposed": len(asked.proposed),
        "waiting": asked.waiting,
        "applied": len(applied.writes),
        "open": len(unanswered) - (len(asked.proposed) if run.dry else 0),
    }
    problems = [*run.problems, *applied.problems, *loaded.problems, *triage.problems, *asked.problems]
    notices = [*applied.notices, *loaded.notices, *asked.notices, *_uncalibrated(asked.confirmations, is_dry=run.dry)]
    if run.review_all and (unplaced := sum(memory.repository is None for memory in loaded.memories)):
        memories = count(unplaced, "memory speaks", "memories speak")
        notices.append(f"{memories} of no repository, so --review-all has no source to show the judge")
    tasks: dict[str, str] = {}
    for exchange in exchanges:
        problems += exchange.problems
        notices += exchange.notices
        tasks |= exchange.tasks
    return GardenReport(
        counts,
        asked.proposed,
        writes,
        list(dict.fromkeys(problems)),
        list(dict.fromkeys(notices)),
        run.dry,
        outcomes=asked.outcomes,
        scopes=dict(Counter(memory.record.scope for memory in loaded.memories if memory.record)),
        checkable=triage.checkable,
        complete=loaded.stores.issuperset(run.stores),
        tasks=tasks,
        unapplied=applied.failures,
        behind_cap=asked.behind_cap,
        confirmations=asked.confirmations,
    )


def _uncalibrated(confirmations: Sequence[Confirmation], *, is_dry: bool) -> list[str]:
    if not confirmations:
        return []
    memories = count(len(confirmations), "doubtful memory", "doubtful memories")
    listing = "--format json" if is_dry else "`memtend review list --confirmed`"
    return [
        f"{confirmations[0].judge} confirmed {memories}, but has not passed `memtend calibrate`, "
        f"so no doubt was settled; {listing} shows which"
    ]
