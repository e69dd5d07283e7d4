"""Which findings a person has chosen to keep. A keep holds in every worktree of its repository."""

from contextlib import suppress
from pathlib import Path

from memtend.errors import MemtendError
from memtend.git import Git
from memtend.models import Finding, Memory, digest


def keep_keys(memory: Memory, finding: Finding) -> list[str]:
    """Return the keys under which `kept_keys` may list a finding."""
    return [digest(memory.id, finding.fingerprint), _key_in_any_worktree(memory, finding)]


def kept_keys(path: Path, git: Git) -> list[str]:
    """Return the keys of all that is kept in the ledger at `path`, whether or not the answer has been applied."""
    if not path.exists():
        return []
    from memtend.garden.ledger import Ledger  # slow to import, and many users of the hook have none
    from memtend.garden.models import Action, State

    with Ledger.open(path) as ledger:
        settled = ledger.settled()
        proposals = ledger.proposals(State.DECIDED, State.KEPT, State.UNDONE)
    keys = {digest(*pair) for pair in settled}
    roots = {proposal.memory.repository for proposal in proposals}
    worktrees = {root for root in roots if root and _is_worktree_of(Path(root), git)}
    for proposal in proposals:
        memory, decision = proposal.memory, proposal.decision
        is_waiting = proposal.state is State.DECIDED and decision is not None and decision.action is Action.KEEP
        for finding in proposal.findings:
            if memory.repository in worktrees and (is_waiting or (memory.id, finding.fingerprint) in settled):
                keys.add(_key_in_any_worktree(memory, finding))
    return sorted(keys)


def _is_worktree_of(root: Path, git: Git) -> bool:
    with suppress(MemtendError):
        return (root / ".git").exists() and Git(root).main_worktree() == git.main_worktree()
    return False


def _key_in_any_worktree(memory: Memory, finding: Finding) -> str:
    return digest(memory.file, memory.text, finding.fingerprint)
