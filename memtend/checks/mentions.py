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
_UNREAD = re.compile(r"<!--.{0,2000}?-->|~~[^~]{1,2000}~~|\b[a-z][a-z0-9+]{1,15}://[^\s)>\]`]+", re.DOTALL)
_OWN_WORDS = re.compile(f"[^{CITED}]+")
_REMARK = re.compile(r"(?:^|\s)(?:#+|//|<?--?|[—–←])\s|\s\((?=[A-Za-z])")

# Chinese and Japanese put no space around a path, so their punctuation ends a word, and in prose so do their letters.
_BREAK = r"\s\"'`,;|=“”‘’—→\u3000-\u303f\uff00-\uffef"
_WORD_IN_CODE = re.compile(rf"[^{_BREAK}]+")
_WORD_IN_PROSE = re.compile(rf"[^{_BREAK}\u3040-\u9fff\uac00-\ud7af]+")
_LOCATION = re.compile(r"(:L?\d+([-–:,]L?\d+)*\+?|#[\w-]+|::?[A-Za-z_][\w:.\[\]()-]*|(?<=/)\.\.\.|'s)$")
_NAME = re.compile(
    r"(?<![\w./\\#<{-])(?<![^*]\*)(?:--|@[\w-]+/|(?<!:):(?=\w+:))?[A-Za-z_]\w*+(?:(?:::|->|[-.:#\\])\w++)*+"
    r"(?![/\\>}-]|\*(?!\*))",
    re.ASCII,
)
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
    PROSE = auto()
    CODE = auto()  # a code span, or the part of a listed line before its remark
    SOURCE = auto()  # a block of source code


class CodeSpan(NamedTuple):
    start: int
    text: str
    setting: TextKind

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Link(NamedTuple):
    label: CodeSpan
    target: CodeSpan


@dataclass(frozen=True)
class Mentions:
    memory: Memory

    @cached_property
    def code(self) -> list[CodeSpan]:
        text, form = self.memory.text, self.memory.form
        if form is Form.CODE:
            return [CodeSpan(0, text, TextKind.SOURCE)]
        if form is Form.SCOPE:
            return []
        if form in (Form.LINE, Form.ENTRY) and "`" not in text:
            remark = _REMARK.search(text)
            code = text[: remark.start() if remark else None].rstrip()
            return [CodeSpan(0, code, TextKind.CODE)] if code else []
        hidden = _covered(_UNREAD, text)
        hidden.update(*(range(link.label.start, link.label.end) for link in self.links if _names_target(link)))
        spans = []
        for match in _CODE_SPAN.finditer(text):
            if (code := match[2].strip()) and match.start() not in hidden:
                spans.append(CodeSpan(match.start(2) + match[2].index(code), code, TextKind.CODE))
        return spans

    @cached_property
    def links(self) -> list[Link]:
        text = self.memory.text
        if "]" not in text or self.memory.form in (Form.CODE, Form.LINE, Form.ENTRY):
            return []
        hidden = _covered(_CODE_SPAN, text) | _covered(_UNREAD, text)
        return [
            Link(
                CodeSpan(max(match.start("label"), 0), match["label"] or "", TextKind.PROSE),
                CodeSpan(match.start(match.lastgroup or 0), match[match.lastgroup or 0], TextKind.CODE),
            )
            for match in _LINK.finditer(text)
            if match.start() not in hidden
        ]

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
    def spans(self) -> list[CodeSpan]:
        """The code, then the prose around it."""
        return self.code + [
            CodeSpan(match.start(), match[0], TextKind.PROSE) for match in _OWN_WORDS.finditer(self.prose)
        ]

    @cached_property
    def words(self) -> list[tuple[CodeSpan, CodeSpan]]:
        """Each word that could be a path or a glob, without the punctuation around it, and the span that it is in."""
        found = []
        for span in self.spans:
            pattern = _WORD_IN_PROSE if span.setting is TextKind.PROSE else _WORD_IN_CODE
            for match in pattern.finditer(span.text):
                if "/" in match[0] or "." in match[0][:-1] or match[0].endswith(("file", "LICENSE", "CODEOWNERS")):
                    found.append((trimmed(CodeSpan(span.start + match.start(), match[0], span.setting)), span))
        return found

    @cached_property
    def names(self) -> list[CodeSpan]:
        """Each word that could name something in code: `load_cart`, `Cart.total`, `--dry-run`, `@shop/web`."""
        found = []
        for span in self.spans:
            for match in _NAME.finditer(span.text):
                is_plain_word = span.setting is TextKind.PROSE and match[0].isalpha() and match[0][1:].islower()
                if len(match[0]) > _LONGEST_NAME:
                    continue
                if not is_plain_word or span.text.startswith("()", match.end()):
                    found.append(CodeSpan(span.start + match.start(), match[0], span.setting))
        return found

    @cached_property
    def numbers(self) -> list[CodeSpan]:
        """Each number or version, but not those of dates, addresses, issues and line anchors."""
        text = self.memory.text
        if not NUMBER.search(text):
            return []
        shown = _NOT_A_VALUE.sub(lambda match: " " * len(match[0]), text)
        return [CodeSpan(match.start(), match[0], self.setting_at(match.start())) for match in NUMBER.finditer(shown)]

    def setting_at(self, position: int) -> TextKind:
        following = bisect_right(self.code, position, key=lambda span: span.start)
        return (
            self.code[following - 1].setting
            if following and position < self.code[following - 1].end
            else TextKind.PROSE
        )


@lru_cache(maxsize=4096)
def mentions_in(memory: Memory) -> Mentions:
    return Mentions(memory)


def has_file_name(path: str) -> bool:
    name = path.rpartition("/")[2]
    stem, _, suffix = name.lower().rpartition(".")
    is_known = is_known_extension(suffix) or suffix in _OTHER_EXTENSIONS
    return bool(stem and is_known) or bool(_NO_EXTENSION.fullmatch(name))


def trimmed(word: CodeSpan) -> CodeSpan:
    """The word without the punctuation, emphasis and line numbers around a path."""
    text = word.text[:500]
    start = word.start
    if emphasis := re.match(r"(\*+)([\w.][^*]*)(\1\W*)?$", text) if not text.startswith("*.") else None:
        text, start = emphasis[2], start + emphasis.start(2)
    while text[:1] in ("(", "[", "@") and not re.match(r"[(\[][\w.-]+[)\]](/|\.\w)", text):
        text, start = text[1:], start + 1
    while (shorter := _without_ending(text)) != text:
        text = shorter
    return CodeSpan(start, text, word.setting)


def _without_ending(text: str) -> str:
    if text.endswith("*") and not text.endswith(("/*", "/**", ".*", "_*", "-*")):
        return text.rstrip("*")
    if location := _LOCATION.search(text):
        return text[: location.start()]
    unopened = text.endswith((")", "]")) and text.count(text[-1]) > text.count("(" if text[-1] == ")" else "[")
    return text[:-1] if unopened or text.endswith((".", ":", "!", "?")) else text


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
