"""What git knows about a repository. Start at `Snapshot`, which gives access to all the rest.

    repo        runs git safely
    cache       keeps facts about commits between runs
    paths       sets of paths
    history     the commits, and the paths that each touched
    blame       when each line was written
    outside     the rest of the disk and the clone's branches, with a record of each look
    revision    the files of one commit, and its history

Four modules each answer one sort of question about a revision:

    search      which files have this word now?
    index       which commits took this word out of a file, or changed this value?
    renames     where did this path go?
    past        what did this file say then?

`snapshot` puts these together for a commit or a working tree, and `mirror` for a copy of a remote repository.
"""

from memtend.git.history import Commit, History
from memtend.git.repo import Git, GitError
from memtend.git.snapshot import Snapshot, WorkingTree

__all__ = ["Commit", "Git", "GitError", "History", "Snapshot", "WorkingTree"]
