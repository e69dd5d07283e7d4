"""A skill that somebody else wrote needs more proof than the project's own notes."""

import pytest

from tests.support.repository import source

BEFORE = {
    "docs/spec.md": source("spec"),
    "src/cart/rules.py": "def load_cart(): ...\n",
    "src/cart/tax_table.py": source("tax"),
    "src/cart/unit_price.py": source("price"),
}
SKILL = "Read `docs/spec.md`, and call `load_cart()`.\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({".claude/skills/plan/SKILL.md": SKILL}, ["docs/spec.md"]),
        (
            {".claude/skills/plan/SKILL.md": f"{SKILL}\nSee `tax_table.py` and `unit_price.py`."},
            ["docs/spec.md", "load_cart"],
        ),
        ({".claude/skills/plan/SKILL.md": SKILL, "skills-lock.json": '{"skills": {"plan": {}}}'}, []),
        ({".claude/skills/plan/SKILL.md": SKILL, ".claude/skills/plan/LICENSE.txt": "MIT"}, []),
        ({".claude/skills/plan/SKILL.md": f"---\nname: plan\nlicense: MIT\n---\n\n{SKILL}"}, []),
        ({"skills/plan/SKILL.md": SKILL}, []),
    ],
    ids=["for any project", "for this one", "locked", "licensed", "credited", "shipped to users"],
)
def test_what_counts_against_a_skill_depends_on_where_it_came_from(repo, memtend, files, expected):
    repo.commit(BEFORE | files)
    repo.commit({"docs/spec.md": None, "src/cart/rules.py": ""})

    assert memtend.claims() == expected


def test_an_installed_skill_is_still_held_to_its_own_files(repo, memtend):
    skill = {".claude/skills/plan/SKILL.md": "See [the steps](steps.md).\n", "skills-lock.json": '{"plan": {}}'}
    repo.commit(skill | {".claude/skills/plan/steps.md": source("steps")})
    repo.commit({".claude/skills/plan/steps.md": None})

    assert memtend.claims() == ["steps.md"]
