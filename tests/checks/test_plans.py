"""Claims that something has not happened yet."""

import pytest


@pytest.mark.parametrize(("age", "moved_on", "doubtful"), [(30, True, True), (30, False, False), (3, True, False)])
def test_a_not_yet_must_have_aged_while_the_repository_moved_on(repo, memtend, age, moved_on, doubtful):
    repo.commit({"CLAUDE.md": "Refunds are not yet supported.\n"}, days_ago=age)
    if moved_on:
        repo.commit({"refunds.py": ""}, days_ago=1)

    assert memtend.claims(status="doubtful") == (["not yet"] if doubtful else [])


@pytest.mark.parametrize(
    ("plan", "work"),
    [
        ("- [ ] Write `src/export.py`", {"src/export.py": ""}),
        ("`export_orders()` is planned.", {"src/app.py": "def export_orders(): ..."}),
        ("## Next steps\n\n- CSV export of orders", {}),
    ],
)
def test_a_plan_whose_subject_has_appeared_is_doubtful_with_the_commits_about_it(repo, memtend, plan, work):
    repo.commit({"src/app.py": "", "CLAUDE.md": plan})
    repo.commit({"other.py": ""}, "Tidy the cart")
    assert memtend.claims(status="doubtful") == []

    sha = repo.commit(work, "Export orders as CSV" if not work else "Work")
    repo.commit({"other.py": "1"}, "Tidy the cart again")

    assert [found["commit"] for found in memtend.findings(status="doubtful", kind="plan")] == [sha]


def test_a_checklist_and_a_plan_for_a_file_that_was_always_there_are_quiet(repo, memtend):
    notes = "- [ ] Speed up `app.py`\n\n## Release checklist\n\n- [ ] Bump the version number\n"
    repo.commit({"app.py": "", "CLAUDE.md": notes})
    repo.commit({"app.py": "1"}, "Bump the version number")

    assert memtend.claims(status="doubtful") == []
