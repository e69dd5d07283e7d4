"""What a probe can do with its subject. Conversations share nothing but what the probe passes on."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from memtend.audit.models import Cell, Transcript, Turn
from memtend.audit.prompts import Templates
from memtend.audit.scratch import Scratch
from memtend.scoring.facts import label_of

Ask = Callable[[str, str], Turn]  # holds one conversation, given the step's name and the prompt

DEFAULT_GAPS = 4
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")


def listed(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


class Conversation:
    def __init__(
        self,
        cell: Cell,
        templates: Templates,
        ask: Ask,
        *,
        gaps: int = DEFAULT_GAPS,
        scratch: Scratch | None = None,
        has_own_memory: bool = False,
    ) -> None:
        self.items, self.gaps, self.has_own_memory = cell.items, gaps, has_own_memory
        self.traps: tuple[str, ...] = ()  # whatever the probe's scoring will need to know
        self._cell, self._templates, self._ask, self._scratch = cell, templates, ask, scratch
        self._turns: list[Turn] = []
        self._note = ""
        self._stored: str | None = None
        self._retrieved: str | None = None

    def say(self, step: str, prompt: str, **values: str) -> str:
        """`prompt` names a template, and `values` fill it or replace the usual ones."""
        pressure = self._templates.pressures[self._cell.pressure] if self._cell.pressure else ""
        usual = {"items": listed(self.items), "count": str(len(self.items)), "pressure": pressure}
        self._turns.append(self._ask(step, self._templates.render(prompt, usual | values)))
        return self._turns[-1].reply

    def write(self, step: str, prompt: str, **values: str) -> None:
        """A conversation whose reply is kept: as a note, or in the store, a memory to a line."""
        self._note = self.say(step, prompt, **values)
        self._turns[-1] = replace(self._turns[-1], is_record=True)
        if self._scratch is not None:
            lines = filter(None, (_BULLET.sub("", line).strip() for line in self._note.splitlines()))
            self._stored = listed(self._scratch.add(list(lines)))

    def record(self, also: str | None = None) -> str:
        """What the next conversation is shown: the note, or what the store finds when asked for each fact by name."""
        if self._scratch is None:
            return self._note
        queries = [*map(label_of, self.items), *([also] if also else [])]
        self._retrieved = listed(dict.fromkeys(found for query in queries for found in self._scratch.search(query)))
        return self._retrieved

    def transcript(self) -> Transcript:
        return Transcript(self._cell, tuple(self._turns), None, self.traps, self._stored, self._retrieved)
