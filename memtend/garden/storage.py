"""The stored form of everything that the garden keeps as JSON: in the ledger's rows, and in last-gardens.json.

Each line below pairs a class's field with the key under which it is stored, its type, and what it is taken to be where
an earlier release did not store it. So a class or a field can be renamed, by changing the left side alone. A stored
key, a default and an enum's values are in users' files and never change, and a new key needs a default. A field that
is missing here fails on import.
"""

from dataclasses import fields
from typing import Any, Generic, TypeVar

from pydantic_core import CoreConfig, CoreSchema, SchemaSerializer, SchemaValidator, core_schema

from memtend.files import TextFile
from memtend.garden.models import (
    Action,
    BoardQuestion,
    Confirmation,
    Counterpart,
    Decision,
    Draft,
    JournalEntry,
    Judgement,
    LastGarden,
    PairJudgement,
    PairReview,
    Proposal,
    Quote,
    State,
    Ticket,
)
from memtend.models import Anchor, Edit, Finding, Form, KnownRepository, Memory, Record, Status, Verification
from memtend.stores.markdown.changes import BlockChange, Extent, FileChange, Patch
from memtend.stores.markdown.writer import MarkdownWrite
from memtend.stores.records import RecordWrite

Value = TypeVar("Value")

_Key = tuple[str, CoreSchema]
_REQUIRED = object()

_TEXT = core_schema.str_schema()
_INT = core_schema.int_schema()
_FLOAT = core_schema.float_schema()
_BOOL = core_schema.bool_schema()
_ANY_OBJECT = core_schema.dict_schema(_TEXT, core_schema.any_schema())


class Codec(Generic[Value]):
    """Turns one kind of value into JSON and back."""

    def __init__(self, title: str, schema: CoreSchema) -> None:
        self._validator = SchemaValidator(schema, CoreConfig(title=title))
        self._serializer = SchemaSerializer(schema)

    def dump(self, value: Value) -> str:
        return self._serializer.to_json(value, by_alias=True).decode()

    def load(self, stored: str | bytes) -> Value:
        """Return the value, or raise pydantic's `ValidationError` if the JSON is damaged."""
        value: Value = self._validator.validate_json(stored)
        return value


def _object(cls: Any, /, **keys: _Key) -> CoreSchema:
    """Return the schema of a dataclass, given the stored key for each of its fields."""
    if unmatched := {field.name for field in fields(cls)} ^ keys.keys():
        raise TypeError(f"{cls.__name__} and its stored form differ in {sorted(unmatched)}")
    members = [
        core_schema.dataclass_field(name, schema, validation_alias=key, serialization_alias=key)
        for name, (key, schema) in keys.items()
    ]
    arguments = core_schema.dataclass_args_schema(cls.__name__, members)
    return core_schema.dataclass_schema(cls, arguments, list(keys), slots=hasattr(cls, "__slots__"))


def _key(name: str, schema: CoreSchema, default: object = _REQUIRED) -> _Key:
    if default is _REQUIRED:
        return name, schema
    return name, core_schema.with_default_schema(schema, default=default)


def _optional(schema: CoreSchema) -> CoreSchema:
    return core_schema.nullable_schema(schema)


def _tuple(schema: CoreSchema) -> CoreSchema:
    return core_schema.tuple_schema([schema], variadic_item_index=0)


def _list(schema: CoreSchema) -> CoreSchema:
    return core_schema.list_schema(schema)


def _enum(cls: Any) -> CoreSchema:
    return core_schema.enum_schema(cls, list(cls), sub_type="str")


# Memories and findings

_RECORD = _object(
    Record,
    key=_key("key", _TEXT),
    text=_key("text", _TEXT),
    scope=_key("scope", _TEXT, ""),
    summary=_key("summary", _TEXT, ""),
    written_at=_key("written_at", _optional(_FLOAT), None),
    extra=_key("extra", _ANY_OBJECT, {}),
)
_KNOWN_REPOSITORY = _object(
    KnownRepository,
    root=_key("root", _TEXT),
    names=_key("names", _tuple(_TEXT)),
    prefixes=_key("prefixes", _tuple(_TEXT), ()),
)
_VERIFICATION = _object(Verification, time=_key("time", _FLOAT), line=_key("line", _INT))
_MEMORY = _object(
    Memory,
    id=_key("id", _TEXT),
    store=_key("store", _TEXT),
    source=_key("source", _TEXT),
    line=_key("line", _INT),
    text=_key("text", _TEXT),
    form=_key("form", _enum(Form)),
    repository=_key("repository", _optional(_TEXT), None),
    headings=_key("headings", _tuple(_TEXT), ()),
    lead=_key("lead", _tuple(_TEXT), ()),
    folders=_key("folders", _tuple(_TEXT), ()),
    written_at=_key("written_at", _optional(_FLOAT), None),
    column=_key("column", _INT, 0),
    ignored=_key("ignored", _BOOL, False),
    record=_key("record", _optional(_RECORD), None),
    known=_key("known", _tuple(_KNOWN_REPOSITORY), ()),
    verification=_key("verification", _optional(_VERIFICATION), None),
)
_EDIT = _object(Edit, start=_key("start", _INT), find=_key("find", _TEXT), replace=_key("replace", _TEXT))
_FINDING = _object(
    Finding,
    memory_id=_key("memory_id", _TEXT),
    kind=_key("kind", _TEXT),
    status=_key("status", _enum(Status)),
    claim=_key("claim", _TEXT),
    line=_key("line", _INT),
    detail=_key("detail", _TEXT),
    commit=_key("commit", _optional(_TEXT), None),
    edits=_key("edits", _tuple(_EDIT), ()),
    paths=_key("paths", _tuple(_TEXT), ()),
    commits=_key("commits", _tuple(_TEXT), ()),
    since=_key("since", _optional(_TEXT), None),
    weight=_key("weight", _INT, 1),
    due=_key("due", _FLOAT, 0),
    repository=_key("repository", _optional(_TEXT), None),
    folders=_key("folders", _tuple(_TEXT), ()),
    is_warning=_key("is_warning", _BOOL, False),
    listing=_key("listing", _optional(_TEXT), None),
    written_at=_key("written_at", _optional(_FLOAT), None),
    against=_key("against", _optional(_TEXT), None),
)
_ANCHOR = _object(Anchor, time=_key("time", _FLOAT), commit=_key("commit", _optional(_TEXT), None))

# Proposals

_QUOTE = _object(
    Quote,
    text=_key("text", _TEXT),
    file=_key("file", _optional(_TEXT), None),
    line=_key("line", _optional(_INT), None),
    is_removed=_key("is_removed", _BOOL, False),
)
_JUDGEMENT = _object(
    Judgement,
    verdict=_key("verdict", core_schema.literal_schema(["still_true", "needs_update", "obsolete", "unsure"])),
    confidence=_key("confidence", core_schema.literal_schema(["low", "medium", "high"])),
    reason=_key("reason", _TEXT),
    model=_key("model", _TEXT),
    replacement=_key("replacement", _optional(_TEXT), None),
    evidence=_key("evidence", _TEXT, ""),
    quotes=_key("quotes", _tuple(_QUOTE), ()),
)
_DRAFT = _object(
    Draft,
    text=_key("text", _TEXT),
    by=_key("by", _TEXT),
    at=_key("at", _FLOAT),
    stale=_key("stale", _tuple(_FINDING), ()),
    not_found=_key("not_found", _tuple(_TEXT), ()),
    problems=_key("problems", _tuple(_TEXT), ()),
)
_DECISION = _object(
    Decision,
    action=_key("action", _enum(Action)),
    text=_key("text", _optional(_TEXT)),
    by=_key("by", _TEXT),
    at=_key("at", _FLOAT),
    extent=_key("extent", _enum(Extent), Extent.MEMORY),
    shown=_key("shown", _optional(_TEXT), None),
    is_implied=_key("is_implied", _BOOL, False),
    draft=_key("draft", _optional(_DRAFT), None),
    is_patched=_key("is_patched", _BOOL, False),
)
_PAIR_JUDGEMENT = _object(
    PairJudgement,
    verdict=_key("verdict", core_schema.literal_schema(["conflict", "duplicate", "compatible", "unsure"])),
    confidence=_key("confidence", core_schema.literal_schema(["low", "medium", "high"])),
    reason=_key("reason", _TEXT),
    model=_key("model", _TEXT),
)
_PAIR_REVIEW = _object(
    PairReview,
    judgement=_key("judgement", _optional(_PAIR_JUDGEMENT)),
    last_tried=_key("last_tried", _FLOAT),
    model_down_since=_key("model_down_since", _optional(_FLOAT), None),
)
_COUNTERPART = _object(
    Counterpart,
    memory=_key("memory", _MEMORY),
    findings=_key("findings", _tuple(_FINDING)),
    written_at=_key("written_at", _optional(_FLOAT)),
    anchor=_key("anchor", _optional(_ANCHOR)),
)
_PROPOSAL = _object(
    Proposal,
    id=_key("id", _TEXT),
    memory=_key("memory", _MEMORY),
    findings=_key("findings", _tuple(_FINDING)),
    replacement=_key("replacement", _optional(_TEXT)),
    judgement=_key("judgement", _optional(_JUDGEMENT)),
    evidence=_key("evidence", _TEXT),
    written_at=_key("written_at", _optional(_FLOAT)),
    anchor=_key("anchor", _optional(_ANCHOR)),
    asked=_key("asked", _ANCHOR),
    checks=_key("checks", _ANY_OBJECT),  # its keys are those of memtend.toml
    state=_key("state", _enum(State), State.OPEN),
    suspended=_key("suspended", _BOOL, False),
    decision=_key("decision", _optional(_DECISION), None),
    draft=_key("draft", _optional(_DRAFT), None),
    counterpart=_key("counterpart", _optional(_COUNTERPART), None),
    is_turned=_key("is_turned", _BOOL, False),
)

# Writes

_TEXT_FILE = _object(
    TextFile,
    text=_key("text", _TEXT),
    encoding=_key("encoding", _TEXT, "utf-8"),
    marked=_key("marked", _BOOL, False),
)
_BLOCK_CHANGE = _object(
    BlockChange,
    key=_key("key", _TEXT),
    line=_key("line", _INT),
    old=_key("old", _TEXT),
    new=_key("new", _optional(_TEXT)),
    extent=_key("extent", _enum(Extent), Extent.MEMORY),
)
_FILE_CHANGE = _object(
    FileChange,
    path=_key("path", _TEXT),
    before=_key("before", _TEXT),
    after=_key("after", _TEXT, ""),
    deletes=_key("deletes", _BOOL, False),
)
_PATCH = _object(
    Patch,
    path=_key("path", _TEXT),
    before=_key("before", _TEXT_FILE),
    first=_key("first", _INT),
    end=_key("end", _INT),
    lines=_key("lines", _tuple(_TEXT)),
    creates=_key("creates", _BOOL, False),
    deletes=_key("deletes", _BOOL, False),
    changes=_key("changes", _tuple(_BLOCK_CHANGE), ()),
    key=_key("key", _optional(_TEXT), None),
    undoes=_key("undoes", _tuple(_TEXT), ()),
    mode=_key("mode", _optional(_INT), None),
)
_MARKDOWN_WRITE = _object(
    MarkdownWrite,
    patches=_key("patches", _tuple(_PATCH)),
    result=_key("result", _optional(_MEMORY)),
    moved=_key("moved", core_schema.dict_schema(_TEXT, _MEMORY)),
)
_RECORD_WRITE = _object(
    RecordWrite,
    old=_key("old", _optional(_RECORD)),
    new=_key("new", _optional(_RECORD)),
    result=_key("result", _optional(_MEMORY), None),
)
_JOURNAL_ENTRY = _object(
    JournalEntry,
    proposal_id=_key("proposal_id", _TEXT),
    action=_key("action", _enum(Action)),
    memory=_key("memory", _MEMORY),
    before=_key("before", _optional(_TEXT)),
    after=_key("after", _optional(_TEXT)),
    by=_key("by", _TEXT),
    at=_key("at", _FLOAT),
    write=_key("write", core_schema.union_schema([_MARKDOWN_WRITE, _RECORD_WRITE])),  # told apart by their keys
    number=_key("number", _INT, 0),
    beyond=_key("beyond", _tuple(_FILE_CHANGE), ()),
    made_with=_key("made_with", _optional(_TEXT), None),
    draft=_key("draft", _optional(_DRAFT), None),
)

# Taskboard's tickets

_BOARD_QUESTION = _object(
    BoardQuestion,
    text=_key("text", _TEXT),
    options=_key("options", _list(_TEXT)),
    recommendation=_key("recommendation", _optional(_TEXT), None),
    notes=_key("notes", _list(_TEXT), []),
    shown=_key("shown", _list(_TEXT), []),
)
_TICKET = _object(
    Ticket,
    round=_key("round", _INT, 1),
    task_id=_key("task_id", _optional(_TEXT), None),
    run_id=_key("run_id", _optional(_TEXT), None),
    start_request=_key("start", _optional(_ANY_OBJECT), None),
    claim_request=_key("claim", _optional(_ANY_OBJECT), None),
    question=_key("question", _optional(_BOARD_QUESTION), None),
    escalation_id=_key("escalation_id", _optional(_TEXT), None),
    earlier_escalations=_key("earlier", _list(_TEXT), []),
    typed_text=_key("words", _optional(_TEXT), None),
    objection=_key("objection", _optional(_TEXT), None),
    answer_id=_key("heard", _optional(_TEXT), None),
    decided_at=_key("decided_at", _optional(_FLOAT), None),
    last_reported=_key("told", _optional(_TEXT), None),
    closing=_key("closing", _BOOL, False),
    closed=_key("closed", _BOOL, False),
)

# last-gardens.json

_CONFIRMATION = _object(
    Confirmation,
    memory_id=_key("memory_id", _TEXT),
    place=_key("place", _TEXT),
    text=_key("text", _TEXT),
    judge=_key("judge", _TEXT),
    reason=_key("reason", _TEXT),
)
_LAST_GARDEN = _object(
    LastGarden,
    subject=_key("subject", _TEXT),
    started_at=_key("started_at", _FLOAT),
    is_finished=_key("is_finished", _BOOL, False),
    problems=_key("problems", _list(_TEXT), []),
    warnings=_key("warnings", _list(_TEXT), []),
    behind_cap=_key("behind_cap", _INT, 0),
    confirmations=_key("confirmations", _list(_CONFIRMATION), []),
)

PROPOSAL = Codec[Proposal]("Proposal", _PROPOSAL)
JUDGEMENT = Codec[Judgement]("Judgement", _JUDGEMENT)
PAIR_REVIEW = Codec[PairReview]("PairReview", _PAIR_REVIEW)
JOURNAL_ENTRY = Codec[JournalEntry]("JournalEntry", _JOURNAL_ENTRY)
TICKET = Codec[Ticket]("Ticket", _TICKET)
LAST_GARDENS = Codec[list[LastGarden]]("last-gardens.json", _list(_LAST_GARDEN))
