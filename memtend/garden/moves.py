"""Follows a repository to its new folder. A memory's id holds its path, so a move would lose its answers."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memtend.errors import MemtendError
from memtend.files import TextFile
from memtend.garden.ledger import Ledger
from memtend.garden.models import JournalEntry, Proposal, State
from memtend.git import Git
from memtend.home import Home
from memtend.models import Memory
from memtend.stores.agent_homes import AgentHomes
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.writer import MarkdownWrite


def follow_moves(home: Home, ledger_path: Path, roots: Iterable[str]) -> list[str]:
    """Carry what the ledger knows over to each root that has moved, and return a notice for each move.

    A repository has moved here if it was never gardened here, its old folder is gone, and this one has its commits
    and is old enough to have been asked about.
    """
    notices = []
    with Ledger.open(ledger_path) as ledger:
        known = ledger.repositories()
        gone = [root for root in known if not os.path.lexists(root)]
        for new in roots:
            # A linked worktree shares its commits with others, and takes over from none of them.
            if not gone or new in known or not Path(new, ".git").is_dir():
                continue
            with home.write_lock(), ledger.transaction():
                proposals = ledger.proposals(*State)
                old = next((root for root in gone if _was_asked_about(new, root, proposals)), None)
                if old:
                    _Move(old, new).carry_out(ledger, proposals)
                    gone.remove(old)
                    notices.append(f"{old} is now {new}, so its questions, answers and history have followed it")
    return notices


def follow_move_here(home: Home) -> list[str]:
    """Follow a move to the current repository, for a command that is run there before any garden has been."""
    with suppress(OSError):  # the current folder may itself be gone
        if git := Git.containing(Path.cwd()):
            return follow_moves(home, home.ledger, [str(git.root)])
    return []


def _was_asked_about(new: str, old: str, proposals: list[Proposal]) -> bool:
    asked = [p.asked for p in proposals if p.memory.repository == old and p.asked.commit]
    commits = [anchor.commit for anchor in asked if anchor.commit]
    with suppress(MemtendError, OSError, ValueError):
        # A move keeps the times of the files that git made at the start, and a clone has its own.
        made_at = min(entry.lstat().st_mtime for entry in Path(new, ".git").iterdir())
        is_old_enough = made_at <= min(anchor.time for anchor in asked)
        return is_old_enough and len(Git(Path(new)).missing(commits)) < len(set(commits))
    return False


class _Move:
    """Rewrites the paths and ids in the ledger, from one root to another."""

    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = old, new
        self._notes = AgentHomes().auto_memory_folder(Path(new)).resolve()
        self._ids: dict[str, str] = {}

    def carry_out(self, ledger: Ledger, proposals: list[Proposal]) -> None:
        entries = [entry for entry in [*ledger.journal(), *ledger.interrupted()] if self._is_ours(entry.memory)]
        sources = {seen.source for seen in ledger.sightings().values() if seen.repository == self._old}
        for source in sources:
            with suppress(MemtendError):  # a file that has gone has no memories to carry over
                self._map_ids(source, TextFile.read(Path(self._path(source))))
        for entry in entries:
            assert isinstance(entry.write, MarkdownWrite)
            for patch in entry.write.patches:
                self._map_ids(patch.path, patch.before)
                self._map_ids(patch.path, patch.after)
        for proposal in proposals:
            if moved := {memory.id: self._memory(memory) for memory in proposal.memories if self._is_ours(memory)}:
                ledger.save(proposal.among(moved))
        for entry in entries:
            ledger.amend(self._entry(entry))
        ledger.rename(self._ids)
        ledger.move_sightings(self._old, self._new, {source: self._path(source) for source in sources})

    def _is_ours(self, memory: Memory) -> bool:
        return memory.repository == self._old and not memory.record

    def _map_ids(self, source: str, file: TextFile) -> None:
        """Note the id that each memory of the file has in its new place."""
        there = Document(Path(source), file, self._old)
        here = Document(Path(self._path(source)), file, self._new)
        self._ids |= {old.id: new.id for old, new in zip(there.memories, here.memories, strict=True)}

    def _path(self, path: str) -> str:
        if Path(path).is_relative_to(self._old):
            return str(self._new / Path(path).relative_to(self._old))
        # Claude Code names a project's folder of notes after its path, so that has to be renamed along with it.
        for folder in Path(path).parents:
            if folder.name == self._notes.name and folder.parent.parent == self._notes.parent.parent:
                return path if folder.exists() else str(self._notes / Path(path).relative_to(folder))
        return path

    def _memory(self, memory: Memory) -> Memory:
        return replace(memory, id=self._id(memory.id), source=self._path(memory.source), repository=self._new)

    def _id(self, old: str) -> str:
        return self._ids.get(old, old)

    def _entry(self, entry: JournalEntry) -> JournalEntry:
        assert isinstance(entry.write, MarkdownWrite)
        write = MarkdownWrite(
            tuple(replace(patch, path=self._path(patch.path)) for patch in entry.write.patches),
            entry.write.result and self._memory(entry.write.result),
            {self._id(old): self._memory(memory) for old, memory in entry.write.moved.items()},
        )
        beyond = tuple(replace(change, path=self._path(change.path)) for change in entry.beyond)
        return replace(entry, memory=self._memory(entry.memory), write=write, beyond=beyond)
