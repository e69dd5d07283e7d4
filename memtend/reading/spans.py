"""Divides a memory's text into code, links and prose."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from memtend.memory import Form, Memory

CITED = "\ufffc"  # stands in `Reading.prose` for each character of something cited

_CODE_SPAN = re.compile(r"(?<!`)(`{1,4})(?!`)(.{1,2000}?)(?<!`)\1(?!`)", re.DOTALL)
_LINK = re.compile(
    r"\[(?P<label>[^\[\]\n]{0,300})\]\((?:<(?P<spaced>[^<>\n]{1,500})>|(?P<plain>(?:[^\s()]|\([^\s()]*\)){1,500}))"
    r"(?:\s+\"[^\"]{0,300}\")?\)|^\[[^\[\]\n]{1,300}\]:\s*(?P<defined>\S+)$",
    re.MULTILINE,
)
_UNREAD = re.compile(r"<!--.{0,2000}?-->|~~[^~]{1,2000}~~|\b[a-z][a-z0-9+]{1,15}://[^\s)>\]`]+", re.DOTALL)
_OWN_WORDS = re.compile(f"[^{CITED}]+")
_REMARK = re.compile(r"(?:^|\s)(?:#+|//|<?--?|[—–←])\s|\s\((?=[A-Za-z])")


class Setting(Enum):
    PROSE = auto()
    CODE = auto()  # a code span, or the part of a listed line before its remark
    SOURCE = auto()  # a block of source code


class Span(NamedTuple):
    start: int
    text: str
    setting: Setting

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Link(NamedTuple):
    label: Span
    target: Span


@dataclass(frozen=True)
class Reading:
    memory: Memory

    @cached_property
    def code(self) -> list[Span]:
        text, form = self.memory.text, self.memory.form
        if form is Form.CODE:
            return [Span(0, text, Setting.SOURCE)]
        if form in (Form.LINE, Form.ENTRY) and "`" not in text:
            remark = _REMARK.search(text)
            code = text[: remark.start() if remark else None].rstrip()
            return [Span(0, code, Setting.CODE)] if code else []
        hidden = _covered(_UNREAD, text)
        hidden.update(*(range(link.label.start, link.label.end) for link in self.links if _names_target(link)))
        spans = []
        for match in _CODE_SPAN.finditer(text):
            if (code := match[2].strip()) and match.start() not in hidden:
                spans.append(Span(match.start(2) + match[2].index(code), code, Setting.CODE))
        return spans

    @cached_property
    def links(self) -> list[Link]:
        text = self.memory.text
        if "]" not in text or self.memory.form in (Form.CODE, Form.LINE, Form.ENTRY):
            return []
        hidden = _covered(_CODE_SPAN, text) | _covered(_UNREAD, text)
        return [
            Link(
                Span(max(match.start("label"), 0), match["label"] or "", Setting.PROSE),
                Span(match.start(match.lastgroup or 0), match[match.lastgroup or 0], Setting.CODE),
            )
            for match in _LINK.finditer(text)
            if match.start() not in hidden
        ]

    @cached_property
    def prose(self) -> str:
        """The text, at its full length, with all that is not the author's own sentence blotted out."""
        text = _UNREAD.sub(_blot, self.memory.text).replace("\N{NO-BREAK SPACE}", " ")
        if self.memory.form in (Form.CODE, Form.LINE, Form.ENTRY) and self.code and self.code[0].start == 0:
            return CITED * self.code[0].end + text[self.code[0].end :]
        for link in self.links:
            start = link.label.start if _names_target(link) else link.target.start
            text = text[:start] + CITED * (link.target.end - start) + text[link.target.end :]
        return _CODE_SPAN.sub(_blot, text)

    @cached_property
    def spans(self) -> list[Span]:
        """The code, then the prose around it."""
        return self.code + [Span(match.start(), match[0], Setting.PROSE) for match in _OWN_WORDS.finditer(self.prose)]


def blot_code(text: str) -> str:
    return _CODE_SPAN.sub(_blot, text)


def _covered(pattern: re.Pattern[str], text: str) -> set[int]:
    return {position for match in pattern.finditer(text) for position in range(*match.span())}


def _blot(match: re.Match[str]) -> str:
    return CITED * len(match[0])


def _names_target(link: Link) -> bool:
    """Whether the label only repeats the target or its end, as in [db.py](src/db.py)."""
    label = link.label.text.strip("`*").removeprefix("./").rstrip("/")
    return bool(label) and link.target.text.partition("#")[0].rstrip("/").endswith(label)
