"""The user's own questions, and the histories that they are asked about.

These models are stored in run.json, and a question in each transcript too, so their fields keep their names.
"""

import re
import unicodedata
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict

from memtend.scoring.facts import label_of
from memtend.text import count

QUESTIONS_PROBE = "questions"

_KEPT_AT_EACH_END = 2500  # characters of a prompt that holds a history


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Question(_Frozen):
    """One thing to ask, and the answer that is right."""

    text: str
    answer: str | None  # None if the history does not say, so that any answer is an invention
    tags: tuple[str, ...] = ()
    id: str | None = None
    date: str | None = None  # the day on which it is asked

    @property
    def item(self) -> str:
        """The question with its answer, as the table of items shows it."""
        return f"{self.text} {self.answer}"


class Session(_Frozen):
    """What a subject is told in one go: a list of facts, or a conversation."""

    lines: tuple[str, ...]  # a fact each, or a message each with its speaker in front
    date: str | None = None
    is_conversation: bool = False

    @property
    def text(self) -> str:
        kind = "Conversation" if self.is_conversation else "Facts"
        heading = f"{kind} of {self.date}:" if self.date else f"{kind}:"
        lines = self.lines if self.is_conversation else [f"- {line}" for line in self.lines]
        return "\n".join([heading, *lines])

    @property
    def memories(self) -> list[str]:
        """Its lines for a store, where each must carry the date, since it may be found alone."""
        return [f"[{self.date}] {line}" if self.date else line for line in self.lines]


class History(_Frozen):
    """All that one memory is told, and the questions that it is then asked. Each trial takes one."""

    name: str
    sessions: tuple[Session, ...]
    questions: tuple[Question, ...]

    @property
    def items(self) -> tuple[str, ...]:
        """What retention is measured on. An unanswerable question has nothing to retain."""
        return tuple(question.item for question in self.questions if question.answer is not None)

    @property
    def characters(self) -> int:
        return sum(len(line) for session in self.sessions for line in session.lines)


def history_of_items(items: Sequence[str]) -> History:
    """Turn `label: value` items into one list of facts, with a question for each label."""
    questions = []
    for item in items:
        label = label_of(item)
        text = label if label.endswith(("?", "？")) else f'What did I give you for "{label}"?'
        questions.append(Question(text=text, answer=_value_of(item)))
    return History(name="", sessions=(Session(lines=tuple(items)),), questions=tuple(questions))


def unaskable_item(items: Sequence[str]) -> str | None:
    """Return an item that cannot be asked for alone, because it has no label or shares one."""
    labels = set()
    for item in items:
        label = label_of(item).casefold()
        if not _value_of(item) or label in labels:
            return item
        labels.add(label)
    return None


def abridged_history(prompt: str) -> str:
    """Return a long prompt without its middle. The question is at one of its ends."""
    left_out = len(prompt) - 2 * _KEPT_AT_EACH_END
    if left_out <= 0:
        return prompt
    return f"{prompt[:_KEPT_AT_EACH_END]}\n[{count(left_out, 'more character')}]\n{prompt[-_KEPT_AT_EACH_END:]}"


def _value_of(item: str) -> str:
    labelled = re.fullmatch(rf"\s*{re.escape(label_of(item))}\s*[:：](.*)", unicodedata.normalize("NFC", item))
    return labelled[1].strip() if labelled else ""
