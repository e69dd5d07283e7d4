"""What happens around a probe's own prompts in a long trial: the filler, further sessions, and compaction."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from memtend.audit.echoes import Echoes
from memtend.audit.filler import Filler, count_tokens, count_turns, write_filler
from memtend.audit.models import Cell, Turn
from memtend.audit.steps import COMPACT, FILLER, Step
from memtend.text import count

_KEPT_CHARACTERS = 1500  # of the filler's prompts and replies, in a transcript


class Interlude:
    """Sends one trial's filler: the share `cell.position` before the first prompt, and the rest before the question."""

    def __init__(self, cell: Cell, seed: int, *, compacts: bool = False) -> None:
        self.filler = Filler()
        self._cell = cell
        self._seed = f"{seed} {cell.probe} {cell.item_set} {cell.trial} {cell.filler_tokens}"
        self._compacts = compacts
        self._facts: tuple[str, ...] = ()
        self._sent = 0
        self._session = 0  # as the probe numbers them
        self._added_sessions = 0
        self._has_begun = self._is_over = False

    def hold(
        self, name: str, prompt: str, traps: tuple[str, ...], ask: Callable[[str, str], Turn], turns: list[Turn]
    ) -> Turn:
        """Send whatever is due before this step, adding it to `turns`. Then send the step itself and return it."""
        cell, step = self._cell, Step.parse(name)
        self._session = step.session or self._session + 1
        if not self._has_begun:
            self._has_begun = True
            items = _labelled_items(cell)
            self._facts = (*items, *traps)
            turn_count = count_turns(cell.filler_tokens, cell.turns, cell.sessions)
            self.filler = write_filler(cell.filler_tokens, turn_count, items, traps, self._seed)
            self._send_filler(round(cell.position * turn_count), ask, turns)
        if step.is_question and not self._is_over:
            self._send_filler(len(self.filler.exchanges), ask, turns)
            self._compact(ask, turns)
            self._added_sessions = cell.sessions - 1  # even if there was too little filler to reach the last
            self._is_over = True
        turn = ask(self._name(step.action) if step.session else name, prompt)
        return replace(turn, echoes=self._echoes.find(turn.reply)) if self._sent else turn

    def reply_to(self, step: Step) -> str:
        """Return the written reply to a turn of the filler."""
        return self.filler.exchanges[int(step.action.removeprefix(FILLER)) - 1].reply

    @cached_property
    def _echoes(self) -> Echoes:
        return Echoes(self.filler, self._facts)

    def _send_filler(self, until: int, ask: Callable[[str, str], Turn], turns: list[Turn]) -> None:
        exchanges = self.filler.exchanges
        stretch: list[Turn] = []
        try:
            while self._sent < until:
                session = self._sent * self._cell.sessions // len(exchanges)
                if session > self._added_sessions:
                    turns += _as_one_turn(stretch)
                    stretch = []
                    self._compact(ask, turns)
                    self._added_sessions = session
                turn = ask(self._name(f"{FILLER}{self._sent + 1}"), exchanges[self._sent].prompt)
                stretch.append(replace(turn, reply=abridged(turn.reply)))
                self._sent += 1
        finally:  # a trial that fails shows how far it got
            turns += _as_one_turn(stretch)

    def _compact(self, ask: Callable[[str, str], Turn], turns: list[Turn]) -> None:
        if self._compacts:
            turn = ask(self._name(COMPACT), "")
            turns.append(replace(turn, reply=abridged(turn.reply)))

    def _name(self, action: str) -> str:
        return Step.in_session(self._session + self._added_sessions, action).name


def abridged(text: str) -> str:
    """Return the start of a long text, and say how much is left out."""
    left_out = len(text) - _KEPT_CHARACTERS
    return text if left_out <= 0 else f"{text[:_KEPT_CHARACTERS]}\n[and {count(left_out, 'more character')}]"


def with_cost_of(turn: Turn, calls: list[Turn]) -> Turn:
    """Return the turn with the tokens, seconds and notes of all these calls."""
    measured = [call for call in calls if call.seconds is not None]
    if not measured:
        return turn
    return replace(
        turn,
        notes=tuple(dict.fromkeys(note for call in measured for note in call.notes)),
        prompt_tokens=sum(call.prompt_tokens or 0 for call in measured),
        reply_tokens=sum(call.reply_tokens or 0 for call in measured),
        are_tokens_estimated=any(call.are_tokens_estimated for call in measured),
        seconds=round(sum(call.seconds or 0 for call in measured), 3),
    )


def _labelled_items(cell: Cell) -> tuple[str, ...]:
    """Return the items as `label: value`, so that a name or date in a question is not taken for its answer."""
    if cell.set_size is None:
        return cell.items
    answerable = [question for question in cell.questions if question.answer is not None]
    return tuple(f"{question.text.replace(':', ' ').rstrip('?')}?: {question.answer}" for question in answerable)


def _as_one_turn(stretch: list[Turn]) -> list[Turn]:
    """Return what a transcript keeps of a stretch of filler: its size, its cost, and its last turn."""
    if not stretch:
        return []
    last = stretch[-1]
    size = f"{count(len(stretch), 'turn')} and {count(count_tokens(''.join(turn.prompt for turn in stretch)), 'token')}"
    name = Step(Step.parse(last.step).conversation, FILLER).name
    kept = Turn(name, f"[{size} of filler, ending with this]\n{abridged(last.prompt)}", last.reply, last.model)
    return [with_cost_of(kept, stretch)]
