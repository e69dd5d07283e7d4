"""What a garden run did."""

from dataclasses import dataclass

from memtend.garden.applying import Applied
from memtend.garden.asking import Asked
from memtend.garden.run import Run
from memtend.garden.triage import Triage
from memtend.ledger import Entry, Ledger, Proposal, State
from memtend.stores.markdown.loading import Loaded


@dataclass(frozen=True)
class GardenReport:
    counts: dict[str, int]
    proposals: list[Proposal]  # opened by this run
    writes: list[Entry]  # made by this run, or since the last
    problems: list[str]
    notices: list[str]
    dry_run: bool

    @property
    def exit_code(self) -> int:
        return 3 if self.problems else 0

    def to_json(self) -> dict[str, object]:
        return {
            **self.counts,
            "problems": self.problems,
            "notices": self.notices,
            "dry_run": self.dry_run,
            "proposals": [proposal.to_json() for proposal in self.proposals],
            "writes": [entry.to_json() for entry in self.writes],
        }


def make_report(run: Run, applied: Applied, loaded: Loaded, triage: Triage, asked: Asked) -> GardenReport:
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
    notices = [*loaded.notices, *triage.notices, *asked.notices]
    return GardenReport(counts, asked.proposed, writes, list(dict.fromkeys(problems)), notices, run.dry)
