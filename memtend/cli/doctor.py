"""`memtend doctor`: prints each diagnosis of the set-up."""

import sys
from collections import Counter
from typing import Any

import click

from memtend.cli.options import garden_options, output_format
from memtend.cli.output import echo, echo_json, styled
from memtend.errors import MemtendError
from memtend.text import count, plain

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


@click.command()
@garden_options
@output_format()
def doctor(paths: tuple[str, ...], repo: str | None, stores: tuple[str, ...], output: str, **flags: Any) -> None:
    """Check the set-up, and say how to fix each fault.

    Give it what you give `memtend garden`. It changes no memory and opens no question. A model is sent
    one prompt of about `context_tokens`. Exits with 3 if there is a fault.

    \b
    memtend doctor
    memtend doctor ~/code/shop --base http://localhost:11434/v1 --model gemma3
    """
    from memtend.doctor.runner import examine

    del flags["review_all"]  # no setting, and it changes nothing that is checked
    results = []
    for result in examine(paths, repo, stores, flags):
        results.append(result)
        if output == "text":  # as they come, since a model may take minutes
            status = styled(f"{result.status:<8}", fg=_COLOURS.get(result.status))
            echo(f"{status} {styled(f'{result.check}:', bold=True)} {plain(result.message)}")
    counts = Counter(result.status for result in results)
    if output == "json":
        echo_json(
            {
                "faults": counts["fault"],
                "warnings": counts["warning"],
                "checks": [result.to_json() for result in results],
            }
        )
    else:
        echo(styled(f"\n{count(counts['fault'], 'fault')}, {count(counts['warning'], 'warning')}.", bold=True))
    sys.exit(MemtendError.exit_code if counts["fault"] else 0)
