"""What a memory mentions: its code spans, links, paths, names and numbers.

Mentions are told apart by their shape alone, in any language. The repository decides what each refers to.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import NamedTuple

from memtend.code.languages import is_known_extension
from memtend.code.literals import NUMBER
from memtend.models import Form, Memory

CITED = "\ufffc"  # stands in `Mentions.prose` for each character of something cited
_LONGEST_NAME = 200

_CODE_SPAN = re.compile(r"(?<!`)(`{1,4})(?!`)(.{1,2000}?)(?<!`)\1(?!`)", re.DOTALL)
_LINK = re.compile(
    r"\[(?P<label>[^\[\]\n]{0,300})\]\((?:<(?P<spaced>[^<>\n]{1,500})>|(?P<plain>(?:[^\s()]|\([^\s()]*\)){1,500}))"
    r"(?:\s+\"[^\"]{0,300}\")?\)|^\[[^\[\]\n]{1,300}\]:\s*(?P<defined>\S+)$",
    re.MULTILINE,
)
# Comments, struck-out text and URLs, which claim nothing.
_UNREAD = re.compile(r"<!--.{0,2000}?-->|~~[^~]{1,2000}~~|\b[a-z][a-z0-9+]{1,15}://[^\s)>\]`]+", re.DOTALL)
_OWN_WORDS = re.compile(f"[^{CITED}]+")
# Where the remark after a listed command or a diagram's entry starts.
_REMARK = re.compile(r"(?:^|\s)(?:#+|//|<?--?|[—–←])\s|\s\((?=[A-Za-z])")

# Chinese and Japanese put no space around a path, so their punctuation ends a word, and in prose so do their letters.
_BREAK = r"\s\"'`,;|=“”‘’—→\u3000-\u303f\uff00-\uffef"
_WORD_IN_CODE = re.compile(rf"[^{_BREAK}]+")
_WORD_IN_PROSE = re.compile(rf"[^{_BREAK}\u3040-\u9fff\uac00-\ud7af]+")
# What may follow a path and is no part of it: `:40`, `#setup`, `::test_total`.
_LOCATION = re.compile(r"(:L?\d+([-–:,]L?\d+)*\+?|#[\w-]+|::?[A-Za-z_][\w:.\[\]()-]*|(?<=/)\.\.\.|'s)$")
# An identifier, perhaps qualified or hyphenated, that is not part of a path, a glob or a placeholder.
_NAME = re.compile(
    r"(?<![\w./\\#<{-])(?<![^*]\*)(?:--|@[\w-]+/|(?<!:):(?=\w+:))?[A-Za-z_]\w*+(?:(?:::|->|[-.:#\\])\w++)*+"
    r"(?![/\\>}-]|\*(?!\*))",
    re.ASCII,
)
# Text whose digits are no value: comments, links, dates, addresses, issues, line anchors, numbering and redirections.
_NOT_A_VALUE = re.compile(
    r"<!--.{0,2000}?-->|~~[^~]{1,2000}~~|\]\([^()\s]{1,500}\)|://(?!localhost|127\.0\.0\.1|0\.0\.0\.0)\S+"
    r"|\d{4}-\d\d(?:-\d\d)?|\d+(?:\.\d+){3}|#L?\d+|\.[a-z]{1,5}:\d+(?:[-–,]\d+)*|^\W*\d+[.)] "
    r"|^#+ [^\W\d]+ \d+:|(?<!\S)\d>(?:&\d)?",
    re.DOTALL,
)
_OTHER_EXTENSIONS = frozenset(
    """avsc bat csv db example gif htm ico ipynb jpeg jpg jsonl lock md mdc mdx mod pdf png rst sample sass snap sqlite
    sum svg template tex tsv txt wasm webp xcodeproj xcworkspace xlsx""".split()
)
_NO_EXTENSION = re.compile(
    r"[A-Z][a-z]+file(\.\w+)?|justfile|LICENSE|CODEOWNERS|\.[a-z][\w.-]*(rc|ignore|config|version)"
)


class TextKind(Enum):
    """The sort of text that a mention stands in."""

    PROSE = auto()
    CODE = auto()  # a code span, or the part of a listed line before its remark
    SOURCE = auto()  # a block of source code


class Mention(NamedTuple):
    """A piece of a memory's text, and where it starts."""

    start: int
    text: str
    text_kind: TextKind

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Link(NamedTuple):
    """A Markdown link."""

    label: Mention
    target: Mention


@dataclass(frozen=True)
class Mentions:
    """All that one memory mentions. Each sort is found when it is first asked for."""

    memory: Memory

    @cached_property
    def code(self) -> list[Mention]:
        """Each code span, without its backticks. A block of source, or a listed command, is one span."""
        text, form = self.memory.text, self.memory.form
        if form is Form.CODE:
            return [Mention(0, text, TextKind.SOURCE)]
        if form is Form.SCOPE:
            return []
        if form in (Form.LINE, Form.ENTRY) and "`" not in text:
            remark = _REMARK.search(text)
            code = text[: remark.start() if remark else None].rstrip()
            return [Mention(0, code, TextKind.CODE)] if code else []
        hidden = _positions_matching(_UNREAD, text)
        for link in self.links:
            if _names_target(link):
                hidden.update(range(link.label.start, link.label.end))
        spans = []
        for match in _CODE_SPAN.finditer(text):
            code = match[2].strip()
            if code and match.start() not in hidden:
                spans.append(Mention(match.start(2) + match[2].index(code), code, TextKind.CODE))
        return spans

    @cached_property
    def links(self) -> list[Link]:
        """Each Markdown link that is not in code or in a comment."""
        text = self.memory.text
        if "]" not in text or self.memory.form in (Form.CODE, Form.LINE, Form.ENTRY):
            return []
        hidden = _positions_matching(_CODE_SPAN, text) | _positions_matching(_UNREAD, text)
        links = []
        for match in _LINK.finditer(text):
            if match.start() not in hidden:
                label = Mention(max(match.start("label"), 0), match["label"] or "", TextKind.PROSE)
                target = match.lastgroup or 0  # whichever of the three ways to write one matched
                links.append(Link(label, Mention(match.start(target), match[target], TextKind.CODE)))
        return links

    @cached_property
    def prose(self) -> str:
        """The text, at its full length, with all that is not the author's own sentence blotted out."""
        if self.memory.form is Form.SCOPE:
            return CITED * len(self.memory.text)
        text = _UNREAD.sub(_blot, self.memory.text).replace("\N{NO-BREAK SPACE}", " ")
        if self.memory.form in (Form.CODE, Form.LINE, Form.ENTRY) and self.code and self.code[0].start == 0:
            return CITED * self.code[0].end + text[self.code[0].end :]
        for link in self.links:
            start = link.label.start if _names_target(link) else link.target.start
            text = text[:start] + CITED * (link.target.end - start) + text[link.target.end :]
        return _CODE_SPAN.sub(_blot, text)

    @cached_property
    def spans(self) -> list[Mention]:
        """The code, then the prose around it."""
        return self.code + [
            Mention(match.start(), match[0], TextKind.PROSE) for match in _OWN_WORDS.finditer(self.prose)
        ]

    @cached_property
    def words(self) -> list[tuple[Mention, Mention]]:
        """Each word that could be a path or a glob, without the punctuation around it, and the span that it is in."""
        found = []
        for span in self.spans:
            pattern = _WORD_IN_PROSE if span.text_kind is TextKind.PROSE else _WORD_IN_CODE
            for match in pattern.finditer(span.text):
                if "/" in match[0] or "." in match[0][:-1] or match[0].endswith(("file", "LICENSE", "CODEOWNERS")):
                    found.append((trim_path(Mention(span.start + match.start(), match[0], span.text_kind)), span))
        return found

    @cached_property
    def names(self) -> list[Mention]:
        """Each word that could name something in code: `load_cart`, `Cart.total`, `--dry-run`, `@shop/web`."""
        found = []
        for span in self.spans:
            for match in _NAME.finditer(span.text):
                is_plain_word = span.text_kind is TextKind.PROSE and match[0].isalpha() and match[0][1:].islower()
                if len(match[0]) > _LONGEST_NAME:
                    continue
                if not is_plain_word or span.text.startswith("()", match.end()):
                    found.append(Mention(span.start + match.start(), match[0], span.text_kind))
        return found

    @cached_property
    def numbers(self) -> list[Mention]:
        """Each number or version, but not those of dates, addresses, issues and line anchors."""
        text = self.memory.text
        if not NUMBER.search(text):
            return []
        shown = _NOT_A_VALUE.sub(lambda match: " " * len(match[0]), text)
        return [Mention(match.start(), match[0], self.text_kind_at(match.start())) for match in NUMBER.finditer(shown)]

    def text_kind_at(self, position: int) -> TextKind:
        """Return the sort of text at a position."""
        index = bisect_right(self.code, position, key=lambda span: span.start) - 1
        if index >= 0 and position < self.code[index].end:
            return self.code[index].text_kind
        return TextKind.PROSE


@lru_cache(maxsize=4096)
def mentions_in(memory: Memory) -> Mentions:
    """Return a memory's mentions, which are found once and shared by all the checkers."""
    return Mentions(memory)


def has_file_name(path: str) -> bool:
    """Return whether a path ends in something that is plainly a file: `db.py`, `Makefile`, `.npmrc`."""
    name = path.rpartition("/")[2]
    stem, _, suffix = name.lower().rpartition(".")
    is_known = is_known_extension(suffix) or suffix in _OTHER_EXTENSIONS
    return bool(stem and is_known) or bool(_NO_EXTENSION.fullmatch(name))


def trim_path(word: Mention) -> Mention:
    """Return the word without the punctuation, emphasis and line numbers around a path."""
    text = word.text[:500]
    start = word.start
    emphasis = re.match(r"(\*+)([\w.][^*]*)(\1\W*)?$", text)
    if emphasis and not text.startswith("*."):
        text, start = emphasis[2], start + emphasis.start(2)
    while text[:1] in ("(", "[", "@") and not re.match(r"[(\[][\w.-]+[)\]](/|\.\w)", text):
        text, start = text[1:], start + 1
    while (shorter := _without_ending(text)) != text:
        text = shorter
    return Mention(start, text, word.text_kind)


def blot_code(text: str) -> str:
    """Return the text with `CITED` in place of each character of its code spans."""
    return _CODE_SPAN.sub(_blot, text)


def _without_ending(text: str) -> str:
    if text.endswith("*") and not text.endswith(("/*", "/**", ".*", "_*", "-*")):
        return text.rstrip("*")
    if location := _LOCATION.search(text):
        return text[: location.start()]
    for opening, closing in ("()", "[]"):
        if text.endswith(closing) and text.count(closing) > text.count(opening):
            return text[:-1]
    return text[:-1] if text.endswith((".", ":", "!", "?")) else text


def _positions_matching(pattern: re.Pattern[str], text: str) -> set[int]:
    positions: set[int] = set()
    for match in pattern.finditer(text):
        positions.update(range(match.start(), match.end()))
    return positions


def _blot(match: re.Match[str]) -> str:
    return CITED * len(match[0])


def _names_target(link: Link) -> bool:
    """Whether the label only repeats the target or its end, as in [db.py](src/db.py)."""
    label = link.label.text.strip("`*").removeprefix("./").rstrip("/")
    return bool(label) and link.target.text.partition("#")[0].rstrip("/").endswith(label)
