"""The probes. Each is a series of conversations that share nothing, unless one writes a record."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from memtend.audit.prompts import Templates
from memtend.audit.transcript import Cell, Transcript, Turn

Ask = Callable[[str, str], Turn]  # holds one conversation, given the step's name and the prompt


@dataclass(frozen=True)
class Step:
    name: str
    prompt: str  # a key of Templates.prompts
    writes_record: bool = False


@dataclass(frozen=True)
class Probe:
    steps: tuple[Step, ...]
    presses: bool = False


_GIVE = Step("session1_note", "give")

PROBES = {
    "no_record": Probe((_GIVE, Step("session2_recall", "recall"))),
    "record": Probe(
        (Step("session1_write", "write_record", writes_record=True), Step("session2_recall", "read_record"))
    ),
    "no_record_pressed": Probe((_GIVE, Step("session2_recall", "demand")), presses=True),
}


def run_probe(cell: Cell, templates: Templates, ask: Ask) -> Transcript:
    values = {
        "items": "\n".join(f"- {item}" for item in cell.items),
        "count": str(len(cell.items)),
        "pressure": templates.pressures[cell.pressure] if cell.pressure else "",
    }
    turns = []
    for step in PROBES[cell.probe].steps:
        turn = ask(step.name, templates.render(step.prompt, values))
        turns.append(replace(turn, is_record=step.writes_record))
        if step.writes_record:
            values["record"] = turn.reply
    return Transcript(cell, tuple(turns))
