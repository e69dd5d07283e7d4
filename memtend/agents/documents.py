"""JSON and TOML settings that are edited in place, so that their comments, order and layout stay as they were.

Removing what was added gives back the same text.
"""

import json
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import tomlkit

from memtend.files import parse_json, parse_toml, split_lines

Keys = tuple[str | int, ...]  # the way from the top of a document to one value

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\r\n]*|/\*[\s\S]*?(?:\*/|(\Z))')
_SEPARATORS = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")
_BEFORE_HEADER = re.compile(r"^(?=[ \t]*\[)", re.MULTILINE)
_DECODER = json.JSONDecoder()


class Document(ABC):
    """A file's text, and the value that it holds. Text that is malformed raises `ValueError`."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._load(text)

    def get(self, *keys: str | int) -> Any:
        """Return the value at those keys, or None if there is none."""
        value = self.value
        for key in keys:
            try:
                value = value[key]
            except (LookupError, TypeError):
                return None
        return value

    @abstractmethod
    def set(self, keys: Keys, value: Any) -> None:
        """Add or replace a value, with any tables above it that are missing. A list's length is its next key."""

    @abstractmethod
    def remove(self, keys: Keys) -> None:
        """Remove a value that is there."""

    @abstractmethod
    def _parse(self, text: str) -> Any: ...

    def _load(self, text: str) -> None:
        self.value = self._parse(text)
        self.text = text


@dataclass(frozen=True)
class _Member:
    """Where one entry of an object or an array is in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


class JsonDocument(Document):
    """Plain JSON. Each edit is a splice of the text, since writing the whole again would change the user's layout."""

    def __init__(self, text: str) -> None:
        super().__init__(text if text.strip() else "{}\n")
        indented = re.search(r'^[ \t]+(?=")', self._code, re.MULTILINE)
        self._step = indented[0] if indented else "  "

    def set(self, keys: Keys, value: Any) -> None:
        if member := self._find(keys):
            self._load(
                self.text[: member.value_start] + json.dumps(value, ensure_ascii=False) + self.text[member.end :]
            )
        elif parent := self._find(keys[:-1]):
            self._append(parent, keys[-1], value)
        else:
            self.set(keys[:-1], [value] if isinstance(keys[-1], int) else {keys[-1]: value})

    def remove(self, keys: Keys) -> None:
        parent, member = self._find(keys[:-1]), self._find(keys)
        assert parent
        assert member
        text, close = self.text, parent.end - 1
        start = len(text[: member.start].rstrip())
        follows_line_comment = self._without_comments(f"{text[:start]}x").endswith(" ")
        if follows_line_comment and not text[member.end :].lstrip(", \t").startswith(("\r", "\n")):
            start = member.start  # or the rest of the line would become part of the comment
        comma = self._code.find(",", member.end, close)
        if comma >= 0:
            self._load(text[:start] + text[member.end : comma] + text[comma + 1 :])
        elif (comma := self._code.rfind(",", parent.value_start, member.start)) >= 0:
            self._load(text[:comma] + text[comma + 1 : start] + text[member.end :])
        elif start == parent.value_start + 1 and not text[member.end : close].strip():
            self._load(text[:start] + text[close:])
        else:
            self._load(text[:start] + text[member.end :])

    def _parse(self, text: str) -> Any:
        self._code = self._without_comments(text)
        return parse_json(self._code)

    def _without_comments(self, text: str) -> str:
        return text

    def _append(self, parent: _Member, key: str | int, value: Any) -> None:
        text, members, close = self.text, self._members(parent), parent.end - 1
        label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        if members and "\n" not in text[parent.value_start : members[0].start]:
            last = members[-1].end
            self._load(f"{text[:last]}, {label}{json.dumps(value, ensure_ascii=False)}{text[last:]}")
            return
        outer = self._indent_at(parent.value_start)
        line_break = self._newline + (self._indent_at(members[0].start) if members else outer + self._step)
        entry = line_break + label + json.dumps(value, indent=self._step, ensure_ascii=False).replace("\n", line_break)
        tail = len(text[:close].rstrip())  # after any comments, which belong to what is there
        if members:
            last = members[-1].end
            self._load(f"{text[:last]},{text[last:tail]}{entry}{text[tail:]}")
        elif tail == parent.value_start + 1:
            self._load(text[:tail] + entry + self._newline + outer + text[close:])
        else:
            self._load(text[:tail] + entry + text[tail:])

    def _find(self, keys: Keys) -> _Member | None:
        start = self._skip(0)
        found = _Member("", start, start, len(self._code.rstrip()))
        for key in keys:
            members = {member.key: member for member in self._members(found)}
            if key not in members:
                return None
            found = members[key]
        return found

    def _members(self, parent: _Member) -> list[_Member]:
        members: list[_Member] = []
        start = self._skip(parent.value_start + 1)
        while start < parent.end - 1:
            key, value_start = len(members), start
            if self._code[parent.value_start] == "{":
                key, end = _DECODER.raw_decode(self._code, start)
                value_start = self._skip(end)
            _, end = _DECODER.raw_decode(self._code, value_start)
            members.append(_Member(key, start, value_start, end))
            start = self._skip(end)
        return members

    def _skip(self, position: int) -> int:
        return position + len(_matched(_SEPARATORS, self._code, position))

    def _indent_at(self, position: int) -> str:
        return _matched(_INDENT, self.text, self.text.rfind("\n", 0, position) + 1)


class CommentedJsonDocument(JsonDocument):
    """JSON with JavaScript's comments."""

    def _without_comments(self, text: str) -> str:
        def blank(match: re.Match[str]) -> str:
            is_comment = match.lastindex is None  # and not a string, or a comment that never ends
            return re.sub(r"[^\r\n]", " ", match[0]) if is_comment else match[0]

        return _STRING_OR_COMMENT.sub(blank, text)


class TomlDocument(Document):
    """TOML. A new table goes at the end of the file."""

    def set(self, keys: Keys, value: Any) -> None:
        if isinstance(value, dict):
            table = value
            for key in reversed(keys):
                table = {key: table}
            added = f"\n{tomlkit.dumps(table)}".replace("\n", self._newline)
            with suppress(ValueError):  # its parent is an inline table, which nothing may extend
                self._load(self.text + added if self.text else added.lstrip())
                return
        document = tomlkit.parse(self.text)
        _parent(document, keys)[keys[-1]] = value
        self._load(document.as_string())

    def remove(self, keys: Keys) -> None:
        document = tomlkit.parse(self.text)
        del _parent(document, keys)[keys[-1]]
        # tomlkit takes the comments below a table for part of it, but they introduce whatever comes next.
        by_lines = self._without_tables(keys)
        self._load(document.as_string())
        with suppress(ValueError):  # what looked like a header was in a string
            if parse_toml(by_lines) == self.value:
                self._load(by_lines)

    def _without_tables(self, keys: Keys) -> str:
        """Return the text without each table whose header starts with those keys, or the line break above it."""
        text = ""
        for section in _BEFORE_HEADER.split(self.text):
            lines = split_lines(section)
            if not (lines and _is_header_under(keys, lines[0])):
                text += section
                continue
            last = max(index for index, line in enumerate(lines) if line.strip()[:1] not in ("", "#"))
            ends_file = self.text == text + "".join(lines[: last + 1])
            if ends_file or text.endswith(self._newline * 2):
                text = text.removesuffix(self._newline)
            text += "".join(lines[last + 1 :])
        return text

    def _parse(self, text: str) -> Any:
        return parse_toml(text)


def _is_header_under(keys: Keys, line: str) -> bool:
    try:
        return line.lstrip().startswith("[") and TomlDocument(line).get(*keys) is not None
    except ValueError:
        return False


def _parent(document: Any, keys: Keys) -> Any:
    for key in keys[:-1]:
        document = document[key]
    return document


def _matched(pattern: re.Pattern[str], text: str, position: int) -> str:
    match = pattern.match(text, position)
    return match[0] if match else ""
