"""Tasks: make, just, npm and its kin, Task and mise."""

import json

import pytest


def package(name="shop", dependencies=(), **scripts):
    return json.dumps({"name": name, "scripts": scripts, "devDependencies": dict.fromkeys(dependencies, "1")})


def stale(memtend):
    return [
        (finding["claim"], *(edit["replace"] for edit in finding["edits"]))
        for finding in memtend.findings(kind="command")
    ]


def test_a_renamed_script_is_reported_with_its_commit_and_repair(repo, memtend):
    repo.commit({"package.json": package(serve="vite preview"), "CLAUDE.md": "Try `CI=1 npm run serve -- --open`.\n"})
    sha = repo.commit({"package.json": package(preview="vite preview")})

    (finding,) = memtend.findings(kind="command")

    assert (finding["claim"], finding["commit"]) == ("npm run serve", sha)
    assert finding["detail"] == f"the script serve (package.json) was renamed to preview in {sha[:7]}"
    assert finding["edits"] == [{"find": "serve", "replace": "preview"}]


@pytest.mark.parametrize(
    ("file", "template", "command"),
    [
        ("Makefile", ".PHONY: seed\n{}: schema\n\tpython load.py\n", "make -j4"),
        ("justfile", '[group("db")]\n@{} url="http://db":\n    python load.py\n', "just"),
        ("Taskfile.yml", "tasks:\n  {}:\n    cmds:\n      - python load.py\n", "task"),
        ("mise.toml", '[tasks.{}]\nrun = "python load.py"\n', "mise run"),
        ("package.json", '{{"scripts": {{"{}": "node load.js"}}}}', "yarn"),
        ("package.json", '{{"scripts": {{"{}": "node load.js"}}}}', "bun run"),
    ],
)
def test_each_runner_s_tasks_are_followed(repo, memtend, file, template, command):
    repo.commit({file: template.format("seed"), "CLAUDE.md": f"```console\n$ {command} seed | tee log  # slow\n```\n"})
    assert stale(memtend) == []

    repo.commit({file: template.format("populate")})
    assert stale(memtend) == [(f"{command} seed", "populate")]


def test_an_unrelated_new_task_is_no_repair(repo, memtend):
    repo.commit({"Makefile": "seed:\n\tpython load.py\n", "CLAUDE.md": "Run `make seed`.\n"})
    repo.commit({"Makefile": "docs:\n\tmkdocs build\n"})

    assert stale(memtend) == [("make seed",)]


def test_a_manifest_that_can_be_read_whole_contradicts(repo, memtend):
    makefile = "APP := bin/shop\n-include .env\ninclude mk/*.mk\n$(APP):\n\tcc\n%.o: %.c\n\tcc\n"
    memory = "Run `make type-check`, `make deploy` and `make lint`.\n"
    repo.commit({"Makefile": makefile, "mk/qa.mk": "typecheck lint:\n\tqa\n", "CLAUDE.md": memory})

    assert stale(memtend) == [("make type-check", "typecheck"), ("make deploy",)]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Makefile": "include $(SDK)/rules.mk\n"}, "make deploy"),
        ({"Makefile": "%:\n\t./run $@\n"}, "make deploy"),
        ({"Makefile": "test-%:\n\tpytest $*\n"}, "make test-cart"),
        ({"Makefile": "STEPS = pack deploy\n$(STEPS):\n\t./run $@\n"}, "make deploy"),
        ({"Makefile": "all:\n", "hello.c": ""}, "make hello"),
        ({"Makefile": "all:\n"}, "make sure"),
        ({"Makefile": "all:\n"}, "make tests pass"),
        ({"Makefile": "all:\n"}, "make <target>"),
        ({"Makefile": "all:\n"}, "cd ../infra && make deploy"),
        ({"Makefile": "all:\n", "web/Makefile": "deploy:\n"}, "make deploy"),
        ({"justfile": "mod db\nbuild:\n  cc\n"}, "just db seed"),
        ({"justfile": "alias b := build\nbuild:\n  cc\n"}, "just b"),
        ({"justfile": "import? 'local.just'\n"}, "just deploy"),
        ({"Taskfile.yml": "includes:\n  db: ./db\ntasks:\n  a: b\n"}, "task db:seed"),
        ({"Taskfile.yml": "tasks: [\n"}, "task seed"),
        ({"mise.toml": "[tasks]\na = 'b'\n"}, "mise run seed"),
        ({"package.json": "{"}, "npm run seed"),
        ({"package.json": '{"scripts": 3}'}, "npm run seed"),
        ({"package.json": package()}, "npm run seed --if-present"),
        ({"package.json": package()}, "pnpm vitest"),
        ({"package.json": package()}, "pnpm -r run build"),
        ({"package.json": package()}, "pnpm --filter './apps/*' run build"),
        ({}, "make deploy"),
    ],
)
def test_what_may_still_run_is_not_stale(repo, memtend, files, command):
    repo.commit({**files, "CLAUDE.md": f"Run `{command}`.\n"})

    assert stale(memtend) == []


def test_a_removed_script_may_leave_a_binary_or_a_built_in(repo, memtend):
    memory = "Run `pnpm eslint`, `bun test` and `pnpm run eslint`.\n"
    repo.commit({"package.json": package(eslint="eslint .", test="jest"), "CLAUDE.md": memory})
    repo.commit({"package.json": package(dependencies=["eslint"])})

    assert stale(memtend) == [("pnpm run eslint",)]


@pytest.mark.parametrize(
    "command",
    [
        "cd web && npm run {}",
        "npm --prefix web run {}",
        "npm -w @shop/web run {}",
        "pnpm --filter web run {}",
    ],
)
def test_a_command_that_names_its_package_is_held_to_that_one(repo, memtend, command):
    memory = f"Run `{command.format('dev')}`, then `{command.format('seed')}`.\n"
    web = package("@shop/web", dev="vite")
    repo.commit({"package.json": package(seed="node load.js"), "web/package.json": web, "CLAUDE.md": memory})

    assert [finding["detail"] for finding in memtend.findings(kind="command")] == [
        "web/package.json has no script seed"
    ]


def test_a_list_that_leaves_the_repository_is_not_checked(repo, memtend):
    repo.commit({"Makefile": "all:\n", "CLAUDE.md": "```sh\nmake pack\ncd ~/infra\nmake deploy\n```\n"})

    assert stale(memtend) == [("make pack",)]


@pytest.mark.parametrize(
    ("file", "text", "after_removal"),
    [
        ("CLAUDE.md", "Check it, for example with `make verify`.", [("make verify",)]),
        ("CLAUDE.md", "Run `npm test` or `make verify`.", [("make verify",)]),
        (".claude/skills/qa/SKILL.md", "Run `make verify`.", [("make verify",)]),
        (".claude/skills/qa/SKILL.md", "Run `npm test` or `make verify`.", [("make verify",)]),
    ],
)
def test_only_history_counts_against_a_guess(repo, memtend, file, text, after_removal):
    repo.commit({"Makefile": "all:\n", file: f"{text}\n"})
    assert stale(memtend) == []

    repo.commit({"Makefile": "all:\nverify:\n\tqa\n"})
    repo.commit({"Makefile": "all:\n"})
    assert stale(memtend) == after_removal


@pytest.mark.parametrize(
    ("file", "template", "command"),
    [
        ("Rakefile", "task :{} do\n  load_rows\nend\n", "bundle exec rake"),
        ("composer.json", '{{"scripts": {{\n  "{}": "php load.php"\n}}}}\n', "composer"),
        ("build.gradle.kts", 'tasks.register("{}") {{\n  loadRows()\n}}\n', "./gradlew"),
        ("noxfile.py", "@nox.session\ndef {}(session):\n    session.run('load')\n", "nox -s"),
        ("scripts/dev.sh", "case $1 in\n  {}) load_rows ;;\nesac\n", "./scripts/dev.sh"),
    ],
)
def test_a_tool_with_no_reader_is_held_to_its_own_files(repo, memtend, file, template, command):
    repo.commit({file: template.format("seed"), "src/a.py": "seed = 1\n", "CLAUDE.md": f"Run `{command} seed`.\n"})
    assert stale(memtend) == []

    repo.commit({file: template.format("populate")})
    assert [claim.split()[-1] for claim, *_ in stale(memtend)] == ["seed"]


def test_a_workflow_that_is_named_after_a_tool_does_not_hold_its_tasks(repo, memtend):
    repo.commit({".github/workflows/dart.yml": "jobs:\n  analyze:\n", "CLAUDE.md": "Run `dart analyze`.\n"})
    repo.commit({".github/workflows/dart.yml": "jobs:\n  inspect:\n"})

    assert stale(memtend) == []


def test_a_deleted_manifest_takes_its_tasks_unless_it_is_now_generated(repo, memtend):
    repo.commit({"Makefile": "seed:\n\tload\n", "CLAUDE.md": "Run `make seed`.\n"})
    repo.commit({"Makefile": None})
    assert stale(memtend) == [("make seed",)]

    repo.commit({".gitignore": "Makefile\n"})
    assert stale(memtend) == []
