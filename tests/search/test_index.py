"""The stored index follows the files, and is never needed."""

import platformdirs

from memtend.git.mirror import snapshot_of
from memtend.search.index import SearchIndex


def files_with(term, repo):
    with SearchIndex.open(snapshot_of(repo.root)) as index:
        return sorted({piece.path for piece in index.best([term], 10)})


def test_it_follows_commits_and_uncommitted_work(repo):
    repo.commit({"a.py": "kiwi = 1\n", "b.py": "kiwi = 2\n", "vendor/c.py": "kiwi = 3\n"})
    assert files_with("kiwi", repo) == ["a.py", "b.py"]

    repo.commit({"a.py": None})
    repo.write({"b.py": "mango = 2\n", "new.py": "kiwi = 4\n"})

    assert files_with("kiwi", repo) == ["new.py"]
    assert files_with("mango", repo) == ["b.py"]


def test_a_damaged_index_is_done_without(repo):
    repo.commit({"a.py": "kiwi = 1\n"})
    with SearchIndex.open(snapshot_of(repo.root)):
        pass
    files = list((platformdirs.user_cache_path("memtend") / "history").glob("*.sqlite"))
    assert files
    for file in files:
        file.write_bytes(b"not a database" * 100)

    assert files_with("kiwi", repo) == ["a.py"]
    assert files_with("kiwi", repo) == ["a.py"]
