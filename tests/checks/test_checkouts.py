from pathlib import Path


def flagged(memtend):
    return [finding["claim"] for finding in memtend.json("check")["findings"]]


def test_a_private_note_is_warned_of_as_its_checkout_goes_and_not_when_it_is_back(repo, memtend):
    folder = Path.home() / "code/billing"
    folder.mkdir(parents=True)
    repo.commit({".gitignore": "CLAUDE.local.md\n", "CLAUDE.local.md": "The billing repo is at `~/code/billing`.\n"})
    assert flagged(memtend) == []

    folder.rmdir()
    assert flagged(memtend) == ["~/code/billing"]

    folder.mkdir()
    assert flagged(memtend) == []


def test_a_shared_note_counts_only_where_the_path_shows_that_this_machine_is_meant(repo, memtend):
    (Path.home() / "code").mkdir()
    next_door = f"{repo.root.parent}/billing"
    paths = ["~/code/billing", "/Users/someone/code/billing", "/srv/billing", next_door]
    repo.commit({"CLAUDE.md": "".join(f"- The checkout is at `{path}`.\n" for path in paths)})

    assert flagged(memtend) == [next_door]


def test_a_path_that_is_not_said_to_be_a_checkout_here_and_now_is_left_alone(repo, memtend):
    (Path.home() / "code").mkdir()
    repo.commit({"README.md": "# Shop\n"})
    notes = [
        "On the staging server the checkout is at `~/code/a`.",
        "The checkout was at `~/code/b`.",
        "Create a worktree at `~/code/c`.",
        "For a second checkout run `git worktree add ~/code/d`.",
        "Keep the checkout anywhere, e.g. `~/code/e`.",
        "Logs go to `~/code/f`.",
        "The checkout is at `~/unmounted/disk/g`.",
    ]
    repo.write({"CLAUDE.local.md": "".join(f"- {note}\n" for note in notes)})

    assert flagged(memtend) == []
