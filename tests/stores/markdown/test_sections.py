"""Which repository each memory of a user-level file is given."""

from pathlib import Path

import pytest

from memtend.files import TextFile
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.sections import repositories_of
from memtend.stores.projects import Projects
from tests.support.repository import Repository

NAMES = ["shop", "billing", "notes", "code-review", "pay-gate", "api", "my work/api", "old/pay-gate2"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    repositories = {name: Repository(home / "code" / name) for name in NAMES}
    repositories["shop"].git("remote", "add", "origin", "git@git.corp.example:acme/storefront.git")
    repositories["shop"].commit()
    repositories["shop"].git("worktree", "add", "--quiet", str(home / "hotfix"))
    Repository(home / "unlisted")
    Repository(home / ".oh-my-zsh")
    return home


@pytest.fixture
def spoken_of(home, monkeypatch):
    """The repository of each memory that ends in `X`, from the home folder; `-` for none."""
    monkeypatch.setenv("HOME", str(home))

    def read(text, name="CLAUDE.md"):
        projects = Projects()
        for each in NAMES:
            projects.add(home / "code" / each)
        document = Document(Path(home, ".claude", name), TextFile(text.replace("HOME_", f"{home}/")), None)
        pairs = zip(document.memories, repositories_of(document, projects), strict=True)
        roots = [root for memory, root in pairs if memory.text.rstrip(" |").endswith("X")]
        return " ".join(str(root.relative_to(home)).removeprefix("code/") if root else "-" for root in roots)

    return read


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("shop", "shop"),
        ("**Shop** notes", "shop"),
        ("When working on shop", "shop"),
        ("Shop: how we run the site", "shop"),
        ("Releasing a new version of pay-gate", "pay-gate"),
        ("The store (~/code/shop)", "shop"),
        ("`HOME_code/shop/src`", "shop"),
        ("$HOME/hotfix", "shop"),
        ("~/unlisted", "unlisted"),
        ("storefront", "shop"),
        ("acme/storefront", "shop"),
        ("[Store](https://git.corp.example/acme/storefront/issues)", "shop"),
        ("The notes repo", "notes"),
        ("Project: notes", "notes"),
        ("`~/code/my work/api`", "my work/api"),
        ("Notes", "-"),
        ("Project notes", "-"),
        ("Code review", "-"),
        ("code-review", "-"),
        ("How to shop for a library", "-"),
        ("Workshop", "-"),
        ("The api repo", "-"),
        ("shop and billing", "-"),
        ("shop (~/gone/shop)", "-"),
        ("shop (github.com/other/shop)", "-"),
        ("~/.oh-my-zsh", "-"),
    ],
)
def test_a_heading_names_a_repository(spoken_of, heading, expected):
    text = f"# Mine\n\n## {heading}\n\n- X\n\n### Deeper\n\n- X\n\n## Next\n\n- X\n"

    assert spoken_of(text) == f"{expected} {expected} -"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Store\n\nIt is in ~/code/shop.\n\n- X\n\n### Deeper\n\nX\n", "shop shop"),
        ("## Store\n\n- Lives in ~/code/shop\n- X\n", "shop"),
        ("## Store\n\n- X\n- **Repo:** ~/code/shop\n", "shop"),
        ("## Project\n\nPath: ~/code/shop\n\nX\n\n## Project\n\nPath: ~/code/billing\n\nX\n", "shop billing"),
        (
            "# Task Group: a\nscope: b\napplies_to: cwd=HOME_code/my work/api; reuse=c\n\n## Task\n\n- X\n",
            "my work/api",
        ),
        ("## shop\n\nIt is in ~/gone/shop.\n\n- X\n", "-"),
        ("## shop\n\n- Logs are in /var/log/shop\n- It calls ~/code/billing X\n", "shop"),
        ("## shop\n\n### billing\n\n- X\n\n### Tests\n\n- X\n", "billing shop"),
        ("## shop\n\n### Payments\n\nThey are in ~/code/billing.\n\n- X\n", "-"),
        ("# Mine\n\nI mostly work in ~/code/shop.\n\n## Style\n\n- X\n", "-"),
        ("## General\n\n- In ~/code/shop, X\n  - X\n- X\n", "shop shop -"),
        ("## Projects\n\n- ~/code/shop has X\n- **billing**: X\n- notes: X\n- X\n", "shop billing - -"),
        ("## General\n\nFormat with ~/code/shop/bin/tidy.\n\n- Keep notes, and shop around X\n", "-"),
        ("| Name | Fact |\n| --- | --- |\n| shop | X |\n| billing | X |\n", "shop billing"),
        ("Be brief X\n\nIn the shop repo:\n\n- X\n\nIn the billing repo:\n\n- X\n", "- shop billing"),
    ],
)
def test_a_sections_text_names_a_repository(spoken_of, text, expected):
    assert spoken_of(text) == expected


def test_a_rule_file_may_be_named_after_its_repository(spoken_of):
    assert spoken_of("- X\n\n## billing\n\n- X\n", name="rules/shop.md") == "shop billing"
    assert spoken_of("- X\n", name="rules/notes.md") == "-"
