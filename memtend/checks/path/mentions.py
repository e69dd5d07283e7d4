"""Finds paths as people write them."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote

from memtend.checks.base import Claim
from memtend.memory import Form
from memtend.reading import Link, Reading, Setting, Span, Stance, stance_at


class Manner(Enum):
    """How a path is written, which decides how literally it is taken."""

    PROSE = auto()
    CODE = auto()
    ARGUMENT = auto()  # of a command, so it must be right from where the command runs
    LINK = auto()
    ENTRY = auto()  # of a diagram
    SPACED = auto()  # a code span with spaces in it: one path, or else a command


@dataclass(frozen=True)
class PathClaim(Claim):
    path: str  # `text`, with forward slashes and no escapes
    manner: Manner
    example: bool = False
    label: Span | None = None  # a link's label that repeats the path

    @property
    def is_bare(self) -> bool:
        return "/" not in self.path.strip("/")

    @property
    def is_unmistakable(self) -> bool:
        """Whether it could be nothing but a path, unlike `and/or`, `text/csv` or a branch's name."""
        return self.manner is Manner.LINK or self.path.endswith("/") or has_file_name(self.path)


_EXTENSIONS = frozenset(
    """astro avsc bash bat bazel bzl c cc cfg cjs clj cmake conf cpp cs csproj css csv cts dart db dockerfile ejs
    env erb ex example exs fish gemspec gif go gql gradle graphql h haml hbs hcl hpp hs htm html ico ini ipynb
    j2 java jinja jpeg jpg js json json5 jsonc jsonl jsx just kt kts less lock lua m md mdc mdx mjs mk ml mm mod
    mts nix pdf php pl plist png prisma properties proto ps1 py pyi r rake rb rs rst sample sass sbt scala scss
    service sh sln snap sol sql sqlite sum svelte svg swift templ template tex tf tfvars tmpl toml tpl ts tsv
    tsx txt vim vue wasm webp xlsx xml yaml yml zig zsh""".split()
)
_NO_EXTENSION = re.compile(
    r"[A-Z][a-z]+file(\.\w+)?|justfile|LICENSE|CODEOWNERS|\.[a-z][\w.-]*(rc|ignore|config|version)"
)
_PRODUCT = re.compile(r"[A-Z][A-Za-z0-9]*\.(js|ts|sh)|(node|next|nuxt|vue|react|three|d3|chart|express)\.js")
_PLACEHOLDER = re.compile(
    r"path/to|(^|[/_.-])(foo|bar|baz|xxx+|yyy+|nnn+|yyyy\w*|your\w*|my[-_]\w+|some[-_]?\w+)([/_.-]|$)|[a-z]Here\b|\bMy[A-Z]"
)
_LETTER = r"[^\s\"'`,;|=“”‘’]"
# A word with a slash or a dot inside it, or one of the few names that have neither.
_WORD = re.compile(rf"(?<!{_LETTER})(?={_LETTER}{{0,500}}?(?:/|\.\w|file|LICENSE|CODEOWNERS)){_LETTER}+")
_SHAPE = re.compile(r"(~|\.{1,2})?/?[\w.@+\[\]()$-]+(/[\w.@+\[\]()$-]+)*/?")
_LOCATION = re.compile(r"(:L?\d+([-:,]L?\d+)*\+?|#[\w-]+|::?[A-Za-z_][\w:.\[\]()-]*|(?<=/)\.\.\.|'s)$")
_SPACED = re.compile(r"[\w.][\w./-]*( [\w(][\w./()-]*){1,5}")
# In a code example, a path in a comment is a citation. One in a string is sample data.
_CITING_LINE = re.compile(r"[ \t]*(#|//|/?\*)")
# A command that looks to see whether a file is there does not say that it is.
_PROBE = re.compile(r"\b(ls|cat|head|stat) .*(2> ?/dev/null|\|\| *(true|echo))|(\btest|\[) -[defs] ")
_OUTPUT = re.compile(r"(>|\s(-o|--out\w*(-\w+)?)|\b(touch|mkdir( -p)?|tee|rm( -\w+)?|(cp|mv)( -\w+)? \S+))[\s=]*$")


def has_file_name(path: str) -> bool:
    name = path.rpartition("/")[2]
    stem, _, extension = name.rpartition(".")
    return bool(stem and extension.lower() in _EXTENSIONS) or bool(_NO_EXTENSION.fullmatch(name))


def path_claims(reading: Reading) -> Iterator[PathClaim]:
    for link in reading.links:
        yield from _from_link(reading, link)
    for span in reading.spans:
        if span.setting is Setting.CODE and _PROBE.search(span.text):
            continue
        if span.setting is Setting.CODE and _SPACED.fullmatch(normalize("NFC", span.text)) and has_file_name(span.text):
            yield from _claim(reading, span, span.text, Manner.SPACED)
        for match in _WORD.finditer(span.text):
            if span.setting is Setting.SOURCE and not _CITING_LINE.match(
                span.text, span.text.rfind("\n", 0, match.start()) + 1
            ):
                continue
            word = _trimmed(Span(span.start + match.start(), match[0], span.setting))
            manner = _manner(reading, span, word)
            path = word.text.replace("\\", "/") if has_file_name(word.text) else word.text
            before = span.text[max(0, match.start() - 200) : match.start()]
            if _is_path(normalize("NFC", path), manner) and not _OUTPUT.search(before):
                yield from _claim(reading, word, path, manner)


def _from_link(reading: Reading, link: Link) -> Iterator[PathClaim]:
    skip = len("mdc:") if link.target.text.startswith("mdc:") else 0
    text = re.split(r"[#?]|:\d+", link.target.text[skip:])[0]
    if text and not re.search(r"[:{}<>*$]|^//", text) and ("/" in text or "." in text):
        label = _trimmed(link.label._replace(text=link.label.text.replace("`", "*")))
        repeats = label.text and text.rstrip("/").endswith(label.text.rstrip("/").removeprefix("./"))
        target = Span(link.target.start + skip, text, Setting.CODE)
        yield from _claim(reading, target, unquote(text), Manner.LINK, label if repeats else None)


def _claim(reading: Reading, span: Span, path: str, manner: Manner, label: Span | None = None) -> Iterator[PathClaim]:
    prefixed = ((known, prefix) for known in reading.memory.known for prefix in known.prefixes)
    owner, prefix = next(((known.root, prefix) for known, prefix in prefixed if path.startswith(prefix)), (None, ""))
    if owner:
        if owner != reading.memory.repository or path == prefix:
            return
        path = f"/{path.removeprefix(prefix)}"
    elif path.startswith(("/", "~")) and (inside := _inside_repository(path, reading.memory.repository)):
        path = inside
    elif path.startswith("~") or _PLACEHOLDER.search(path):
        return
    stance = stance_at(reading, span.start, span.end)
    if stance is not Stance.ABSENT:
        yield PathClaim("path", reading.memory, span.start, span.text, path, manner, stance is Stance.EXAMPLE, label)


def _inside_repository(path: str, repository: str | None) -> str | None:
    absolute = Path(os.path.expanduser(path))
    if repository is None or not absolute.is_relative_to(repository):
        return None
    return f"/{absolute.relative_to(repository).as_posix()}" + "/" * path.endswith("/")


def _trimmed(word: Span) -> Span:
    """The word without the punctuation, emphasis and line numbers around a path."""
    text = word.text[:500]
    start = word.start
    if emphasis := re.match(r"(\*+)([\w.][^*]*)(\1\W*)?$", text) if not text.startswith("*.") else None:
        text, start = emphasis[2], start + emphasis.start(2)
    while text[:1] in ("(", "[", "@") and not re.match(r"[(\[][\w.-]+[)\]](/|\.\w)", text):
        text, start = text[1:], start + 1
    while (shorter := _without_ending(text)) != text:
        text = shorter
    return Span(start, text, word.setting)


def _without_ending(text: str) -> str:
    if text.endswith("*") and not text.endswith(("/*", "/**", ".*", "_*", "-*")):
        return text.rstrip("*")
    if location := _LOCATION.search(text):
        return text[: location.start()]
    unopened = text.endswith((")", "]")) and text.count(text[-1]) > text.count("(" if text[-1] == ")" else "[")
    return text[:-1] if unopened or text.endswith((".", ":", "!", "?")) else text


def _manner(reading: Reading, span: Span, word: Span) -> Manner:
    if span.setting is not Setting.CODE:
        return Manner.PROSE
    if reading.memory.form is Form.ENTRY and word.start == 0:
        return Manner.ENTRY
    return Manner.ARGUMENT if word.start > span.start + 1 or word.text.startswith("./") else Manner.CODE


def _is_path(text: str, manner: Manner) -> bool:
    if "/" not in text and "." not in text and not text.endswith(("file", "LICENSE", "CODEOWNERS")):
        return False
    if not _SHAPE.fullmatch(text) or not re.search(r"[^\W\d]", text) or text.startswith(("-", "$")) or "..." in text:
        return False
    if "/" not in text:
        if manner is Manner.PROSE and (_PRODUCT.fullmatch(text) or "." not in text):
            return False
        return has_file_name(text)
    return not re.match(r"[\w-]+(\.[\w-]+)*\.(com|org|net|io|dev|ai|land|in)/", text)
