"""What git knows about a repository."""

from memtend.repository.git import Git, GitError
from memtend.repository.history import Commit, History
from memtend.repository.snapshot import Snapshot, WorkingTree

__all__ = ["Commit", "Git", "GitError", "History", "Snapshot", "WorkingTree"]
