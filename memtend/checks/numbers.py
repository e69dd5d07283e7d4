"""A number in a memory, and the words around it that say what it is a number of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from memtend.checks.base import Claim, Context
from memtend.checks.mentions import Mentions, TextKind
from memtend.code.literals import NUMBER, plain_number, scales
from memtend.code.words import stems_in_prose
from memtend.models import Form

_REACH = 160
_SUBJECT = re.compile(
    r"(?P<name>(?:[A-Z][a-z]+ (?=[A-Z]))?[@.]?[A-Za-z][\w./#+-]{0,60}?)(?P<gap>[*`:：|(（ ]{0,8})"
    r"(?:(?<![\w-])(?i:version|ver\.|sdk)[*`:| ]{1,8})?(?:is )?[*`\"']{0,3}(?:(?:>=|≥|==|~>|[@^~]) ?)?v?$",
    re.ASCII,
)
_CLAUSE_END = re.compile(r"[.;!?](?:\s|$)|[。；\n]")
_UNIT = re.compile(r"[*`]{0,2} ?([A-Za-z]+|[%秒分초분])")
_WORD_VALUE = re.compile(r"[\"']?([\w./:-]{1,60})[\"']?")


@dataclass(frozen=True)
class NumberClaim(Claim):
    """`text` is a number or a version, or a word in backticks that may be some setting's value."""

    setting: TextKind

    @property
    def is_tentative(self) -> bool:
        return True

    @property
    def value(self) -> str:
        if NUMBER.fullmatch(self.text):
            return plain_number(self.text)
        return self.text.lower() if self.text in ("True", "False") else self.text

    @cached_property
    def before(self) -> str:
        """The sentence up to it."""
        return _CLAUSE_END.split(self.memory.text[max(0, self.start - _REACH) : self.start])[-1]

    @cached_property
    def after(self) -> str:
        return _CLAUSE_END.split(self.memory.text[self.end : self.end + _REACH])[0]

    @cached_property
    def unit(self) -> str:
        """Empty unless it is one of time, size or share."""
        match = _UNIT.match(self.after)
        return match[1] if match and len(scales(match[1])) > 1 else ""

    @cached_property
    def _subject(self) -> re.Match[str] | None:
        return _SUBJECT.search(self.before[-90:])

    @property
    def subject(self) -> str:
        """The name that stands just before it, as in "Go 1.22", `node:18` or "| React | 18 |"."""
        return self._subject["name"] if self._subject else ""

    @property
    def is_beside_subject(self) -> bool:
        """Whether it follows the name in plain prose, unlike the count in "Jest (12 suites)"."""
        return bool(self._subject and not self._subject["gap"].strip("* ")) and self.setting is TextKind.PROSE

    @cached_property
    def near(self) -> set[str]:
        """The words of its own part of the sentence, which ends at any other number. A cell takes its row's."""
        if self.memory.form is Form.ROW:
            column = self.memory.text.count("|", 0, self.start)
            titles = self.memory.lead[-1].split("|")
            cells = self.memory.text[: self.start].strip("| ").split("|")[:-1] or [self.before]
            label = " ".join([cells[0], *(cell for cell in cells[1:] if len(cell.split()) == 1)])
            cell = self.before.rpartition("|")[2] + " " + self.after.partition("|")[0]
            return stems_in_prose(" ".join([label, cell, *titles[column : column + 1]]))
        earlier, later = NUMBER.split(self.before), NUMBER.split(self.after)
        before = re.split(r"[,，、/]", earlier[-1], maxsplit=1)[-1] if earlier[1:] else earlier[0]
        return stems_in_prose(f"{before} {re.split('[,，、]', later[0])[0]}")

    @cached_property
    def around(self) -> set[str]:
        """The words of its sentence and of what stands above it."""
        memory = self.memory
        above = [text[-_REACH:] for text in (*memory.headings[-1:], *memory.lead[-1:])]
        return self.near | stems_in_prose(" ".join([self.before, self.after, *above]))

    def is_minimum(self, context: Context) -> bool:
        if self.before.rstrip("v `").endswith((">=", "≥", ">")) or re.match(r"(\.x)?[*`]*\+", self.after):
            return True
        return context.wording(self).cues.has("onwards", f"{self.before[-30:]} {self.after[:20]}".lower())

    def is_dating(self, context: Context) -> bool:
        """ "Since Go 1.22" and "Python 3.10+ syntax" date a feature, and stay true whatever the project requires."""
        cues = context.wording(self).cues
        words = [*self.before.lower().split()[-3:], *self.after.lower().split()[:2]]
        is_bracketed = re.search(r"\([\w.]+ v?$", self.before) and self.after.startswith(("+)", ")"))
        is_aside = is_bracketed and ("`" in self.before[-40:] or len(self.before.split()) > 5)
        return cues.has("dating", " ".join(words)) or bool(is_aside)


def number_claims(kind: str, mentions: Mentions) -> Iterator[NumberClaim]:
    for span in mentions.numbers:
        yield NumberClaim(kind, mentions.memory, span.start, span.text, span.setting)


def word_values(kind: str, mentions: Mentions) -> Iterator[NumberClaim]:
    """Words in backticks that follow some other code span, as in "`LEVEL` defaults to `info`"."""
    for span in mentions.code[1:]:
        if span.setting is TextKind.CODE and (match := _WORD_VALUE.fullmatch(span.text)) and not match[1][0].isdigit():
            yield NumberClaim(kind, mentions.memory, span.start + match.start(1), match[1], span.setting)
