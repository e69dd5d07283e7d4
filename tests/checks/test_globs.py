import pytest

from tests.support.repository import source

FILES = {"server/billing/invoice.php": source("invoice"), "web/app.ts": source("app"), "web/old.js": source("old")}


def found(memtend):
    findings = memtend.findings(kind="glob")
    return [
        (finding["line"], finding["claim"], *(edit["replace"] for edit in finding["edits"])) for finding in findings
    ]


@pytest.mark.parametrize(
    ("file", "field", "line"),
    [
        (".cursor/rules/billing.mdc", "globs: web/**/*.ts,server/billing/**/*.php", 2),
        (".claude/rules/billing.md", 'paths:\n  - "web/**"\n  - "server/billing/**/*.php"', 4),
        (".claude/rules/billing.md", "paths:\n- server/billing/**/*.php", 3),
        (".claude/rules/billing.md", 'paths: ["server/billing/**/*.php"]', 2),
        (".github/instructions/billing.instructions.md", "applyTo: 'server/billing/**/*.php'", 2),
    ],
)
def test_the_glob_that_scopes_a_rule_follows_its_files(repo, memtend, file, field, line):
    repo.commit(FILES | {file: f"---\n{field}\n---\n\nKeep amounts in cents.\n"})
    assert found(memtend) == []

    repo.move("server/billing", "services/billing")

    assert found(memtend) == [(line, "server/billing/**/*.php", "services/billing/**/*.php")]


def test_a_scope_s_repair_is_written_into_the_frontmatter(repo, memtend):
    rule = '---\npaths:\n  - "web/**"\n  - "server/billing/*.php"\n---\n\nKeep amounts in cents.\n'
    repo.commit(FILES | {".claude/rules/billing.md": rule})
    repo.move("server/billing", "services/billing")

    memtend.garden()
    memtend.answer("--apply")
    memtend("apply")

    assert repo.read(".claude/rules/billing.md") == rule.replace("server/", "services/")


@pytest.mark.parametrize(("globs", "expected"), [("*.js,*.ts", []), ("**/*.{js,ts}", []), ("*.js", [(2, "*.js")])])
def test_a_rule_for_several_kinds_of_file_outlives_one_of_them(repo, memtend, globs, expected):
    repo.commit(FILES | {".cursor/rules/style.mdc": f"---\nglobs: {globs}\n---\n\nUse tabs.\n"})
    repo.commit({"web/old.js": None})

    assert found(memtend) == expected


def test_a_scope_that_never_matched_is_unverified(repo, memtend):
    repo.commit(FILES | {".cursor/rules/style.mdc": "---\nglobs: mobile/**/*.kt\n---\n\nUse tabs.\n"})

    assert memtend.claims(status="unverified") == ["mobile/**/*.kt"]


def test_a_glob_in_the_text_is_stale_once_its_last_file_goes(repo, memtend):
    repo.commit({"db/a_seed.sql": "a", "db/b_seed.sql": "b", "CLAUDE.md": "Seeds are `db/*_seed.sql`.\n"})
    repo.commit({"db/a_seed.sql": None})
    assert found(memtend) == []

    sha = repo.commit({"db/b_seed.sql": None})

    assert [(finding["claim"], finding["commit"]) for finding in memtend.findings()] == [("db/*_seed.sql", sha)]
