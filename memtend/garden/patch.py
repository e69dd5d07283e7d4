"""`memtend apply --patch`: the recorded decisions as a patch, which can go to any branch."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from memtend.errors import UsageError
from memtend.garden import journal
from memtend.garden.apply import rehearse
from memtend.garden.ledger import Ledger
from memtend.garden.models import Action, Proposal, State
from memtend.git import Git
from memtend.home import Home
from memtend.stores.markdown.diff import diff_of, patch_root
from memtend.text import count


@dataclass
class DecisionPatch:
    """A patch for one repository, the decisions that are in it, and why the others are not."""

    root: Path | None
    text: str = ""
    proposals: list[Proposal] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def make_patch(home: Home) -> DecisionPatch:
    """Return the patch for the current repository or, outside one, for the only repository that has decisions.

    No store is written. The decisions are marked, so that a garden does not write them while the patch is on its way.
    """
    with Ledger.open(home.ledger) as ledger:
        interrupted = journal.interrupted_ids(ledger)
        due = [proposal for proposal in ledger.proposals(State.DECIDED) if proposal.id not in interrupted]
    roots = _roots([p for p in due if p.decision and p.decision.action is not Action.KEEP])
    patch = DecisionPatch(_chosen(set(filter(None, roots.values()))))
    patch.notices += _left_out(Counter(roots.values()), patch.root)
    if interrupted:
        patch.problems.append("a write was interrupted, and is not in the patch; `memtend apply` finishes it")
    if patch.root is None:
        return patch

    # The keeps go along, since one may overrule the forgetting of a section.
    ready, result = rehearse(home, [proposal for proposal in due if roots.get(proposal.id, patch.root) == patch.root])
    diff = diff_of([proposal.request for proposal in ready], patch.root)
    for proposal in ready:
        if proposal.id in diff.refused:
            result.fail(proposal, diff.refused[proposal.id])
        else:
            patch.proposals.append(proposal)
    patch.text = diff.text
    patch.problems += result.problems
    _mark(home, patch.proposals)
    return patch


def _roots(proposals: list[Proposal]) -> dict[str, Path | None]:
    """By proposal id, the repository whose branches can have its memory's file. None if no commit would hold it."""
    roots = {}
    by_source: dict[str, Path | None] = {}
    for proposal in proposals:
        source = proposal.memory.source
        if source not in by_source:
            root = patch_root(proposal.memory)
            is_private = root and Git(root).ignored_files([Path(source).relative_to(root).as_posix()])
            by_source[source] = None if is_private else root
        roots[proposal.id] = by_source[source]
    return roots


def _chosen(roots: set[Path]) -> Path | None:
    if here := Git.containing(Path.cwd()):
        return here.root
    if len(roots) > 1:
        named = ", ".join(map(str, sorted(roots)))
        raise UsageError(f"a patch is for one repository; run this in each of {named}")
    return next(iter(roots), None)


def _left_out(totals: Counter[Path | None], chosen: Path | None) -> list[str]:
    notices = []
    for root, total in totals.items():
        lacking = f"the patch lacks {count(total, 'decision')}"
        if root is None:
            notices.append(f"{lacking} about memories that git does not keep, which `memtend apply` would write")
        elif root != chosen:
            notices.append(f"{lacking} about {root}; run `memtend apply --patch` there")
    return notices


def _mark(home: Home, proposals: list[Proposal]) -> None:
    with home.write_lock(), Ledger.open(home.ledger) as ledger, ledger.transaction():
        for proposal in proposals:
            latest = ledger.proposal(proposal.id)
            if latest.state is State.DECIDED and latest.decision and latest.decision == proposal.decision:
                ledger.save(replace(latest, decision=replace(latest.decision, is_patched=True), suspended=False))
