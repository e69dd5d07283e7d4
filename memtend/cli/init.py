"""`memtend init`: writes a commented memtend.toml."""

import click

from memtend.cli.output import echo
from memtend.errors import UsageError
from memtend.text import plain


@click.command()
def init() -> None:
    """Write a commented memtend.toml in your configuration folder.

    \b
    memtend init
    """
    from importlib.resources import files

    from memtend.settings import FILE_NAME, user_file

    path = user_file()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as stream:
            stream.write(files("memtend.data").joinpath(FILE_NAME).read_bytes())
    except FileExistsError as error:
        raise UsageError(f"{path} is already there, and was left as it is; edit it or move it aside") from error
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error
    echo(f"Wrote {plain(path)}")
