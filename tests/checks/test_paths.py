from unittest.mock import ANY

import pytest

from tests.support.repository import Repository, source


def fixes(finding):
    return [(edit["find"], edit["replace"]) for edit in finding["edits"]]


def test_a_renamed_file_is_reported_with_its_commit_and_repair(repo, memtend):
    repo.commit({"src/db.py": source("db"), "CLAUDE.md": "# Shop\n\nQueries are made\nin `src/db.py`.\n"})
    sha = repo.move("src/db.py", "src/storage/db.py")

    report = memtend.json("check", expect=1)

    assert (report["memories"], report["claims"], report["problems"]) == (1, 1, [])
    assert report["findings"] == [
        {
            "repo": "shop",
            "file": "CLAUDE.md",
            "line": 4,
            "kind": "path",
            "status": "stale",
            "claim": "src/db.py",
            "detail": f"renamed to src/storage/db.py in {sha[:7]}",
            "commit": sha,
            "cause": ANY,
            "edits": [{"find": "src/db.py", "replace": "src/storage/db.py"}],
            "warning": False,
            "listing": None,
            "written_at": ANY,
            "age_days": 0,
        }
    ]


def test_a_chain_of_renames_is_followed_past_a_reused_name(repo, memtend):
    repo.commit({"src/a.py": source("a"), "CLAUDE.md": "See `src/a.py`.\n"})
    repo.move("src/a.py", "src/b.py")
    repo.move("src/b.py", "lib/c.py")
    repo.commit({"src/b.py": source("unrelated")})

    assert fixes(*memtend.findings()) == [("src/a.py", "lib/c.py")]


def test_a_file_renamed_and_then_deleted_has_no_repair(repo, memtend):
    repo.commit({"src/a.py": source("a"), "CLAUDE.md": "See `src/a.py`.\n"})
    repo.move("src/a.py", "src/b.py")
    repo.commit({"src/b.py": None})

    assert fixes(*memtend.findings()) == []


def test_a_path_that_was_already_gone_when_written_is_stale(repo, memtend):
    repo.commit({"src/a.py": source("a")})
    repo.commit({"src/a.py": None, "CLAUDE.md": "See `src/a.py`.\n"})

    assert memtend.claims() == ["src/a.py"]


def test_mere_absence_is_unverified_and_quiet(repo, memtend):
    repo.commit({"src/a.py": "", "CLAUDE.md": "See `lib/never.py`.\n"})

    assert memtend.json("check")["findings"] == []
    assert memtend.claims(status="unverified") == ["lib/never.py"]


@pytest.mark.parametrize(
    ("written", "repaired"),
    [
        ("See src/core/db.py.", [("src/core/db.py", "src/store/base.py")]),
        ("See **src/core/db.py:12-30**", [("src/core/db.py", "src/store/base.py")]),
        ("Run `pytest ./src/core/db.py::test_it -x`", [("./src/core/db.py", "./src/store/base.py")]),
        ("See `db.py`", [("db.py", "src/store/base.py")]),
        ("See `core/db.py`", [("core/db.py", "store/base.py")]),
        (r"See `src\core\db.py`", [(r"src\core\db.py", r"src\store\base.py")]),
        ("See [the pool](src/core/db.py#L3)", [("src/core/db.py", "src/store/base.py")]),
        ("See [db.py](mdc:src/core/db.py)", [("db.py", "base.py"), ("src/core/db.py", "src/store/base.py")]),
        ("See [`src/core/db.py`](src/core/db.py)", [("src/core/db.py", "src/store/base.py")]),
        ("See @src/core/db.py", [("src/core/db.py", "src/store/base.py")]),
        ("See `shop/src/core/db.py`", [("shop/src/core/db.py", "shop/src/store/base.py")]),
        ("- **src/core/**: the pool", [("src/core/", "src/store/")]),
        ("Look in `src/core/`", [("src/core/", "src/store/")]),
        ("```sh\ngo test ./src/core/...  # all of it\n```", [("./src/core/", "./src/store/")]),
        ("| Pool | `src/core/db.py` |\n|-|-|\n| x | `src/core/db.py` |", [("src/core/db.py", "src/store/base.py")]),
        ("Do not edit `src/core/db.py` by hand.", [("src/core/db.py", "src/store/base.py")]),
        ("Never put secrets in `src/core/db.py`.", [("src/core/db.py", "src/store/base.py")]),
        ("Don't use raw SQL, use `src/core/db.py`.", [("src/core/db.py", "src/store/base.py")]),
        ("Deleted users are purged by `src/core/db.py`.", [("src/core/db.py", "src/store/base.py")]),
        ("We removed the cache. The pool is in `src/core/db.py`.", [("src/core/db.py", "src/store/base.py")]),
    ],
)
def test_the_repair_is_written_as_the_path_was(repo, memtend, written, repaired):
    repo.commit({"src/core/db.py": source("db"), "src/main.py": "", "CLAUDE.md": written})
    repo.move("src/core/db.py", "src/store/base.py")

    assert fixes(*memtend.findings()) == repaired


@pytest.mark.parametrize(
    "written",
    [
        "Never create `src/old.py`.",
        "Do not add files such as `a.py`, `b.py` or `src/old.py`.",
        "Use `src/main.py`, not `src/old.py`.",
        "There is no `src/old.py`.",
        "We removed `src/old.py` in the spring.",
        "`src/old.py` was deleted.",
        "`src/old.py` and `src/gone.py` no longer exist.",
        "The parser moved from `src/old.py` to `src/main.py`.",
        "Formerly `src/old.py`.",
        "- `src/old.py` (removed)",
        "Removed:\n\n- `src/old.py`",
        "~~`src/old.py`~~",
        "<!-- src/old.py -->",
        "- [ ] Split `src/old.py` out again",
        "- 2025-03-04: tuned `src/old.py`",
        "## Changelog\n\nTouches `src/old.py`.",
        "Fixed the leak in `src/old.py`.",
        "See https://example.org/src/old.py",
        "See `../other/src/old.py` and `~/src/old.py`.",
        "Read `src/old.py` if it exists.",
        "```sh\nls src/old.py 2>/dev/null\n```",
        "| Old place | New place |\n|-|-|\n| `src/old.py` | `src/main.py` |",
        "```\nscratch/\n├── notes/\n└── old.py\n```",
        "```sh\ntouch src/old.py\n```",
        "Covers read/write and `text/csv` on 10.0.0.0/8, via `POST /src/old` and Node.js.",
        "Files match `src/*.py` or `src/<name>.py`.",
    ],
)
def test_what_does_not_assert_the_file_is_quiet(repo, memtend, written):
    repo.commit({"src/old.py": source("old"), "src/main.py": ""})
    repo.commit({"src/old.py": None, "CLAUDE.md": written})

    assert memtend.claims() == []


def test_a_dated_journal_records_the_past(repo, memtend):
    repo.commit({"src/old.py": source("old")})
    repo.commit({"src/old.py": None, "memory/2025-03-04.md": "The pool is in `src/old.py`.\n"})

    report = memtend.json("check", "--all")

    assert (report["memories"], report["findings"]) == (1, [])


def test_a_file_that_is_now_ignored_is_built_not_gone(repo, memtend):
    repo.commit({"dist/app.js": "built", "CLAUDE.md": "Serve `dist/app.js` from `dist/`.\n"})
    repo.commit({"dist": None, ".gitignore": "dist/\n"})

    assert memtend.claims() == []


def test_paths_are_read_from_the_memory_files_folder_and_from_the_heading(repo, memtend):
    notes = "Styles: `css/site.css`.\n\n## In `web/help/`\n\n- `faq.md`\n"
    repo.commit({"web/css/site.css": source("css"), "web/help/faq.md": source("faq"), "web/AGENTS.md": notes})
    repo.commit({"docs/faq.md": "a namesake"})
    assert memtend.claims() == []

    repo.move("web/css/site.css", "web/styles/site.css")
    repo.move("web/help/faq.md", "web/help/answers.md")

    assert [fixes(found) for found in memtend.findings()] == [
        [("css/site.css", "styles/site.css")],
        [("faq.md", "answers.md")],
    ]


def test_a_bare_name_still_leads_to_a_moved_file_but_a_command_does_not(repo, memtend):
    repo.commit({"index.ts": source("index"), "CLAUDE.md": "- `index.ts` starts it\n- `bun run index.ts`\n"})
    repo.move("index.ts", "src/index.ts")

    assert [(found["line"], fixes(found)) for found in memtend.findings(kind="path")] == [
        (2, [("index.ts", "src/index.ts")])
    ]


@pytest.mark.parametrize(
    "diagram",
    [
        "shop/\n├── src/\n│   ├── cart.py   # totals\n│   └── tax.py\n└── tests/\n    └── cart.py",
        "shop/\n|-- src/\n|   |-- cart.py   # totals\n|   `-- tax.py\n`-- tests/\n    `-- cart.py",
        "\nsrc/\n  cart.py - totals\n  tax.py\ntests/\n  cart.py",
    ],
)
def test_a_diagram_entry_is_read_under_its_parents(repo, memtend, diagram):
    files = {"src/cart.py": source("cart"), "src/tax.py": "", "tests/cart.py": "a namesake"}
    repo.commit({**files, "CLAUDE.md": f"```\n{diagram}\n```\n"})
    repo.move("src/cart.py", "src/basket.py")

    assert [(found["line"], fixes(found)) for found in memtend.findings()] == [(4, [("cart.py", "basket.py")])]


def test_a_file_that_became_a_folder_is_repaired_to_its_module(repo, memtend):
    repo.commit({"src/cli.rs": source("cli"), "CLAUDE.md": "Edit `src/cli.rs`.\n"})
    repo.commit({"src/cli.rs": None, "src/cli/mod.rs": "mod list;", "src/cli/list.rs": source("cli")})

    assert fixes(*memtend.findings()) == [("src/cli.rs", "src/cli/mod.rs")]


@pytest.mark.parametrize(
    ("written", "real"),
    [
        ("src/invoice.py", "src/billing/invoice.py"),
        ("src/biling/invoice.py", "src/billing/invoice.py"),
        ("src/billing/invoices.py", "src/billing/invoice.py"),
        ("ci/deploy.yaml", "ci/deploy.yml"),
        ("src/billing/step3.py", None),
        ("src/billing/header.py", None),
        ("src/models.py", None),
    ],
)
def test_a_near_miss_of_exactly_one_real_path_is_stale(repo, memtend, written, real):
    names = ["invoice", "step2", "reader", "models"]
    files = {f"src/billing/{name}.py": "" for name in names} | {"ci/deploy.yml": "", "src/shop/models.py": ""}
    repo.commit({**files, "CLAUDE.md": f"See `{written}`.\n"})

    assert [fixes(found) for found in memtend.findings()] == ([[(written, real)]] if real else [])


def test_names_with_spaces_and_accents(repo, memtend):
    notes = "- `docs/Plan für 2.md`\n- [plan](docs/Plan%20f%C3%BCr%202.md)\n"
    repo.commit({"docs/Plan für 2.md": source("plan"), "CLAUDE.md": notes})
    assert memtend.json("check", "--all")["findings"] == []

    repo.move("docs/Plan für 2.md", "docs/Neuer Plan.md")

    assert [fixes(found)[0][1] for found in memtend.findings()] == ["docs/Neuer Plan.md", "docs/Neuer%20Plan.md"]


def test_a_new_path_with_a_space_is_quoted_inside_a_command(repo, memtend):
    repo.commit({"tools/seed.py": source("seed"), "CLAUDE.md": "Run `python tools/seed.py --all`.\n"})
    repo.move("tools/seed.py", "dev tools/seed.py")

    assert fixes(*memtend.findings()) == [("tools/seed.py", '"dev tools/seed.py"')]


def test_a_rename_made_in_a_merge_has_its_commit_and_repair(repo, memtend):
    repo.commit({"src/db.py": source("db"), "CLAUDE.md": "See `src/db.py`.\n"})
    repo.git("switch", "--quiet", "--create", "side")
    repo.commit({"side.py": ""})
    repo.git("switch", "--quiet", "main")
    repo.git("merge", "--quiet", "--no-ff", "--no-commit", "side")
    sha = repo.move("src/db.py", "src/pool.py")

    assert [(found["commit"], fixes(found)) for found in memtend.findings()] == [(sha, [("src/db.py", "src/pool.py")])]


def test_a_folder_that_was_poured_into_another_has_no_repair(repo, memtend):
    others = {f"ui/{name}.ts": source(name) for name in ("list", "form", "menu")}
    repo.commit({"views/card.ts": source("card"), **others, "CLAUDE.md": "Views in `views/` hold no state.\n"})
    repo.move("views/card.ts", "ui/card.ts")

    assert fixes(*memtend.findings()) == []


class TestUncommittedWork:
    def test_a_file_just_created_exists(self, repo, memtend):
        repo.commit({"src/a.py": source("a")})
        repo.commit({"src/a.py": None, "CLAUDE.md": "See `src/a.py`.\n"})
        repo.write({"src/a.py": "back again"})

        assert memtend.claims() == []

    @pytest.mark.parametrize("staged", [True, False])
    def test_a_move_is_seen_and_repaired(self, repo, memtend, staged):
        repo.commit({"src/a.py": source("a"), "CLAUDE.md": "See `src/a.py`.\n"})
        repo.move("src/a.py", "src/b.py", commit=False)
        if not staged:
            repo.git("reset", "--quiet")

        (finding,) = memtend.findings()

        assert (finding["commit"], fixes(finding)) == (None, [("src/a.py", "src/b.py")])

    def test_a_folder_that_lingers_for_its_cache_is_gone(self, repo, memtend):
        repo.commit({"src/old/a.py": source("a"), ".gitignore": "*.pyc", "CLAUDE.md": "See `src/old/`.\n"})
        repo.write({"src/old/a.pyc": "cache"})
        repo.commit({"src/old/a.py": None})

        assert memtend.claims() == ["src/old/"]


class TestMemoriesKeptOutside:
    @pytest.fixture
    def arguments(self, repo, tmp_path):
        repo.commit({"src/a.py": source("a")})
        (tmp_path / "notes").mkdir()
        (tmp_path / "notes" / "db.md").write_text(f"See `src/a.py`.\n\nOr {repo.root}/src/a.py.\n")
        return tmp_path / "notes", "--repo", repo.root

    def test_one_branchs_work_does_not_make_them_stale(self, repo, memtend, arguments):
        repo.git("switch", "--quiet", "--create", "feature")
        repo.move("src/a.py", "src/b.py")

        assert memtend.claims(*arguments) == []

    def test_the_default_branchs_does(self, repo, memtend, arguments):
        repo.move("src/a.py", "src/b.py")

        assert [fixes(found)[0][1] for found in memtend.findings(*arguments)] == ["src/b.py", f"{repo.root}/src/b.py"]


def test_a_partial_clone_is_checked_without_fetching(repo, memtend, tmp_path):
    repo.commit({"a.py": source("a"), "b.py": source("b"), "CLAUDE.md": "- `a.py`\n- `b.py`\n"})
    repo.write({"a.py": None, "b.py": None, "same.py": source("a"), "edited.py": source("b", 13)})
    repo.commit({"CLAUDE.md": "- `a.py`\n- `b.py`\n- `edited.py`\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = Repository(tmp_path / "partial", clone_of=repo, options=["--filter=blob:none"])
    objects = clone.git("count-objects", "-v")

    report = memtend.json("check", "--all", clone.root, expect=1)

    assert [fixes(found) for found in report["findings"]] == [[("a.py", "same.py")], []]
    assert report["problems"] == []
    assert clone.git("count-objects", "-v") == objects


def test_an_entry_drawn_among_real_ones_is_contradicted_by_its_folder(repo, memtend):
    diagram = "src/\n├── a.py\n├── b.py\n├── router/\n└── state.json\nlib/\n├── planned.py\n└── c.py"
    repo.commit({"src/a.py": "open('src/state.json', 'w')", "src/b.py": "", "lib/c.py": ""})
    repo.commit({"CLAUDE.md": f"```\n{diagram}\n```\n"})

    assert memtend.claims() == ["router/"]


def test_a_data_file_that_the_code_still_names_and_a_path_in_sample_data_are_quiet(repo, memtend):
    repo.commit({"state.json": "{}", "docs/prd.txt": "x", "app.py": "open('state.json')"})
    notes = "Progress is in `state.json`.\n\n```python\nparse('docs/prd.txt')\n```\n"
    repo.commit({"state.json": None, "docs/prd.txt": None, "CLAUDE.md": notes})

    assert memtend.claims() == []


def test_a_skills_stock_names_are_not_this_projects_files(repo, memtend):
    repo.commit({"graph/file.py": source("file"), "src/lib/utils.ts": "", "app/(landing)/page.tsx": ""})
    notes = "Say: it fails in file.py, or in `src/utils.ts:89`.\n\n```\napp/\n└── (landing)/\n```\n"
    repo.commit({"graph/file.py": None, ".claude/skills/report/SKILL.md": notes})

    assert memtend.claims() == []


def test_a_name_that_looks_made_up_is_stale_if_the_file_was_real(repo, memtend):
    repo.commit({"src/MyBundle.kt": source("bundle"), "CLAUDE.md": "See `src/MyBundle.kt` and `src/MyWidget.kt`.\n"})
    repo.move("src/MyBundle.kt", "src/ShopBundle.kt")

    assert [finding["claim"] for finding in memtend.findings("--all")] == ["src/MyBundle.kt"]


def test_a_folder_in_the_plural_is_a_near_miss(repo, memtend):
    repo.commit({"doc/adr/1.md": "One\n", "CLAUDE.md": "Decisions are in `docs/adr/`.\n"})

    assert [finding["edits"] for finding in memtend.findings()] == [[{"find": "docs/adr/", "replace": "doc/adr/"}]]


def test_the_folder_before_a_placeholder_is_followed(repo, memtend):
    notes = "Seeds are in `db/seeds/<table>.sql`, and reports in `out/daily/{day}.csv`.\n"
    repo.commit({"db/seeds/orders.sql": source("orders"), "CLAUDE.md": notes})
    assert memtend.json("check", "--all")["findings"] == []

    repo.move("db/seeds", "db/fixtures")

    assert list(map(fixes, memtend.findings())) == [[("db/seeds/", "db/fixtures/")]]


def test_a_file_cited_without_one_of_its_folders_is_stale_once_it_goes(repo, memtend):
    repo.commit({"core/src/lexer.rs": source("lexer"), "core/a.rs": "", "CLAUDE.md": "See `core/lexer.rs`.\n"})
    sha = repo.commit({"core/src/lexer.rs": None})

    assert [found["detail"] for found in memtend.findings()] == [f"core/src/lexer.rs was deleted in {sha[:7]}"]


def test_a_file_that_was_moved_and_then_split_has_no_repair(repo, memtend):
    repo.commit({"main.py": source("main", 40), "CLAUDE.md": "Flags are parsed in `main.py`.\n"})
    repo.move("main.py", "app/index.py")
    repo.commit({"app/index.py": "import flags\n", "app/flags.py": source("flags", 40)})

    assert [(found["claim"], found["edits"]) for found in memtend.findings()] == [("main.py", [])]


def test_a_place_that_the_line_rules_out_may_go(repo, memtend):
    repo.commit({"jobs.py": "", "cron.py": "", "CLAUDE.md": "Schedules go in `jobs.py`, not in `cron.py`.\n"})
    repo.commit({"cron.py": None})

    assert memtend.findings() == []


def test_what_became_a_submodule_is_not_gone(repo, memtend):
    first = repo.commit({"protos/mesh.proto": "message NodeInfo {}\n", "CLAUDE.md": "`NodeInfo` is in `mesh.proto`.\n"})
    repo.git("rm", "-r", "protos")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{first},protos")
    repo.git("commit", "-m", "Use a submodule")
    (repo.root / "protos").mkdir()

    assert memtend.findings() == []


@pytest.mark.parametrize(("notes", "stale"), [("", []), ("The site is in the handbook.\n", ["guide/intro.md"])])
def test_the_end_of_a_path_in_a_tree_that_was_deleted_whole_counts_if_the_notes_name_it(repo, memtend, notes, stale):
    repo.commit({"handbook/guide/intro.md": "Hello\n", "CLAUDE.md": f"Edit `guide/intro.md` first.\n\n{notes}"})
    repo.commit({"handbook/guide/intro.md": None})

    assert memtend.claims() == stale
