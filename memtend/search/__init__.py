"""Finds the source that bears on a memory, whether or not the memory cites it.

terms      the words by which notes and code are matched
index      the repository's files, cut into pieces, in SQLite's full-text search
query      what to look for on behalf of one memory
passages   the few lines that bear on it most
facts      what no passage can show: a folder's listing, or that a name occurs nowhere
signs      the reasons to doubt a memory
due        the memories that a judge should see
"""

from memtend.search.due import KIND, find_due

__all__ = ["KIND", "find_due"]
