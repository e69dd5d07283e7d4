"""`memtend check --fix` and `--diff`: the repairs that git proves, made or shown with no question asked."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from memtend.checks.report import CheckReport
from memtend.errors import UsageError
from memtend.garden import journal
from memtend.garden.answers import user_name
from memtend.garden.apply import ApplyResult, apply_decisions
from memtend.garden.ledger import Ledger
from memtend.garden.models import Action, Decision, Proposal, State
from memtend.garden.moves import follow_moves
from memtend.garden.proposals import Proposer
from memtend.garden.run import GardenRun
from memtend.git import Git
from memtend.home import Home
from memtend.models import Anchor, Edit, Finding, Memory, Status, edited
from memtend.settings import load_settings
from memtend.stores.markdown.diff import diff_of, patch_root
from memtend.stores.markdown.writer import Request
from memtend.stores.targets import Target, settings_by_repository
from memtend.text import count


@dataclass(frozen=True)
class _Repair:
    """A memory, its stale findings, and its text once those that have a repair are mended."""

    memory: Memory
    findings: tuple[Finding, ...]
    text: str


@dataclass
class RepairPatch:
    """The repairs as a patch, and why it lacks any."""

    text: str = ""
    repairs: int = 0  # the findings that it mends
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def fix(report: CheckReport, targets: Sequence[Target], flags: Mapping[str, object]) -> ApplyResult:
    """Make the report's repairs. Each is recorded as the person's answer, and then carried out like any other."""
    if not report.repairable:
        return ApplyResult()
    home, settings = Home.open(), load_settings(flags)
    # Records and user-level files speak of repositories that are no target.
    own_settings = settings_by_repository(targets)
    roots = {memory.repository for memory, finding in report.findings if finding.edits and memory.repository}
    spoken_of = [Target(Path(root), Path(root), own_settings.get(root, settings)) for root in sorted(roots)]
    run = GardenRun(home, home.ledger, settings, None, spoken_of, [], time.time()).surveyed()
    notices = follow_moves(home, home.ledger, run.repositories)
    with home.write_lock(), Ledger.open(home.ledger) as ledger:
        repairs = _repairs(report, ledger, notices)
        usable = [repair for repair in repairs if repair.memory.repository in run.tips]
        earlier = _decide(usable, run, ledger)
    result = apply_decisions(home, settings, lambda proposal: proposal.id in earlier, even_patched=True)
    _take_back_unwritten(home, earlier)
    result.notices = notices  # and none about what the next garden asks, since the check shows what is left
    result.problems += run.problems
    return result


def repair_patch(report: CheckReport, targets: Sequence[Target]) -> RepairPatch:
    """Return what `fix` would write, as a patch."""
    patch = RepairPatch()
    if not report.repairable:
        return patch
    root = _root_of(targets)
    with Ledger.open(Home.open().ledger) as ledger:
        repairs = _repairs(report, ledger, patch.notices)
    inside = [repair for repair in repairs if root and _is_under(root, repair.memory)]
    if left_out := len(repairs) - len(inside):
        memories, where = count(left_out, "memory", "memories"), f"outside {root}" if root else "outside any repository"
        patch.notices.append(f"the patch leaves out {memories} kept {where}, which --fix would repair")
    if root:
        diff = diff_of([Request(repair.memory.place, repair.memory, repair.text) for repair in inside], root)
        patch.text = diff.text
        for repair in inside:
            if repair.memory.place not in diff.refused:
                patch.repairs += sum(bool(finding.edits) for finding in repair.findings)
        patch.problems += [f"{place} is not in the patch: {error}" for place, error in diff.refused.items()]
        if diff.text and root != Path.cwd():
            patch.notices.append(f"run `git apply` in {root}, where the patch's paths start")
    return patch


def _repairs(report: CheckReport, ledger: Ledger, notices: list[str]) -> list[_Repair]:
    """The repairs that no earlier answer rules out. A notice is added for each of the others."""
    settled = ledger.settled()
    pending = {proposal.memory.id: proposal for proposal in ledger.proposals(State.DECIDED)}
    stale: dict[Memory, list[Finding]] = {}
    for memory, finding in report.findings:
        if finding.status is not Status.STALE:
            continue
        if (memory.id, finding.fingerprint) not in settled:
            stale.setdefault(memory, []).append(finding)
        elif finding.edits:
            notices.append(f"{memory.place} is not repaired, since you kept it; see `memtend review list --kept`")
    repairs = []
    for memory, findings in stale.items():
        edits: list[Edit] = []
        for finding in findings:
            edits += finding.edits
        if not edits:
            continue
        text, answered = edited(memory.text, edits), pending.get(memory.id)
        if answered and answered.new_text != text:
            notices.append(f"{memory.place} is not repaired, since you gave {answered.id} another answer")
        else:
            repairs.append(_Repair(memory, tuple(findings), text))
    return repairs


def _decide(repairs: list[_Repair], run: GardenRun, ledger: Ledger) -> dict[str, Proposal]:
    """Record a decision for each repair. Return each proposal, by its id, as it would be without that decision."""
    proposer, decision = Proposer(run, ledger), Decision(Action.APPLY, None, user_name(), time.time())
    asked: dict[str, Proposal] = {}
    for proposal in [*ledger.proposals(State.OPEN), *ledger.proposals(State.DECIDED)]:
        asked[proposal.memory.id] = proposal
    proposals, earlier = [], {}
    for repair in repairs:
        proposal = proposer.propose(repair.memory, repair.findings, repair.text, None)
        question = asked.get(repair.memory.id, proposal)
        earlier[question.id] = question
        # Under the id of an open question, the answer closes that in every inbox.
        proposals.append(replace(proposal, id=question.id, state=State.DECIDED, decision=decision))
    with ledger.transaction():
        for proposal in proposals:
            ledger.save(proposal)
            # A repository in which a memory has been seen is followed if it moves, and its history with it.
            written = proposal.memory.written_at
            ledger.note_first_sight([(proposal.memory, Anchor(written) if written else proposal.asked)])
    return earlier


def _take_back_unwritten(home: Home, earlier: dict[str, Proposal]) -> None:
    """The person asked for a write now, and would not expect one that failed to be made by some later garden."""
    with home.write_lock(), Ledger.open(home.ledger) as ledger, ledger.transaction():
        interrupted = journal.interrupted_ids(ledger)
        for proposal in ledger.proposals(State.DECIDED):
            if proposal.id in earlier and proposal.id not in interrupted:
                ledger.save(earlier[proposal.id])


def _root_of(targets: Sequence[Target]) -> Path | None:
    """The folder that a patch is for: the working tree that holds the targets, or a folder of notes that is in none."""
    roots = set()
    for target in (target for target in targets if target.shared is None):
        folder = target.path if target.path.is_dir() else target.path.parent
        git = Git.containing(folder)
        roots.add(git.root if git else folder)
    if len(roots) <= 1:
        return next(iter(roots), None)
    here = Git.containing(Path.cwd())
    if here is None or here.root not in roots:
        raise UsageError("a patch is for one repository; name only one, or run this in the one that you mean")
    return here.root


def _is_under(root: Path, memory: Memory) -> bool:
    return not memory.record and Path(memory.source).is_relative_to(root) and patch_root(memory) in (root, None)
