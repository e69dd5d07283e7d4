"""`memtend demo`: runs the real commands on a throwaway repository."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from memtend.cli.output import echo, styled
from memtend.errors import MemtendError
from memtend.text import DAY, plain


@click.command()
def demo() -> None:
    """Show the whole loop on a throwaway repository.

    \b
    memtend demo
    """
    with tempfile.TemporaryDirectory(prefix="memtend-demo-") as folder:
        shop = _Shop(Path(folder).resolve())
        shop.build()
        _step("An agent wrote these notes two months ago. The code has moved on since.", "cat CLAUDE.md")
        echo(plain(shop.notes))
        shop.show("The finding, with its proof:", "check", expect=1)
        shop.show("The question:", "garden")
        listing = shop.run(sys.executable, "-m", "memtend", "review", "list", "--format", "json")
        (question,) = json.loads(listing)["proposals"]
        shop.show(
            "The answer. `memtend review` asks for it interactively.", "review", "answer", question["id"], "--apply"
        )
        shop.show("The write:", "apply")
        _step("The corrected file:", "cat CLAUDE.md")
        echo(plain(shop.notes))


def _step(caption: str, command: str) -> None:
    echo(f"\n{styled(f'# {caption}', dim=True)}\n{styled(f'$ {command}', bold=True)}")


class _Shop:
    """The repository, and an environment in which nothing of the user's is read or written."""

    def __init__(self, folder: Path) -> None:
        self.root = folder / "shop"
        self.root.mkdir()
        (folder / "memtend.toml").touch()
        theirs = ("MEMTEND_", "PREFECT_", "GIT_")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(theirs)} | {
            "MEMTEND_HOME": str(folder / "home"),
            "MEMTEND_CONFIG": str(folder / "memtend.toml"),
            "CLAUDE_CONFIG_DIR": str(folder),
            "GIT_CONFIG_GLOBAL": os.devnull,
        }

    @property
    def notes(self) -> str:
        return (self.root / "CLAUDE.md").read_text(encoding="utf-8").rstrip()

    def build(self) -> None:
        import tomllib
        from importlib.resources import files

        story = tomllib.loads(files("memtend.data").joinpath("demo/story.toml").read_text(encoding="utf-8"))
        self.run("git", "init", "--quiet", "--initial-branch=main")
        for commit in story["commit"]:
            for name, text in commit.get("write", {}).items():
                (self.root / name).parent.mkdir(parents=True, exist_ok=True)
                (self.root / name).write_text(text, encoding="utf-8")
            for old, new in commit.get("move", {}).items():
                os.renames(self.root / old, self.root / new)
            date = f"{int(time.time()) - commit['days_ago'] * DAY} +0000"
            self.environment |= {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
            self.run("git", "add", "--all")
            author = ("-c", "user.name=demo", "-c", "user.email=demo@example.invalid")
            self.run("git", *author, "commit", "--quiet", "--message", commit["message"])

    def show(self, caption: str, *arguments: str, expect: int = 0) -> None:
        _step(caption, " ".join(["memtend", *arguments]))
        self.run(sys.executable, "-m", "memtend", *arguments, expect=expect, capture=False)

    def run(self, *command: str, expect: int = 0, capture: bool = True) -> str:
        output = subprocess.PIPE if capture else None
        try:
            result = subprocess.run(command, cwd=self.root, env=self.environment, stdout=output, text=True, check=False)
        except OSError as error:
            raise MemtendError(f"cannot run {command[0]}: {error.strerror}") from error
        if result.returncode != expect:
            raise MemtendError(f"`{' '.join(command)}` ended with exit code {result.returncode}")
        return result.stdout or ""
