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
# The name that a version follows, with what may stand between them: "Node version: >= v".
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
    """A number or a version in a memory, or a word in backticks that may be some setting's value."""

    text_kind: TextKind

    @property
    def is_tentative(self) -> bool:
        return True

    @property
    def value(self) -> str:
        """The text as `literals.values` would give it."""
        if NUMBER.fullmatch(self.text):
            return plain_number(self.text)
        return self.text.lower() if self.text in ("True", "False") else self.text

    @cached_property
    def before(self) -> str:
        """The sentence up to it."""
        return _CLAUSE_END.split(self.memory.text[max(0, self.start - _REACH) : self.start])[-1]

    @cached_property
    def after(self) -> str:
        """The rest of the sentence."""
        return _CLAUSE_END.split(self.memory.text[self.end : self.end + _REACH])[0]

    @cached_property
    def unit(self) -> str:
        """The unit of time, size or share that follows it; empty if there is none."""
        match = _UNIT.match(self.after)
        return match[1] if match and len(scales(match[1])) > 1 else ""

    @property
    def subject(self) -> str:
        """The name that stands just before it, as in "Go 1.22", `node:18` or "| React | 18 |"."""
        return self._subject["name"] if self._subject else ""

    @property
    def is_beside_subject(self) -> bool:
        """Whether it follows the name in plain prose, unlike the count in "Jest (12 suites)"."""
        return bool(self._subject and not self._subject["gap"].strip("* ")) and self.text_kind is TextKind.PROSE

    @cached_property
    def near(self) -> set[str]:
        """The words of its own part of the sentence, which ends at any other number. A cell takes its row's."""
        if self.memory.form is Form.ROW:
            return stems_in_prose(self._cell_with_labels())
        earlier = NUMBER.split(self.before)
        before = earlier[-1]
        if len(earlier) > 1:  # the words up to the next comma belong to the number before
            before = re.split(r"[,，、/]", before, maxsplit=1)[-1]
        after = re.split("[,，、]", NUMBER.split(self.after)[0])[0]
        return stems_in_prose(f"{before} {after}")

    @cached_property
    def around(self) -> set[str]:
        """The words of its sentence and of what stands above it."""
        memory = self.memory
        above = [text[-_REACH:] for text in (*memory.headings[-1:], *memory.lead[-1:])]
        return self.near | stems_in_prose(" ".join([self.before, self.after, *above]))

    def is_minimum(self, context: Context) -> bool:
        """Return whether it is a lower limit, as in "3.9+", ">= 3.9" or "3.9 or later"."""
        if self.before.rstrip("v `").endswith((">=", "≥", ">")) or re.match(r"(\.x)?[*`]*\+", self.after):
            return True
        return context.wording(self).cues.has("onwards", f"{self.before[-30:]} {self.after[:20]}".lower())

    def dates_a_feature(self, context: Context) -> bool:
        """Return whether it only says when a feature came, as "since Go 1.22" does.

        That stays true after an upgrade.
        """
        cues = context.wording(self).cues
        words = [*self.before.lower().split()[-3:], *self.after.lower().split()[:2]]
        is_bracketed = re.search(r"\([\w.]+ v?$", self.before) and self.after.startswith(("+)", ")"))
        is_aside = is_bracketed and ("`" in self.before[-40:] or len(self.before.split()) > 5)
        return cues.has("dating", " ".join(words)) or bool(is_aside)

    @cached_property
    def _subject(self) -> re.Match[str] | None:
        return _SUBJECT.search(self.before[-90:])

    def _cell_with_labels(self) -> str:
        """Its cell in a table, with its column's title, its row's first cell, and the one-word cells before it."""
        text = self.memory.text
        column = text.count("|", 0, self.start)
        title = self.memory.lead[-1].split("|")[column : column + 1]
        first, *others = text[: self.start].strip("| ").split("|")[:-1] or [self.before]
        labels = [cell for cell in others if len(cell.split()) == 1]
        return " ".join([first, *labels, self.before.rpartition("|")[2], self.after.partition("|")[0], *title])


def number_claims(kind: str, mentions: Mentions) -> Iterator[NumberClaim]:
    """Yield a claim of that kind for each number in a memory."""
    for span in mentions.numbers:
        yield NumberClaim(kind, mentions.memory, span.start, span.text, span.text_kind)


def word_values(kind: str, mentions: Mentions) -> Iterator[NumberClaim]:
    """Yield a claim for each word in backticks that follows some other code span: "`LEVEL` defaults to `info`"."""
    for span in mentions.code[1:]:
        match = _WORD_VALUE.fullmatch(span.text)
        if span.text_kind is TextKind.CODE and match and not match[1][0].isdigit():
            yield NumberClaim(kind, mentions.memory, span.start + match.start(1), match[1], span.text_kind)
