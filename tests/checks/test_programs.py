"""The project's own programs, with their subcommands and flags."""

import pytest

PYPROJECT = '[project]\nname = "shop"\n\n[project.scripts]\nshop = "shop.cli:app"\n'
PYTHON = {"pyproject.toml": PYPROJECT}
GO = {"go.mod": "module example.org/shop\n", "main.go": "package main\n"}
RUST = {"Cargo.toml": '[package]\nname = "shop"\n', "src/main.rs": "fn main() {}\n"}
NODE = {"package.json": '{"name": "shop", "bin": "cli.js"}'}

ARGPARSE = """import argparse
commands = parser.add_subparsers()
fill = commands.add_parser("COMMAND", help="Fill the shelves")
fill.add_argument("-n", "--FLAG", help="Change nothing")
"""
CLICK = """import click
@cli.command("COMMAND")
@click.option("--FLAG", is_flag=True)
def fill(**options): ...
"""
COBRA = """package cmd
import "github.com/spf13/cobra"
var fillCmd = &cobra.Command{
\tUse: "COMMAND [item]",
\tShort: "Fill the shelves",
}
func init() {
\trootCmd.AddCommand(fillCmd)
\tfillCmd.Flags().BoolP("FLAG", "n", false, "Change nothing")
}
"""
CLAP = """use clap::Subcommand;
#[derive(Subcommand)]
enum Action {
    VARIANT {
        #[arg(long = "FLAG")]
        pretend: bool,
    },
}
"""
COMMANDER = 'program.command("COMMAND <item>")\n  .description("Fill")\n  .option("-n, --FLAG", "Change nothing");\n'
THOR = 'class CLI < Thor\n  desc "COMMAND ITEM", "Fill the shelves"\n  option "FLAG", type: :boolean\nend\n'

TYPER = """import typer
app = typer.Typer()
cloud = typer.Typer()
app.add_typer(cloud, name="cloud")
@app.command()
def add_user(name: str): ...
@cloud.command()
def login(): ...
@{}.command()
def sync(): ...
"""


def stale(memtend):
    return [
        (finding["claim"], *(edit["replace"] for edit in finding["edits"]))
        for finding in memtend.findings(kind="command")
    ]


@pytest.mark.parametrize(
    ("project", "file", "template"),
    [
        (PYTHON, "shop/cli.py", ARGPARSE),
        (PYTHON, "shop/cli.py", CLICK),
        (GO, "cmd/fill.go", COBRA),
        (RUST, "src/cli.rs", CLAP),
        (NODE, "cli.js", COMMANDER),
        ({"exe/shop": "CLI.start\n"}, "lib/cli.rb", THOR),
    ],
    ids=["argparse", "click", "cobra", "clap", "commander", "thor"],
)
def test_renamed_subcommands_and_flags(repo, memtend, project, file, template):
    def version(command, flag):
        return {file: template.replace("COMMAND", command).replace("VARIANT", command.title()).replace("FLAG", flag)}

    repo.commit({**project, **version("restock", "dry-run"), "CLAUDE.md": "Run `shop restock tea --dry-run`.\n"})
    assert stale(memtend) == []

    repo.commit(version("restock", "rehearse"))
    assert stale(memtend) == [("shop restock tea --dry-run", "--rehearse")]

    repo.commit(version("refill", "dry-run"))
    assert stale(memtend) == [("shop restock", "refill")]


def test_a_namesake_under_another_parent_does_not_hide_a_removal(repo, memtend):
    memory = "Run `uv run shop sync`, `shop cloud sync`, `shop add-user sync` and `shop cloud never`.\n"
    repo.commit({**PYTHON, "shop/cli.py": TYPER.format("app"), "CLAUDE.md": memory})
    repo.commit({"shop/cli.py": TYPER.format("cloud")})

    assert stale(memtend) == [("uv run shop sync",)]


@pytest.mark.parametrize(
    "files",
    [
        {"shop/cli.py": "", "shop/stock.py": CLICK.replace("COMMAND", "restock")},
        {"shop/cli.py": "HANDLERS = {'restock': fill}\n"},
    ],
    ids=["another file", "another idiom"],
)
def test_a_subcommand_that_only_moved_holds(repo, memtend, files):
    repo.commit({**PYTHON, "shop/cli.py": CLICK.replace("COMMAND", "restock"), "CLAUDE.md": "Run `shop restock`.\n"})
    repo.commit(files)

    assert stale(memtend) == []


def test_a_subcommand_that_moved_to_a_sibling_package_holds(repo, memtend):
    code = COMMANDER.replace("COMMAND", "restock")
    repo.commit({"app/package.json": NODE["package.json"], "app/cli.js": code, "CLAUDE.md": "Run `shop restock`.\n"})
    repo.commit({"app/cli.js": "run();\n", "core/commands.js": code})

    assert stale(memtend) == []


def test_tests_and_other_programs_do_not_keep_a_flag_alive(repo, memtend):
    code = 'package main\nimport "flag"\nvar w = flag.Bool("watch", false, "Keep going")\n'
    repo.commit({"cmd/till/main.go": code, "cmd/shop/main.go": code, "CLAUDE.md": "Run `./bin/shop -watch`.\n"})
    repo.commit({"cmd/shop/main.go": "package main\n", "cmd/shop/main_test.go": code})

    assert stale(memtend) == [("./bin/shop -watch",)]


def test_a_renamed_script_has_its_repair(repo, memtend):
    repo.commit({**PYTHON, "CLAUDE.md": "Run `uv run shop`.\n"})
    repo.commit({"pyproject.toml": PYPROJECT.replace("shop =", "shopctl =")})

    assert stale(memtend) == [("uv run shop", "shopctl")]


def test_a_deleted_go_program_is_stale_unless_it_is_built_from_elsewhere(repo, memtend):
    memory = "```\n./bin/till\ntill closes early\n```\n"
    repo.commit({**GO, "cmd/till/main.go": "package main // till\n", "CLAUDE.md": memory})
    repo.commit({"cmd/till/main.go": None})
    assert stale(memtend) == [("./bin/till",)]

    repo.commit({"Makefile": "build:\n\tgo build -o bin/till .\n"})
    assert stale(memtend) == []


def test_cargo_knows_its_binaries(repo, memtend):
    memory = "Run `cargo run --bin shop`, `cargo run --bin seed_db` and `cargo run --bin seed-db`.\n"
    repo.commit({**RUST, "src/bin/seed_db.rs": "fn main() {}\n", "CLAUDE.md": memory})

    assert stale(memtend) == [("cargo run --bin seed-db", "seed_db")]
