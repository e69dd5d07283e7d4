"""`memtend check --since REF`: keeps the findings that a change brought about.

A finding's commit cannot tell that. A change may add a note about a file that went long ago, or take an ignore comment
away. So the notes are checked again as the merge base had them, and whatever was found there too is left out.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from memtend.checks.report import CheckReport
from memtend.checks.runner import check_all, extract
from memtend.errors import MemtendError, UsageError
from memtend.files import FileError, TextFile
from memtend.git import Git
from memtend.git.mirror import Mirror
from memtend.git.outside import Outside
from memtend.models import Finding, Memory
from memtend.stores import agents
from memtend.stores.base import LoadResult
from memtend.stores.markdown.discovery import load
from memtend.stores.markdown.document import Document, TooLargeError
from memtend.stores.targets import Target, settings_by_repository

_Found = tuple[Memory, Finding]


def new_since(ref: str, report: CheckReport, targets: Sequence[Target], *, stale_only: bool = True) -> CheckReport:
    """Return the targets' report with only the findings that the merge base with `ref` did not have."""
    roots = dict.fromkeys(target.repository for target in targets if target.repository)
    if not roots:
        raise UsageError("--since needs a repository; name one with --repo DIR")
    bases = {str(root): _open_commit(Git(root), merge_base(Git(root), ref)) for root in roots}
    if not report.findings:
        return replace(report, since=ref)

    loaded, settings = load(targets), settings_by_repository(targets)
    new: list[_Found] = []
    problems = list(report.problems)
    for root, base in bases.items():
        # What a baseline hides is paired off too, or it could be taken for the earlier form of a new finding.
        now = [found for found in report.findings + report.accepted if found[0].repository == root]
        if not now:
            continue
        try:
            memories = {memory.id: memory for memory in _memories_at(base, now, loaded)}
        except MemtendError as error:
            raise MemtendError(f"cannot read the merge base with {ref}: {error}") from error
        groups = extract(memories.values(), {root: settings[root]})
        checked = check_all(groups, {}, {root: base}, stale_only=stale_only)
        problems += [f"at the merge base: {problem}" for problem in checked.problems if problem not in problems]
        new += _unpaired(now, [(memories[finding.memory_id], finding) for finding in checked.findings], base)
    is_new = {finding for _, finding in new}
    shown = [(memory, finding) for memory, finding in report.findings if finding in is_new]
    return replace(report, findings=shown, problems=problems, since=ref, older=len(report.findings) - len(shown))


def merge_base(git: Git, ref: str) -> str:
    """Return the last commit that the work in hand shares with `ref`, or raise `UsageError`."""
    commit = git.resolve(ref) if ref.isprintable() and not ref.startswith(("-", "^")) else None
    if commit is None:
        is_remote = ref.isprintable() and git.resolve(f"refs/remotes/origin/{ref}")
        fix = f"did you mean origin/{ref}?" if is_remote else "check the name, or fetch it"
        raise UsageError(f"--since {ref}: {git.root} has no such branch, tag or commit; {fix}")
    # In the middle of a merge, the working tree already holds the work of both sides.
    heads = [head for head in map(git.resolve, ("HEAD", "MERGE_HEAD")) if head]
    if heads and (base := git.run("merge-base", commit, *heads, allow=(1,)).strip()):
        return base
    if git.is_shallow():
        raise UsageError(
            f"--since {ref}: {git.root} is a shallow clone that lacks the merge base; run `git fetch --unshallow`"
        )
    raise UsageError(f"--since {ref}: it has no commit in common with what is checked out in {git.root}")


class _DiskAtCommit(Outside):
    """The disk as it would be with a commit checked out, for the checkers that look at a folder of notes."""

    def __init__(self, commit: Mirror) -> None:
        super().__init__(commit.git)
        self._commit = commit

    def exists(self, path: str | Path) -> bool:
        name = self._tracked_name(path)
        return super().exists(path) if name is None else self._commit.exists(name)

    def entries(self, folder: str | Path) -> list[str]:
        name = self._tracked_name(folder)
        if name is None:
            return super().entries(folder)
        return sorted(Path(child).name for child in self._commit.paths.children(name))

    def read(self, file: str | Path) -> str:
        name = self._tracked_name(file)
        return super().read(file) if name is None else self._commit.read(name).removeprefix("\ufeff")

    def _tracked_name(self, path: str | Path) -> str | None:
        """The path from the repository's root, or None if a checkout would leave it as it is."""
        git = self._commit.git
        if git.root not in Path(path).parents:
            return None
        name = Path(path).relative_to(git.root).as_posix()
        return name if self._commit.exists(name) or not git.ignored_files([name]) else None


def _open_commit(git: Git, sha: str) -> Mirror:
    """A mirror is a commit with no working tree, so today's files have no say in what held there."""
    commit = Mirror(git, sha)
    commit.outside = _DiskAtCommit(commit)
    return commit


def _memories_at(base: Mirror, now: list[_Found], loaded: LoadResult) -> list[Memory]:
    """The memories that may have had today's findings at the merge base, with the others in their files."""
    git, root = base.git, str(base.git.root)
    flagged = {memory.file for memory, _ in now if memory.path_in_repository}
    # A note outside the repository, or one that git ignores, is no part of a change. It is taken as it is today.
    private = git.ignored_files(flagged) - base.paths.files
    private |= {memory.file for memory, _ in now} - flagged
    memories = [memory for memory in loaded.memories if memory.repository == root and memory.file in private]

    # A stale line may have come from any other file of notes that the change edited or removed.
    changed = git.records(*git.without_filters, "diff-index", "-z", "--name-only", "--ignore-submodules", base.tip)
    origins = {file for file in changed if (root, git.root / file) in loaded.files or _is_removed_note(git, file)}
    for file, content in base.contents(sorted((flagged | origins) & base.paths.files)):
        with suppress(FileError, TooLargeError):  # nothing could be found in it then either
            memories += Document(git.root / file, TextFile.from_bytes(content, file), root).memories
    return memories


def _is_removed_note(git: Git, file: str) -> bool:
    return (agents.is_memory_file(file) or agents.is_note(file)) and _is_gone(git.root / file)


def _is_gone(path: Path) -> bool:
    """A file that is renamed often leaves a link under its old name, as CLAUDE.md does for AGENTS.md."""
    return path.is_symlink() or not path.is_file()


def _unpaired(now: list[_Found], then: list[_Found], base: Mirror) -> list[_Found]:
    """Pair each earlier finding with at most one of today's, the surest matches first, and return the rest."""
    keys: tuple[Callable[[Memory, Finding], Hashable], ...] = (_in_place, _moved, partial(_reworded, base))
    for key in keys:
        earlier: dict[Hashable, list[_Found]] = defaultdict(list)
        for memory, finding in then:
            earlier[key(memory, finding)].append((memory, finding))
        unpaired = []
        for memory, finding in now:
            if twins := earlier[key(memory, finding)]:
                twins.pop()
            else:
                unpaired.append((memory, finding))
        now, then = unpaired, [found for twins in earlier.values() for found in twins]
    return now


def _in_place(memory: Memory, finding: Finding) -> Hashable:
    """The same line, under the same headings of the same file."""
    return memory.file, memory.headings, _moved(memory, finding)


def _moved(memory: Memory, finding: Finding) -> Hashable:
    """The same line, anywhere."""
    return finding.status, finding.kind, finding.claim, finding.wording(memory)


def _reworded(base: Mirror, memory: Memory, finding: Finding) -> Hashable:
    """The same claim on the same proof, in the same file or in one that may have taken its place."""
    has_stayed = memory.file in base.paths.files and not _is_gone(Path(memory.source))
    proof = finding.commit or finding.paths[:1]
    return memory.file if has_stayed else None, finding.status, finding.kind, finding.claim, proof
