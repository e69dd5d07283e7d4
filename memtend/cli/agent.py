"""`memtend agent`: the hook that warns a coding agent of its false notes."""

import json
import sys

import click

from memtend.cli.output import complain, echo


@click.group()
def agent() -> None:
    """Have a coding agent told of its false notes.

    \b
    memtend agent install claude
    """


@agent.command()
def hook() -> None:
    """Answer one hook event, given as JSON on standard input. Your agent runs this.

    It prints one JSON object or nothing, and always exits 0, because agents take other codes to mean "stop".

    \b
    memtend agent hook < event.json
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
