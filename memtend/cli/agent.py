"""`memtend agent`: the hook that warns a coding agent of its false notes, and its place in the agent's settings."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memtend.cli.output import complain, echo, styled
from memtend.errors import UsageError

if TYPE_CHECKING:
    from memtend.agents.install import Installation

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}

_agent_name = click.argument("name", type=click.Choice(["claude", "codex", "gemini", "cursor"]))
_user = click.option("--user", is_flag=True, help="Change your own settings, which hold in every repository.")
_dry_run = click.option("--dry-run", is_flag=True, help="Show the change, and write nothing.")


@click.group()
def agent() -> None:
    """Have a coding agent told of its false notes.

    \b
    memtend agent install claude
    """


@agent.command()
@_agent_name
@_user
@_dry_run
def install(name: str, user: bool, dry_run: bool) -> None:
    """Add memtend's hooks and MCP server to an agent's settings for this repository.

    It shows what it changes, keeps the rest of the settings, and can be run again.

    \b
    memtend agent install claude
    memtend agent install codex --user --dry-run
    """
    from memtend.agents.install import NAME, is_in_active_environment, own_program

    installation, program = _installation(name, user), own_program(is_shared=not user)
    setup = installation.setup
    installation.add(program)
    if not installation.changed_files:
        echo(f"memtend is already installed for {setup.title}. `memtend doctor` checks it.")
        return
    _carry_out(
        installation, dry_run, f"Installed for {setup.title}. {setup.user_steps if user else setup.project_steps}"
    )
    if program != [NAME] and not user:
        complain(
            "note",
            "this memtend is not the one on PATH, so the settings name its full path, which works only on this "
            "machine. Before you commit them, put it on PATH and install again.",
        )
    elif program == [NAME] and is_in_active_environment():
        complain("note", f"memtend is in a virtual environment, so start {setup.title} with that active.")


@agent.command()
@_agent_name
@_user
@_dry_run
def uninstall(name: str, user: bool, dry_run: bool) -> None:
    """Remove memtend's hooks and MCP server from an agent's settings for this repository.

    \b
    memtend agent uninstall claude
    memtend agent uninstall codex --user
    """
    installation = _installation(name, user)
    title = installation.setup.title
    if not installation.is_present:
        scope = "your own settings" if user else "this repository's settings. For your own, add --user"
        echo(f"memtend is not installed for {title} in {scope}.")
        return
    installation.remove()
    _carry_out(installation, dry_run, f"Uninstalled for {title}.")


@agent.command()
def hook() -> None:
    """Answer one hook event, given as JSON on standard input. Your agent runs this.

    It prints one JSON object or nothing, and always exits 0, because agents take other codes to mean "stop".

    \b
    echo '{"hook_event_name": "SessionStart"}' |
    memtend agent hook
    """
    try:
        from memtend.agents.events import Event
        from memtend.agents.hook import answer

        fields = json.loads(sys.stdin.buffer.read())
        if not isinstance(fields, dict):
            raise ValueError("the event is not a JSON object")
        reply = answer(Event(fields))
    except Exception as error:
        # Gemini CLI reads standard error as the reply if there is no other, so this must never look like JSON.
        complain("error", f"memtend could not answer the event: {type(error).__name__}: {error}")
        return
    if reply:
        echo(json.dumps(reply))


def _installation(name: str, user: bool) -> "Installation":
    from memtend.agents.install import Installation
    from memtend.agents.setups import SETUPS
    from memtend.stores.projects import repository_of

    if user:
        return Installation(SETUPS[name], None)
    git = repository_of(Path.cwd())
    if git is None:
        raise UsageError(f"{Path.cwd()} is not in a project's git repository; run this in one, or add --user")
    return Installation(SETUPS[name], git.root)


def _carry_out(installation: "Installation", dry_run: bool, outcome: str) -> None:
    if not dry_run:
        installation.save()
    for file in installation.changed_files:
        for line in file.diff():
            echo(styled(line, fg=_COLOURS.get(line[0])))
        echo()
    echo("Nothing was written, because of --dry-run." if dry_run else outcome)
