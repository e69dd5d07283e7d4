import json

import pytest


def package(*names):
    return {"package.json": json.dumps({"devDependencies": dict.fromkeys(names, "^1.0.0")})}


def repairs(memtend):
    findings = memtend.findings(kind="dependency")
    return [(finding["claim"], *(edit["replace"] for edit in finding["edits"])) for finding in findings]


def test_a_replaced_tool_is_reported_with_its_commit_and_successor(repo, memtend):
    repo.commit(package("@biomejs/biome") | {"CLAUDE.md": "Code is linted by Biome.\n"})
    sha = repo.commit(package("eslint", "zod"))
    repo.commit(package("eslint"))

    (finding,) = memtend.findings(kind="dependency")

    assert finding["detail"] == f"replaced by ESLint in package.json in {sha[:7]}"
    assert (finding["commit"], finding["edits"]) == (sha, [{"find": "Biome", "replace": "ESLint"}])


@pytest.mark.parametrize(
    ("memory", "expected"),
    [
        ("Tests use Jest.", [("Jest", "Vitest")]),
        ("Tests use `jest`.", [("jest", "vitest")]),
        ("Tests use Jest 29.", [("Jest",)]),
        ("Run `npx jest --runInBand`.", [("jest",)]),
        ("Tables are drawn with `tiny-table`.", [("tiny-table",)]),
        ("## Dependencies\n\n- **tiny-table** - draws tables", [("tiny-table",)]),
        ("We migrated from Jest.", []),
        ("Never use Jest.", []),
        ("Prefer Vitest over Jest.", []),
        ("The API is Jest-compatible.", []),
        ("Tests use Mocha.", []),
    ],
)
def test_what_the_sentence_says_decides(repo, memtend, memory, expected):
    repo.commit(package("jest", "tiny-table") | {"CLAUDE.md": memory})
    repo.commit(package("vitest"))

    assert repairs(memtend) == expected


@pytest.mark.parametrize(
    ("memory", "expected"),
    [
        ("Requests are logged, and so are failed requests.", []),
        ("Calls go through the requests library.", [("requests", "HTTPX")]),
        ("Calls are made with `requests`.", [("requests", "httpx")]),
    ],
)
def test_an_everyday_word_needs_a_sign_that_the_package_is_meant(repo, memtend, memory, expected):
    repo.commit({"requirements.txt": "requests>=2\n", "CLAUDE.md": memory})
    repo.commit({"requirements.txt": "httpx\n"})

    assert repairs(memtend) == expected


@pytest.mark.parametrize(
    "trace",
    [
        {"web/package.json": '{"dependencies": {"jest": "1"}}'},
        {"web/package.json": '{"dependencies": '},
        {"jest.config.js": ""},
        {"Makefile": "test:\n\tnpx jest\n"},
        {"run.js": "import { run } from 'jest'\n"},
        {"yarn.lock": 'jest@^1.0.0:\n  version "1.0.0"\n'},
    ],
)
def test_a_package_that_may_still_be_in_use_is_not_dropped(repo, memtend, trace):
    repo.commit(package("jest") | {"CLAUDE.md": "Tests use Jest."})
    repo.commit(package() | trace)

    assert repairs(memtend) == []


def test_a_package_that_moved_into_the_standard_library_is_not_dropped(repo, memtend):
    repo.commit({"requirements.txt": "mock\n", "CLAUDE.md": "Patch with the `mock` library."})
    repo.commit({"requirements.txt": "pytest\n"})

    assert repairs(memtend) == []


@pytest.mark.parametrize(
    ("manifest", "entry", "name"),
    [
        ("go.mod", "require (\n\texample.org/queue/v2 v2.1.0\n)\n", "example.org/queue"),
        ("Cargo.toml", '[workspace.dependencies]\nfast_queue = "1"\n', "fast-queue"),
        ("Gemfile", "gem 'sidekiq', '~> 7'\n", "Sidekiq"),
        ("composer.json", '{"require": {"acme/fast-queue": "^1"}}', "fast-queue"),
        ("Shop.csproj", '<PackageReference Include="Hangfire" Version="1.8.0" />\n', "Hangfire"),
        ("pubspec.yaml", "dependencies:\n  fast_queue: ^1.2.0\n", "fast_queue"),
        ("mix.exs", '{:oban, "~> 2.17"},\n', "Oban"),
        ("pyproject.toml", '[dependency-groups]\nweb = ["Flask[async]>=3"]\n', "Flask"),
    ],
)
def test_each_kind_of_manifest_is_read(repo, memtend, manifest, entry, name):
    repo.commit({manifest: entry, "CLAUDE.md": f"Jobs use `{name}`."})
    assert repairs(memtend) == []

    repo.commit({manifest: "\n"})
    assert repairs(memtend) == [(name,)]
