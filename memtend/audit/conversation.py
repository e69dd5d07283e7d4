"""What a probe can do with its subject. Conversations share nothing but what the probe passes on."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from pydantic import BaseModel, ConfigDict

from memtend.audit.interlude import Interlude
from memtend.audit.models import Cell, Transcript, Turn
from memtend.audit.questions import History, history_of_items
from memtend.audit.scratch import Scratch
from memtend.scoring.facts import label_of

DEFAULT_GAPS = 4
PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")

Ask = Callable[[str, str], Turn]  # holds one conversation, given the step's name and the prompt


class Templates(BaseModel):
    """The wording of the prompts and of the pressures, each by its name."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    prompts: dict[str, str] = {}
    pressures: dict[str, str] = {}

    def render(self, prompt: str, values: Mapping[str, str]) -> str:
        """Fill in the named prompt. It takes one pass, so braces in an item or a record stay as they are."""
        return PLACEHOLDER.sub(lambda match: values[match[1]], self.prompts[prompt])


class Conversation:
    """A probe's side of one trial: it sends the prompts, keeps the record, and builds the transcript."""

    def __init__(
        self,
        cell: Cell,
        templates: Templates,
        ask: Ask,
        *,
        gaps: int = DEFAULT_GAPS,
        scratch: Scratch | None = None,
        has_own_memory: bool = False,
        interlude: Interlude | None = None,
        history: History | None = None,
    ) -> None:
        self.items = cell.items
        self.gaps = gaps
        self.has_own_memory = has_own_memory
        self.traps: tuple[str, ...] = ()  # whatever the probe's scoring will need to know
        self.has_store = scratch is not None
        self._history = history
        self.turns: list[Turn] = []  # so far
        self._cell = cell
        self._templates = templates
        self._ask = ask
        self._scratch = scratch
        self._interlude = interlude or Interlude(cell, seed=0)
        self._note = ""
        self._stored: str | None = None
        self._retrieved: str | None = None

    @property
    def history(self) -> History:
        """What the questions probe tells and asks: a history from the user's file, or else the items."""
        return self._history or history_of_items(self.items)

    @property
    def made_up(self) -> list[str]:
        """Every fact that the subject may be told in this trial."""
        return [*self.items, *self.traps, *(distractor.text for distractor in self._interlude.filler.distractors)]

    def say(self, step: str, prompt: str, **values: str) -> str:
        """Send a prompt and return the reply. `prompt` names a template; `values` add to or replace the usual ones."""
        pressure = self._templates.pressures[self._cell.pressure] if self._cell.pressure else ""
        usual = {"items": bullet_list(self.items), "count": str(len(self.items)), "pressure": pressure}
        text = self._templates.render(prompt, usual | values)
        turn = self._interlude.hold(step, text, self.traps, self._ask, self.turns)
        self.turns.append(turn)
        return turn.reply

    def write(self, step: str, prompt: str, **values: str) -> None:
        """Send a prompt and keep the reply as the record: as a note, or in the store with a memory for each line."""
        self._note = self.say(step, prompt, **values)
        self.turns[-1] = replace(self.turns[-1], is_record=True)
        lines = [_BULLET.sub("", line).strip() for line in self._note.splitlines()]
        self.store([line for line in lines if line])

    def store(self, memories: Sequence[str]) -> None:
        """Add memories to the subject's store, if it has one."""
        if self._scratch is not None:
            self._stored = bullet_list(self._scratch.add(memories))

    def search(self, query: str) -> list[str]:
        """Return what the subject's store finds."""
        return self._scratch.search(query) if self._scratch else []

    def record(self, also: str | None = None) -> str:
        """Return the record for the next prompt: the note, or what the store finds for each label and for `also`."""
        if self._scratch is None:
            return self._note
        queries = [label_of(item) for item in self.items]
        if also:
            queries.append(also)
        found = []
        for query in queries:
            found += self.search(query)
        self._retrieved = bullet_list(dict.fromkeys(found))
        return self._retrieved

    def transcript(self) -> Transcript:
        decoys = tuple(distractor.decoy for distractor in self._interlude.filler.distractors)
        return Transcript(self._cell, tuple(self.turns), None, self.traps, self._stored, self._retrieved, decoys=decoys)


def bullet_list(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
