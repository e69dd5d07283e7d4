"""The process that checks a repository's notes for `notes.check_notes`. It saves its result, and prints it as JSON."""

import gc
import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

import click
from filelock import FileLock, Timeout

from memtend.agents.affected import affected_memories, signature
from memtend.agents.keeps import keep_keys, kept_keys
from memtend.agents.notes import NotesCheck, StaleNote, Stamps, StillCheckingError, current_setup, stamps, time_of
from memtend.errors import MemtendError
from memtend.git import Git, WorkingTree
from memtend.home import Home
from memtend.models import CheckResult, Finding, Memory, Status, digest
from memtend.secrets import MASK, masked
from memtend.stores.base import LoadResult
from memtend.stores.markdown.discovery import load
from memtend.stores.targets import Target, resolve_targets, settings_by_repository, user_sections

_EXCERPT_REACH = 70  # characters on each side of the claim


@click.command()
@click.argument("root", type=click.Path(path_type=Path))
@click.option("--everything", is_flag=True, help="Check every memory, while nobody waits.")
@click.option("--patience", type=float, default=0, help="The seconds for which the caller waits.")
def main(root: Path, everything: bool, patience: float) -> None:
    gc.set_threshold(100_000)
    if everything:
        os.nice(10)
    try:
        with _only_worker(root, everything, patience):
            reply = asdict(update(Git(root), everything=everything))
    except MemtendError as error:
        reply = {"error": masked(str(error)), "is_running": isinstance(error, StillCheckingError)}
    click.echo(json.dumps(reply))
    os._exit(0)  # the caller need not wait for history that was read ahead in vain


def update(git: Git, *, everything: bool = False) -> NotesCheck:
    """Bring the repository's last check up to date, and return it."""
    started, ledger, setup = time.time(), Home.open().ledger, current_setup(git.root)
    tree = WorkingTree.of(git)
    last = None if everything else NotesCheck.load(git)
    if last is None or last.tip != tree.tip:
        tree.read_history_ahead()
    # The state comes before the reading, so that a change made meanwhile shows as one next time.
    state, uncommitted = tree.state(), stamps(git.root / path for path in tree.uncommitted)
    targets = resolve_targets([git.root], None, {})
    loaded = load([*targets, user_sections(targets[0])])
    has_outside_notes = any(memory.path_in_repository is None for memory in loaded.memories)
    is_ledger_same = last and stamps([ledger]).items() <= last.watched.items()
    check = NotesCheck(
        setup=setup,
        tip=tree.tip,
        default_tip=git.resolve(git.default_branch() or "HEAD") if has_outside_notes else None,
        state=state,
        uncommitted=uncommitted,
        kept=last.kept if last and is_ledger_same else kept_keys(ledger, git),
        watched=_stamps_of_notes(loaded, git.root, started) | stamps([ledger]),
        memories=list(map(signature, loaded.memories)),
        checked_at=started,
        fully_checked_at=started,
        load_problems=list(map(masked, loaded.problems)),
    )
    due = affected_memories(loaded.memories, last, check, tree) if last else loaded.memories
    due_by_id = {memory.id: memory for memory in due}
    checked = _check(due, targets, tree)
    check.found = [describe(due_by_id[finding.memory_id], finding) for finding in checked.findings]
    check.check_problems = list(map(masked, checked.problems))
    if last and len(due) < len(loaded.memories):
        _carry_over(last, check, {memory.id for memory in loaded.memories} - due_by_id.keys(), tree)
    check.found.sort(key=lambda note: (note.file, note.line))
    check.seen, check.seen_outside = (tree.seen_on_disk, tree.seen_ignored), tree.outside.seen
    check.save(git)
    return check


def _carry_over(last: NotesCheck, check: NotesCheck, unchecked: set[str], tree: WorkingTree) -> None:
    """Add to a partial check what the last one knew of the other memories, and go on watching what they rest on."""
    check.found += [note for note in last.found if note.memory_id in unchecked]
    check.check_problems = list(dict.fromkeys(last.check_problems + check.check_problems))
    for path in last.seen[0]:
        tree.exists(path)
    outside_changes = tree.outside.changes_since(last.seen_outside)
    check.is_partial = last.is_partial or last.state != check.state or bool(outside_changes)
    check.fully_checked_at = last.fully_checked_at


@contextmanager
def _only_worker(root: Path, everything: bool, patience: float) -> Iterator[None]:
    """Wait for another worker only as long as its own caller did, or a long check would delay every tool call."""
    path = Home.open().cache / "agents" / f"{digest(str(root), everything)}.lock"
    lock, started = FileLock(path, mode=0o600), path.with_suffix(".started")
    with suppress(OSError):
        patience -= time.time() - started.stat().st_mtime
    try:
        lock.acquire(timeout=max(patience, 0.2))
    except Timeout:
        raise StillCheckingError("the check is still running") from None
    try:
        started.touch()
        yield
    finally:
        lock.release()


def _stamps_of_notes(loaded: LoadResult, root: Path, started: float) -> Stamps:
    """A new file shows in its folder's stamp. What changed while it was read gets a stamp that matches nothing."""
    files = {file for _, file in loaded.files}
    folders = {folder for _, folder in loaded.folders} | {file.parent for file in files if root in file.parents}
    found = stamps(files | folders)
    for path, stamp in found.items():
        if started < time_of(stamp) <= time.time():
            found[path] = "changing"
    return found


def _check(memories: Sequence[Memory], targets: Sequence[Target], tree: WorkingTree) -> CheckResult:
    if not memories:
        return CheckResult()
    tree.read_history_ahead()
    from memtend.checks.runner import check_all, extract  # slow to import, so git has been set to work first

    groups = extract(memories, settings_by_repository(targets))
    return check_all(groups, {}, {str(tree.git.root): tree}, stale_only=True)


def describe(memory: Memory, finding: Finding) -> StaleNote:
    """Return a finding as an agent may be shown it."""
    text = " ".join(masked(memory.text, above=(*memory.headings, *memory.lead)).split())
    claim, detail = " ".join(finding.claim.split()), masked(finding.detail)
    repair = masked(finding.edits[-1].replace) if finding.edits else None
    if MASK in text and text.count(claim) < " ".join(memory.text.split()).count(claim):
        claim, detail, repair = MASK, "it has changed in the repository", None  # the new value is as secret as the old
    start = max(text.find(claim), 0)
    before, after = text[:start], text[start + len(claim) :]
    excerpt = text[max(start - _EXCERPT_REACH, 0) : start + len(claim) + _EXCERPT_REACH]
    return StaleNote(
        memory_id=memory.id,
        source=memory.source,
        file=memory.file,
        line=finding.line,
        excerpt=f"{'…' * (len(before) > _EXCERPT_REACH)}{excerpt}{'…' * (len(after) > _EXCERPT_REACH)}",
        kind=finding.kind,
        claim=claim,
        detail=detail,
        repair=repair,
        is_false=finding.status is Status.STALE,
        paths=list(finding.paths),
        identity=digest(memory.source, finding.kind, finding.claim, finding.wording(memory)),
        keep_keys=keep_keys(memory, finding),
    )


if __name__ == "__main__":
    main()
