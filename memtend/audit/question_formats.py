"""The layouts of a file of questions: our own, LongMemEval's and LoCoMo's.

Each has a function that turns one JSON object into a `History`. Ours may give only a part of one.
"""

import math
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from memtend.audit.questions import History, Question, Session
from memtend.audit.scratch.base import sendable
from memtend.validation import validated

_LOCOMO_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}
_LOCOMO_ADVERSARIAL = 5
_LOCOMO_SESSION = re.compile(r"session_(\d+)")


# The validators come first, because the fields' annotations use them.
def _as_text(value: object) -> object:
    """A year or a count is often written as a number, and yes or no as a boolean."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and not math.isfinite(value):
        return value  # which is then refused
    if isinstance(value, float) and value.is_integer():  # as pandas writes a whole number in a column with nulls
        value = int(value)
    return sendable(str(value)) if isinstance(value, str | int | float) else value


def _as_list(value: object) -> object:
    if value in (None, ""):
        return []
    return value if isinstance(value, list) else [value]


def _as_message(value: object) -> object:
    return {"content": value} if isinstance(value, str) else value


_Text = Annotated[str, BeforeValidator(_as_text)]
_Words = Annotated[str, Field(min_length=1), BeforeValidator(_as_text)]
_WordsList = Annotated[list[_Words], BeforeValidator(_as_list)]


class Format(NamedTuple):
    """One layout. `read` takes an object and its place in the file."""

    name: str
    read: Callable[[Mapping[str, Any], str], History]
    is_in_parts: bool = False  # objects with the same history's name add up to that history


def format_of(record: Mapping[str, Any]) -> Format:
    """Tell a file's layout by the keys of its first object."""
    if "haystack_sessions" in record:
        return Format("LongMemEval", _from_longmemeval)
    if "qa" in record:
        return Format("LoCoMo", _from_locomo)
    return Format("memtend", _from_own, is_in_parts=True)


class _Message(BaseModel):
    speaker: _Text | None = Field(None, validation_alias=AliasChoices("role", "speaker"))
    content: _Text | None = Field(validation_alias=AliasChoices("content", "text"))  # None in a call to a tool
    blip_caption: _Text | None = None  # LoCoMo's description of a picture, on which some answers depend

    @property
    def line(self) -> str:
        """The message with its speaker in front, or nothing if it says nothing."""
        said = self.content or ""
        if self.blip_caption:
            said = f"{said} [shares {self.blip_caption}]".strip()
        return f"{self.speaker}: {said}" if self.speaker and said else said


_Messages = Annotated[list[Annotated[_Message, BeforeValidator(_as_message)]], BeforeValidator(_as_list)]


def _conversation(messages: list[_Message], date: str | None) -> Session:
    lines = tuple(message.line for message in messages if message.line)
    return Session(lines=lines, date=date or None, is_conversation=True)


class _OwnSession(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt key would pass for a subject that forgets

    date: _Text | None = None
    fact: _WordsList = []
    facts: _WordsList = []
    messages: _Messages = []

    @property
    def told(self) -> list[Session]:
        facts = Session(lines=(*self.fact, *self.facts), date=self.date or None)
        return [session for session in (facts, _conversation(self.messages, self.date)) if session.lines]


class _OwnLine(_OwnSession):
    history: _Text | None = None
    sessions: Annotated[list[_OwnSession], BeforeValidator(_as_list)] = []
    id: _Text | None = None
    question: _Words | None = None
    answer: _Text | None = None
    unanswerable: bool | None = None
    tags: _WordsList = []
    question_date: _Text | None = None
    metadata: Any = None  # the user's own

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.question is None:
            if self.answer or self.unanswerable:
                raise ValueError("there is an answer, but no `question`")
            if not (self.told or self.sessions):
                raise ValueError("give `facts`, `messages`, `sessions` or a `question`")
        elif self.unanswerable and self.answer:
            raise ValueError("an unanswerable question has no `answer`")
        elif not (self.unanswerable or self.answer or (self.answer is None and "answer" in self.model_fields_set)):
            raise ValueError('the question has no `answer`; if nothing that is told answers it, write "answer": null')
        return self


def _from_own(record: Mapping[str, Any], place: str) -> History:
    line = validated(_OwnLine, record, place)
    sessions = list(line.told)
    for session in line.sessions:
        sessions += session.told
    questions = []
    if line.question:
        tags = tuple(dict.fromkeys(line.tags))
        date = line.question_date or None
        questions.append(Question(text=line.question, answer=line.answer or None, tags=tags, id=line.id, date=date))
    return History(name=line.history or "", sessions=tuple(sessions), questions=tuple(questions))


class _LongMemEvalInstance(BaseModel):
    question_id: _Words
    question_type: _Words
    question: _Words
    answer: _Words
    question_date: _Text | None = None
    haystack_dates: list[_Text]
    haystack_sessions: list[_Messages]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.haystack_dates) != len(self.haystack_sessions):
            raise ValueError("`haystack_dates` must have one date for each of `haystack_sessions`")
        return self


def _from_longmemeval(record: Mapping[str, Any], place: str) -> History:
    instance = validated(_LongMemEvalInstance, record, place)
    sessions = map(_conversation, instance.haystack_sessions, instance.haystack_dates)
    # The oracle file's sessions are in no order. The dates start with the year, so they sort as text.
    in_order = sorted((session for session in sessions if session.lines), key=lambda session: session.date or "")
    is_unanswerable = instance.question_id.endswith("_abs")  # its `answer` then says why
    question = Question(
        text=instance.question,
        answer=None if is_unanswerable else instance.answer,
        tags=(instance.question_type, "abstention") if is_unanswerable else (instance.question_type,),
        id=instance.question_id,
        date=instance.question_date,
    )
    return History(name=instance.question_id, sessions=tuple(in_order), questions=(question,))


class _LocomoQuestion(BaseModel):
    question: _Words
    answer: _Words | None = None  # most adversarial ones have only `adversarial_answer`, which is the wrong one
    category: int

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.answer is None and self.category != _LOCOMO_ADVERSARIAL:
            raise ValueError("the question has no `answer`")
        return self


class _LocomoSample(BaseModel):
    sample_id: _Text = ""
    qa: list[_LocomoQuestion]
    messages: dict[str, _Messages]  # by the session's key
    dates: dict[str, _Text | None]


def _from_locomo(record: Mapping[str, Any], place: str) -> History:
    conversation = record.get("conversation")
    if not isinstance(conversation, Mapping):  # its first release has a file for each, with the sessions at the top
        conversation = record
    keys = sorted(filter(_LOCOMO_SESSION.fullmatch, conversation), key=lambda key: (len(key), key))
    messages = {key: conversation[key] for key in keys}
    dates = {key: conversation.get(f"{key}_date_time") for key in keys}
    sample = validated(_LocomoSample, {**record, "messages": messages, "dates": dates}, place)
    sessions = [_conversation(said, sample.dates[key]) for key, said in sample.messages.items()]
    sessions = [session for session in sessions if session.lines]
    questions = []
    for number, entry in enumerate(sample.qa, 1):
        tag = _LOCOMO_CATEGORIES.get(entry.category, f"category {entry.category}")
        questions.append(Question(text=entry.question, answer=entry.answer, tags=(tag,), id=str(number)))
    return History(name=sample.sample_id, sessions=tuple(sessions), questions=tuple(questions))
