"""What git knows about a repository."""

from memtend.git.history import Commit, History
from memtend.git.repo import Git, GitError
from memtend.git.snapshot import Snapshot, WorkingTree

__all__ = ["Commit", "Git", "GitError", "History", "Snapshot", "WorkingTree"]
