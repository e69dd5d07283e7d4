import json

import pytest


def repairs(memtend):
    findings = memtend.findings(kind="value")
    return [(finding["claim"], *(edit["replace"] for edit in finding["edits"])) for finding in findings]


def python(requirement):
    return {"pyproject.toml": f'[project]\nname = "shop"\nrequires-python = "{requirement}"\n'}


def package(**tables):
    return {"package.json": json.dumps(tables)}


def test_a_raised_minimum_is_reported_with_its_commit_and_repair(repo, memtend):
    repo.commit(python(">=3.9") | {"CLAUDE.md": "Requires Python 3.9 or later.\n"})
    sha = repo.commit(python(">=3.12"))
    repo.commit(python(">=3.12,<4"))

    (finding,) = memtend.findings(kind="value")

    assert finding["detail"] == f"pyproject.toml gives Python >=3.12,<4, changed in {sha[:7]}"
    assert (finding["commit"], finding["edits"]) == (sha, [{"find": "3.9", "replace": "3.12"}])


@pytest.mark.parametrize(
    ("manifest", "memory", "expected"),
    [
        ({"go.mod": "module shop\n\ngo 1.24.3\n"}, "- **Language**: Go 1.22+", [("1.22", "1.24")]),
        ({"go.mod": "module shop\n\ngo 1.24.3\n"}, "- **Language**: Go 1.24+", []),
        (python(">=3.11"), "We use Python 3.10.", [("3.10", "3.11")]),
        (python(">=3.11"), "We use Python 3.13.", []),
        (python(">=3.11"), "Requires Python 3.12+", []),
        (python(">=3.9,!=3.10.*"), "We use Python 3.10.", [("3.10",)]),
        ({"composer.json": '{"require": {"php": "^8.3"}}'}, "Requires PHP 8.1", [("8.1", "8.3")]),
        (python(">=3.11"), "Use Python 3.10+ syntax for unions.", []),
        (python(">=3.11"), "Code uses `match` (Python 3.10+).", []),
        (python(">=3.11"), "It uses unions, which came in Python 3.10.", []),
        (package(engines={"node": "^20 || >=22"}), "Requires Node.js >= 18", [("18", "20")]),
        (package(dependencies={"react": "^19.1.0"}), "Built with React 18 and Vite.", [("18", "19")]),
        (package(dependencies={"react": "^19.1.0"}), "Built with React 19.2", []),
        (package(dependencies={"react": "latest"}), "Built with React 18", []),
        (package(devDependencies={"jest": "^29.0.0"}), "- Jest (12 suites)", []),
        (package(packageManager="pnpm@10.4.1"), "Requires pnpm 9.", [("9", "10")]),
        ({".nvmrc": "v22.3.0\n"}, "Requires Node 20", [("20", "22")]),
        ({".nvmrc": "v22.3.0\n"}, "Requires Node 20+", []),
        ({".nvmrc": "lts/iron\n"}, "Requires Node 20", []),
        ({".ruby-version": "3.4.1\n"}, "- Ruby 3.3.6", [("3.3.6", "3.4.1")]),
        ({".tool-versions": "nodejs 22.1.0\n"}, "- Node 20", [("20", "22")]),
        ({"Gemfile": 'gem "rails", "~> 8.0.1"\n'}, "- Rails 7.2", [("7.2", "8.0")]),
        ({"Cargo.toml": '[package]\nrust-version = "1.85"\n'}, "MSRV: 1.80", [("1.80", "1.85")]),
        ({"pom.xml": "<project><java.version>21</java.version></project>"}, "Requires Java 17+", [("17", "21")]),
        ({"build.gradle": "sourceCompatibility = '1.8'\n"}, "Requires Java 1.8", []),
        ({"package.json": '{"engines": ["node"'}, "Requires Node 18", []),
        ({"package.json": '{"engines": {"node": 22}}'}, "Requires Node 18", []),
        ({"pyproject.toml": "project = 3"}, "Requires Python 3.9", []),
    ],
)
def test_versions_against_manifests(repo, memtend, manifest, memory, expected):
    repo.commit(manifest | {"CLAUDE.md": memory})

    assert repairs(memtend) == expected


def test_a_nested_memory_is_held_to_its_own_manifest(repo, memtend):
    memory = "Requires Go 1.21+"
    repo.commit({"go.mod": "go 1.21\n", "api/go.mod": "go 1.24\n", "CLAUDE.md": memory, "api/CLAUDE.md": memory})

    assert [finding["file"] for finding in memtend.findings(kind="value")] == ["api/CLAUDE.md"]


@pytest.mark.parametrize(
    ("file", "code", "old", "new", "memory", "expected"),
    [
        ("a.py", "MAX_RETRIES = %s", "3", "5", "Jobs stop at `MAX_RETRIES = 3`.", [("3", "5")]),
        ("a.py", "MAX_RETRIES = %s", "3", "5", "```python\nMAX_RETRIES = 3\n```", [("3", "5")]),
        ("a.py", "MAX_RETRIES = %s", "3", "5", "Set `MAX_RETRIES = 3` to debug.", []),
        ("a.py", "MAX_RETRIES = %s", "3", "5", "Run `MAX_RETRIES=3 make test`.", []),
        ("a.py", "MAX_RETRIES = %s", "3", "5", "Previously `MAX_RETRIES = 3`.", []),
        ("a.py", "MAX_RETRIES = %s", "3", "pick()", "`MAX_RETRIES` is 3.", []),
        ("a.ts", "const TIMEOUT: number = %s;", "30_000", "45_000", "`TIMEOUT` is 30 seconds.", [("30", "45")]),
        ("a.ts", "const TIMEOUT = %s;", "30", "30_000", "`TIMEOUT` is 30 s.", []),
        ("a.ts", "const TIMEOUT = %s;", "300", "5 * 60 * 1000", "`TIMEOUT` is 5 minutes.", []),
        ("a.py", 'getenv("PORT", "%s")', "8080", "9090", "- `PORT` (default: 8080)", [("8080", "9090")]),
        ("a.js", "process.env.LEVEL || '%s'", "info", "warn", "`LEVEL` defaults to `info`.", [("info", "warn")]),
        ("a.py", "WORKERS = %s", "2", "4", "| Name | Default |\n|-|-|\n| `WORKERS` | `2` |", [("2", "4")]),
        ("a.json", '{"batchSize": %s}', "45", "30", "- Batch size: 45 items", [("45", "30")]),
        ("Dockerfile", "FROM postgres:%s-alpine", "15", "17", "Data is in PostgreSQL 15.", [("15", "17")]),
        ("Dockerfile", "FROM node:%s", "18", "22", "Any Node 18+ will do.", []),
        ("build.gradle", "  compileSdk = %s", "34", "36", "- `compileSdk` 34", [("34", "36")]),
        ("a.py", "MAX_RETRIES = %s", "3", "5", "`MAX_RETRIES` は 3 回です。", [("3", "5")]),
        ("a.py", "MAX_RETRIES = %s", "3", "5", "There are 3 ways to log in.", []),
        ("a.c", "uint%s_t cart_size;", "32", "64", "The cart size is 32.", []),
        ("ci.yml", "- uses: actions/checkout@v%s", "5", "6", "The health check has 5 strategies.", []),
        ("package.json", '  "version": "%s",', "1.4.2", "1.5.0", "Current version: 1.4.2", [("1.4.2",)]),
        ("package.json", '  "version": "%s",', "1.4.2", "1.5.0", "Refunds came in version 1.4.2.", []),
        ("README.md", "It has %s operations.", "229", "232", "Provides 229 operations.", [("229",)]),
        ("a.py", 'DB_PASSWORD = "%s"', "tulip", "daisy", "`DB_PASSWORD` is `tulip`.", []),
        ("a.py", "app.run(port=%s)", "8080", "9090", "The API listens on port 8080.", [("8080", "9090")]),
        ("a.go", 'http.ListenAndServe(":%s", nil)', "8080", "9090", "Open http://localhost:8080/", [("8080", "9090")]),
        ("a.yml", 'ports:\n  - "%s:80"', "8080", "9090", "Open `localhost:8080`.", [("8080", "9090")]),
        ("a.py", "app.run(%s)", "port=8080", "", "The API listens on port 8080.", []),
        ("a.py", "app.run(port=%s)", "8080", "9090", "Postgres is on port 5432.", []),
    ],
)
def test_a_changed_definition(repo, memtend, file, code, old, new, memory, expected):
    repo.commit({file: code % old + "\n", "CLAUDE.md": memory})
    sha = repo.commit({file: code % new + "\n"})

    assert repairs(memtend) == expected
    assert {finding["commit"] for finding in memtend.findings(kind="value")} <= {sha}


def test_a_value_is_followed_through_every_later_change_and_back(repo, memtend):
    repo.commit({"a.py": "MAX_RETRIES = 3\n", "CLAUDE.md": "`MAX_RETRIES` is 3.\n"})
    sha = repo.commit({"a.py": "MAX_RETRIES = 4\n"})
    repo.commit({"a.py": "MAX_RETRIES = 5\n"})
    assert [(found["commit"], found["edits"][0]["replace"]) for found in memtend.findings()] == [(sha, "5")]

    repo.write({"a.py": "MAX_RETRIES = 3\n"})
    assert repairs(memtend) == []


@pytest.mark.parametrize(("other", "expected"), [("admin.py", []), ("tests/test_api.py", [("8080", "9090")])])
@pytest.mark.parametrize("memory", ["`PORT` is 8080.", "The server is on port 8080."])
def test_a_value_holds_while_any_definition_outside_the_tests_gives_it(repo, memtend, memory, other, expected):
    repo.commit({"api.py": "PORT = 8080\n", other: "PORT = 8080\n", "CLAUDE.md": memory})
    repo.commit({"api.py": "PORT = 9090\n"})

    assert repairs(memtend) == expected


@pytest.mark.parametrize(
    ("memory", "expected"),
    [("`POOL_SIZE` is 8.", [("8", "16")]), ("For example, `POOL_SIZE = 8`.", []), ("- Pool size: 8", [])],
)
def test_without_history_only_the_one_definition_of_that_very_name_is_proof(repo, memtend, memory, expected):
    repo.commit({"pool.py": "POOL_SIZE = 16\n", "CLAUDE.md": memory})

    assert repairs(memtend) == expected


def test_a_cited_file_outranks_a_fallback_elsewhere(repo, memtend):
    memory = "## Settings in config.json\n\n- Batch size: 45\n"
    repo.commit({"config.json": '{"batch_size": 45}', "a.py": 'config.get("batch_size", 45)\n', "CLAUDE.md": memory})
    repo.commit({"config.json": '{"batch_size": 30}'})

    assert repairs(memtend) == [("45", "30")]


@pytest.mark.parametrize(
    ("stated", "lines", "expected"),
    [("205", 290, [("205", "290")]), ("205", 212, []), ("~205", 290, []), ("max 205", 290, [])],
)
def test_a_precise_line_count_that_is_clearly_off(repo, memtend, stated, lines, expected):
    repo.commit({"src/cart.py": "pass\n" * 205, "CLAUDE.md": f"- `src/cart.py` - The cart ({stated} lines)"})
    repo.commit({"src/cart.py": "pass\n" * lines})

    assert repairs(memtend) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('url = os.environ["SHOP_DATABASE"]\n', [("SHOP_DB_URL", "SHOP_DATABASE")]),
        ("url = None\n", [("SHOP_DB_URL",)]),
        ('class Settings(BaseSettings, env_prefix="SHOP_"):\n    db_url: str\n', []),
    ],
)
def test_an_environment_variable_that_is_no_longer_read(repo, memtend, code, expected):
    memory = "Export `SHOP_DB_URL`, `OPENAI_API_KEY` and `NEVER_READ` first."
    old = 'url = os.environ["SHOP_DB_URL"]\nkey = os.environ["OPENAI_API_KEY"]\n'
    repo.commit({"db.py": old, "CLAUDE.md": memory})
    repo.commit({"db.py": code})

    assert repairs(memtend) == expected


def test_a_framework_has_the_version_of_its_vendors_main_package(repo, memtend):
    manifest = '{{"require": {{"laravel/framework": "^{}.0", "laravel/tinker": "^2.0"}}}}'.format
    repo.commit({"composer.json": manifest(12), "CLAUDE.md": "Built on Laravel 12.\n"})
    repo.commit({"composer.json": manifest(13)})

    assert [found["edits"] for found in memtend.findings()] == [[{"find": "12", "replace": "13"}]]
