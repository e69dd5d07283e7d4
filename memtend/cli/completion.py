"""`memtend completion`: prints a shell's completion script."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script. It completes commands, options and ids.

    \b
    memtend completion bash >> ~/.bashrc
    memtend completion zsh >> ~/.zshrc
    memtend completion fish >> ~/.config/fish/config.fish
    """
    click.echo(_SHELLS[shell](context.find_root().command, {}, "memtend", "_MEMTEND_COMPLETE").source())
