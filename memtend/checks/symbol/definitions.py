"""Finds what a source file defines, line by line, in any of the common languages."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from memtend.repository.languages import without_prose

_VISIBLE = r"(?:export |default |declare |pub(?:\([\w ]+\))? |public |private |protected |internal )"
_MODIFIER = rf"(?:{_VISIBLE}|static |final |abstract |async |unsafe |override |readonly |sealed |open |data |suspend )"
_NOT_A_NAME = r"(?!(?:if|for|while|switch|catch|return|else|new|await|throw|yield|with|case|function|assert)\b)"
_DEFINITION = re.compile(
    "|".join(
        (
            # By keyword: Python, Ruby, JavaScript, Rust, Go, Java and their kin
            rf"\s*(?:{_MODIFIER}|const (?=fn|enum))*(?:def|fn|fun|func|function\*?|class|module|struct|enum|trait"
            r"|interface|record|type|mod|object|macro_rules!|message|service|rpc) (?:\([^)]*\) |self\.|\w+::)*(\w+)",
            # Variables, but not a function's own: at the top level, exported, or spelt as a constant
            rf"(?:{_VISIBLE})*(?:const|let|var|static) (?:mut )?(\w+)",
            r"(\w+) *(?::[^=]+)?=(?!=)",
            rf"\s+{_MODIFIER}*(?:[\w<>\[\].]+ )?([A-Z][A-Z0-9]*_[A-Z0-9_]+)\b *(?::[^=]+|[\w.]+ )?=(?!=)",
            # Indented type names: Go's const and var blocks, Ruby's `Result = Data.define`
            r"\s+([A-Z]\w*[a-z]\w*) +(?:[\w.]+ +)?= ",
            r"\t([A-Z]\w*[a-z][A-Z]\w*) +[\w.*\[\]]+(?: +`.*)?\s*$",  # a Go variable or field with no value
            # Methods with no keyword: Java, C#, JavaScript
            rf"\s+{_MODIFIER}+(?:[\w<>\[\],.?]+ ){{0,4}}(\w+) *(?:<[^()]*>)?\(",
            rf"\s+{_NOT_A_NAME}(?:[\w<>\[\]]+ )?{_NOT_A_NAME}(\w+)\([^()]*\)(?::[^=;{{]+| throws [\w, ]+)? *{{",
            r"\s*(?:scope|attr_reader|attr_accessor) :(\w+)",
        )
    )
)
_LONGEST_LINE = 300
_BODY_LINES = 8


class Definition(NamedTuple):
    name: str
    line: int  # from 0


def lines_with(word: str, text: str) -> Iterator[str]:
    end = 0
    while (found := text.find(word, end)) >= 0:
        end = text.find("\n", found) % (len(text) + 1)  # the last line may have no break
        yield text[text.rfind("\n", 0, found) + 1 : end]


def definitions(lines: Iterable[str]) -> Iterator[Definition]:
    for number, line in enumerate(lines):
        if match := _DEFINITION.match(line[:_LONGEST_LINE]):
            yield Definition(match[match.lastindex or 0], number)


def seems_to_define(text: str, name: str) -> bool:
    """Quick, but taken in by code that is quoted in a comment or docstring."""
    return any(found.name == name for found in definitions(lines_with(name, text)))


def defines(path: str, text: str, name: str) -> bool:
    return seems_to_define(text, name) and seems_to_define(without_prose(path, text), name)


def new_name(name: str, before: str, after: str) -> str | None:
    """What one change renamed a definition to: the one newcomer that is plainly the same code."""
    old_lines, new_lines = before.split("\n"), after.split("\n")
    old, new = list(definitions(old_lines)), list(definitions(new_lines))
    original = next((found for found in old if found.name == name), None)
    if original is None:
        return None
    known = {found.name for found in old}
    likeness = {
        found.name: _likeness(_body(old_lines, original), _body(new_lines, found), name, found.name)
        for found in new
        if found.name not in known
    }
    alike = sorted((score, candidate) for candidate, score in likeness.items() if score >= 0.8)
    is_clear = len(alike) == 1 or (len(alike) > 1 and alike[-1][0] - alike[-2][0] > 0.1)
    return alike[-1][1] if is_clear else None


def body_of(lines: list[str], definition: Definition) -> list[str]:
    """The defining line and what is indented under it."""
    head, end = lines[definition.line], definition.line + 1
    depth = len(head) - len(head.lstrip())
    while end < len(lines) and (not lines[end][: depth + 1].strip() or lines[end].lstrip().startswith(")")):
        end += 1
    return lines[definition.line : end]


def _body(lines: list[str], definition: Definition) -> list[str]:
    text = "\n".join([line for line in body_of(lines, definition) if line.strip()][:_BODY_LINES])
    return re.findall(r"\w+|\S", re.sub(rf"\b{re.escape(definition.name)}\b", "", text))


def _likeness(old_body: list[str], new_body: list[str], old_name: str, new_name: str) -> float:
    """Short bodies are all much alike, so there the names must be alike too, or the bodies the same."""
    bodies = SequenceMatcher(None, old_body, new_body, autojunk=False).ratio()
    if len(old_body) >= 25 or bodies == 1:
        return bodies
    return bodies if SequenceMatcher(None, old_name.lower(), new_name.lower()).ratio() >= 0.6 else 0
