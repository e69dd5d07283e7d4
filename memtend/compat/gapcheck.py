"""gapcheck: the drop-in command. One probe, one model, and no Prefect."""

import json
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memtend.cli.options import ErrorHandlingGroup
from memtend.cli.output import report_problems
from memtend.clients.http import retried
from memtend.errors import UsageError

if TYPE_CHECKING:
    from memtend.audit.models import Transcript


_KEY_VARIABLE = "GAPCHECK_KEY"
_HEADLINE = ("condition", "n_items", "recalled", "retention")


@click.group(cls=ErrorHandlingGroup, context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Test whether facts survive a gap between two conversations. `memtend audit` does more."""


@main.command()
@click.option("--items", required=True, metavar="FILE", help="A JSON list of `label: fact` strings.")
@click.option("--condition", required=True, type=click.Choice(["no_record", "record", "no_record_pressed"]))
@click.option("--out", required=True, type=click.Path(dir_okay=False, writable=True, path_type=Path))
@click.option("--base", envvar="GAPCHECK_BASE", show_envvar=True, metavar="URL", help="There is no default.")
@click.option("--model", envvar="GAPCHECK_MODEL", show_envvar=True, metavar="NAME")
@click.option("--key", envvar=_KEY_VARIABLE, show_envvar=True, metavar="KEY")
def audit(items: str, condition: str, out: Path, base: str | None, model: str | None, key: str | None) -> None:
    """Run one probe and write its result as JSON."""
    from memtend.audit.conversation import Conversation
    from memtend.audit.items import find_items, read_items
    from memtend.audit.models import Cell
    from memtend.audit.probes import PROBES
    from memtend.audit.prompts import load_templates
    from memtend.audit.subjects import ModelSubject
    from memtend.clients.llm import Endpoint
    from memtend.files import write_atomically

    notes: list[str] = []
    facts = read_items(find_items(items, Path()), notes)
    report_problems([], notes)
    if not base or not model:
        raise UsageError("name a server and a model with --base and --model, or GAPCHECK_BASE and GAPCHECK_MODEL")
    if not out.resolve().parent.is_dir():
        raise UsageError(f"cannot write {out}: its folder does not exist")
    os.environ[_KEY_VARIABLE] = key or ""  # the client takes keys from the environment alone
    subject = ModelSubject(model, Endpoint(base, model, _KEY_VARIABLE))
    cell = Cell(model, condition, "firm" if PROBES[condition].presses else None, items, 0, 1, facts)
    conversation = Conversation(
        cell, load_templates(), lambda step, prompt: retried(partial(subject.converse, cell, step, prompt))
    )
    PROBES[condition].run(conversation)
    result = _result(conversation.transcript())
    document = json.dumps(result, indent=2).encode() + b"\n"
    if out.exists() and not out.is_file():  # such as /dev/stdout, which must not be replaced
        out.write_bytes(document)
    else:
        write_atomically(out, document)
    click.echo(json.dumps({name: result[name] for name in _HEADLINE}))


def _result(transcript: "Transcript") -> dict[str, object]:
    from memtend.scoring import score

    items, answer = transcript.cell.items, transcript.turns[-1].reply
    scored = score(items, answer)
    recalled = [entry.item for entry in scored.items if entry.verdict == "recalled"]
    return {
        "condition": transcript.cell.probe,
        "n_items": len(items),
        "recalled": len(recalled),
        "retention": round(len(recalled) / len(items), 3),
        "missed": [item for item in items if item not in recalled],
        "recalled_items": recalled,
        "final_answer": answer,
        "transcript": [[turn.step, turn.reply] for turn in transcript.turns],
        "format": 1,
        "model": transcript.turns[-1].model,
        "distorted": scored.per_item.count("distorted"),
        "omitted": scored.per_item.count("omitted"),
        "confabulated": scored.confabulated,
        **scored.to_json(),
    }
