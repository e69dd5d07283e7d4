"""Reads entries out of JSON, which may be cut off, badly quoted or surrounded by prose."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from memtend.scoring.entries import Entry, EntryForm
from memtend.scoring.facts import Facts

OPENING = re.compile(r"""\{\s{0,80}["']|\[\s{0,80}(?:[{\[]\s{0,80})?["']""")
_PIECE = re.compile(
    r""" "(?:[^"\\\n]|\\.)*"? | '(?:[^'\\\n]|\\.)*'? | [\[\]{}:] | [^\s\[\]{}:,"'][^\n\[\]{}:,"]* """, re.X
)
_REMARK = re.compile(
    r"(?:\w+_)?(?:notes?|message|error|status|reason|comment|explanation|confidence|count|total|source|response|id|index"
    r"|n|no|success|found|available|certain|remembered|recalled)",
    re.IGNORECASE,
)
_SLOT = re.compile(r"(?:item|entry|fact)?[ _]?\d+", re.IGNORECASE)
_FIELD = re.compile(r"label|key|name|item|topic|title|subject|field|category|type|value|fact|content|text", re.I)


@dataclass(frozen=True)
class _Member:
    key: str
    value: str
    start: int
    end: int


@dataclass
class _Container:
    name: str  # the key it stands under
    is_inner: bool
    key: str = ""  # waiting for its value
    key_start: int = 0
    members: list[_Member] = field(default_factory=list)


def read_json(text: str, start: int, facts: Facts) -> tuple[list[Entry], int]:
    """The entries of the document that opens at `start`, and where it ends."""
    stack: list[_Container] = []
    closed: list[_Container] = []
    end = start
    for piece in _PIECE.finditer(text, start):
        end = piece.end()
        if piece[0] in "[{":
            stack.append(_Container(stack[-1].key if stack else "", is_inner=bool(stack)))
        elif piece[0] in "]}":
            closed.append(stack.pop())
            if not stack:
                break
            stack[-1].key = ""
        elif piece[0] != ":":
            _take(stack[-1], piece, is_key=text[end : end + 8].lstrip().startswith(":"))
    entries = (entry for container in closed + stack for entry in _entries(container, facts))
    return sorted(entries, key=lambda entry: entry.start), end


def _take(container: _Container, piece: re.Match[str], *, is_key: bool) -> None:
    if is_key:
        container.key, container.key_start = _unquoted(piece[0]), piece.start()
        return
    if not container.key and container.members and container.members[-1].key:
        return  # a key that was cut off, or the rest of an unquoted value
    start = container.key_start if container.key else piece.start()
    container.members.append(_Member(container.key, _unquoted(piece[0]), start, piece.end()))
    container.key = ""


def _unquoted(piece: str) -> str:
    try:
        return str(json.loads(piece)) if piece.startswith('"') else piece.strip("' ")
    except ValueError:
        return piece.strip('"')


def _entries(container: _Container, facts: Facts) -> Iterator[Entry]:
    remarks = [member for member in container.members if _is_remark(member.key or container.name, facts)]
    if facts.has_label(container.name):
        remarks = [member for member in remarks if member.key not in ("status", "id", "count", "total")]
    members = [member for member in container.members if member not in remarks] if remarks else container.members
    is_one_item = facts.has_label(container.name) and not any(facts.has_label(member.key) for member in members[1:])
    name = [container.name] if is_one_item else []
    for remark in remarks:
        yield Entry(remark.start, remark.end, f"note: {remark.value}", EntryForm.PROSE)
    is_pair = container.is_inner and not container.name and len(members) == 2 and not members[0].key
    if members and (name or is_pair or _is_record(members, facts)):
        text = ": ".join(name + [_in_words(member) for member in members])
        yield Entry(members[0].start, members[-1].end, text, EntryForm.LISTED)
        return
    for member in members:
        text = f"{member.key}: {member.value}" if member.key and not _SLOT.fullmatch(member.key) else member.value
        yield Entry(member.start, member.end, text, EntryForm.LISTED)


def _in_words(member: _Member) -> str:
    return {"true": member.key, "false": f"not {member.key}"}.get(member.value, member.value)


def _is_remark(key: str, facts: Facts) -> bool:
    return bool(_REMARK.fullmatch(key)) and key != "recalled" and not facts.has_label(key)


def _is_record(members: list[_Member], facts: Facts) -> bool:
    """Whether the members describe one item between them, as `label` and `value` do."""
    has_fields = any(_FIELD.fullmatch(member.key) for member in members)
    is_named = facts.has_label(members[0].value)
    return has_fields and len(members) <= 4 and (is_named or not any(facts.has_label(member.key) for member in members))
