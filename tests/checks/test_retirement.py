"""Claims that a repository is in use."""

import pytest


@pytest.mark.parametrize(
    ("readme", "retired"),
    [
        ("# Shop\n\n> **This repository is archived.** Use store.", True),
        ("# Shop (deprecated)", True),
        ("# DEPRECATED\n\nUse store.", True),
        ("# Shop\n\nshop is no longer maintained.", True),
        ("# Shop\n\n## Deprecated options", False),
        ("# Shop\n\n## Deprecated", False),
        ("# Shop\n\nThe v1 API is deprecated.", False),
        ("# Shop\n\nArchived orders are kept for a year.", False),
    ],
)
def test_only_a_notice_about_the_whole_repository_retires_it(repo, memtend, tmp_path, readme, retired):
    repo.commit({"README.md": readme})
    (tmp_path / "note.md").write_text("- Billing is deployed from shop.\n- The workshop is on Friday.\n")

    found = memtend.findings(tmp_path / "note.md", "--repo", repo.root)

    assert [(finding["kind"], finding["line"]) for finding in found] == ([("repository", 1)] if retired else [])
