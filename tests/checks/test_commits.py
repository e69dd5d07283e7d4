"""Claims that rest on a commit."""


def test_a_commit_that_is_not_in_the_history_is_unverified(repo, memtend):
    sha = repo.commit({"a.py": ""})
    repo.commit({"CLAUDE.md": f"- Since commit {sha[:8]}\n- Since `abc1234`\n- Colour #abc1234, defaced, 12345678\n"})

    assert memtend.claims(status="unverified") == ["abc1234"]
    assert memtend.claims() == []


def test_a_reverted_commit_is_doubtful(repo, memtend):
    sha = repo.commit({"a.py": "retry"}, "Retry uploads")
    repo.commit({"CLAUDE.md": f"Uploads retry since commit {sha[:8]}.\n"})
    repo.git("revert", "--no-edit", sha)

    assert memtend.claims(status="doubtful") == [sha[:8]]
