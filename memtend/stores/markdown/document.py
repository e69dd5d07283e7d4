"""Splits a Markdown file into memories: the units that a person would keep or drop.

A `Document` is one file. It is split into a `Block` for each paragraph, list item, table row, diagram entry and so on,
and each block gives one `Memory`. The block knows the lines, which a write needs; the memory is what is checked.
"""

import itertools
import re
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token

from memtend.dates import timestamp
from memtend.errors import MemtendError
from memtend.files import FileError, TextFile, split_lines
from memtend.models import Form, Memory, Verification, digest
from memtend.stores.base import MARKDOWN
from memtend.text import DAY

INDEX_NAME = "MEMORY.md"  # lists the notes in its folder

# How much Markdown one file may hold.
_MAX_LINES = 100_000
_MAX_DEPTH = 100  # a quote or a diagram's folder takes one level, and a list two
_MAX_TOKENS = 600_000  # a list item takes five, and a paragraph or a table's cell three

# Frontmatter.
_FIELD = re.compile(r"[ \t]*([\w-]+)[ \t]*:[ \t]*")
_FIELD_FORMS = {"description": Form.DESCRIPTION, "globs": Form.SCOPE, "paths": Form.SCOPE, "applyto": Form.SCOPE}

# Comments that switch checking off for a memory, a section or a file.
_IGNORE = r"\s*memtend:\s*ignore"
_IGNORE_COMMENT = re.compile(rf"<!--{_IGNORE}(?:-(file|section))?(?=[\s:,]|-->)", re.IGNORECASE)
_IGNORE_IN_CODE = re.compile(rf"(?<!\S)(?:#|//|<!--){_IGNORE}(?=[\s:,]|-->|$)", re.IGNORECASE)
_CODE_SPAN = re.compile(r"(?<!`)(`{1,4})(?!`).{1,2000}?(?<!`)\1(?!`)", re.DOTALL)
_IN_CODE = (Form.LINE, Form.ENTRY, Form.CODE, Form.DESCRIPTION, Form.SCOPE)
_LEAVES = ("paragraph_open", "heading_open", "table_open", "fence", "code_block")

# Code blocks that are diagrams or command lists.
_PLAIN_LANGUAGES = frozenset(
    {"", "bash", "bat", "cmd", "console", "fish", "plain", "plaintext", "powershell", "ps1", "pwsh"}
    | {"sh", "shell", "shell-session", "terminal", "text", "tree", "txt", "zsh"}
)

_BRANCH = re.compile(r"[\s│┃|>]*(?:[├└┣┗╰][─━]+|[|`+\\]-{2,3}(?= ?[\w.]))\s*")
_MARGIN = re.compile(r"[\s>]*")
_INDENT = re.compile(r"(?:[\s>]|[-*+](?=\s)|\d{1,9}[.)](?=\s))*")  # indented code may share a list marker's line
_FOLDER_LINE = re.compile(r"[\s>]*[\w./@\[\]()-]*/(\s|$)")
_CHANGE_OF_FOLDER = re.compile(r"(?:\$ )?cd +([^\s;&|]+)")

_LONE_TAG = re.compile(r"</?[A-Za-z][\w-]*(\s[^<>]*)?/?>\s*$")
# A heading is a memory only if it cites something; the rest are titles.
_CITING = re.compile(r"`|\w/|\w\.[a-z]|\d\.\d+\.\d|[(（]\d")
_LONGEST_TITLE = 2000  # it goes into the id of every memory below it


class TooLargeError(MemtendError):
    """The Markdown is beyond a limit. The message says which, but does not name the file."""


@dataclass
class Block:
    """A memory's place in its file.

    Its text runs from `column` of line `first` to the line before `end`, counted from 0.
    """

    form: Form
    first: int
    end: int
    column: int
    text: str
    headings: tuple[str, ...] = ()
    lead: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    children_end: int = 0  # past the last line that hangs from it
    wrapper: tuple[int, int] | None = None  # the fence or table that would be empty without it
    container: tuple[int, int] | None = None  # the fence or table that it is in
    section: tuple[int, int] | None = None  # the lines of the heading that it is under, and of all else under that
    ignored: bool = False

    @classmethod
    def at(cls, form: Form, lines: list[str], first: int, end: int, column: int) -> "Block":
        """Return the block whose text is at that place in the lines."""
        return cls(form, first, end, column, "\n".join(lines[first:end])[column:].rstrip())


@dataclass(frozen=True)
class _Frontmatter:
    end: int = 0  # the first line of the body
    blocks: tuple[Block, ...] = ()  # the fields that are memories
    modified: float | None = None
    verification: Verification | None = None


@dataclass(frozen=True)
class Document:
    """One Markdown file and the memories in it."""

    path: Path
    file: TextFile
    repository: str | None
    modified: float | None = None

    @classmethod
    def read(cls, path: Path, repository: str | None) -> "Document":
        """Read and split a file, or raise `FileError`."""
        document = cls(path, TextFile.read(path), repository, path.stat().st_mtime)
        try:
            _ = document.blocks
        except TooLargeError as error:
            raise FileError(f"cannot read {path}: {error}") from error
        return document

    def with_text(self, text: str) -> "Document":
        """Return the document as it would be with another text. Nothing is written."""
        return replace(self, file=replace(self.file, text=text))

    @cached_property
    def raw_lines(self) -> list[str]:
        """The lines with their ends."""
        return split_lines(self.file.text)

    @cached_property
    def lines(self) -> list[str]:
        """The lines without their ends."""
        return [line.rstrip("\r\n") for line in self.raw_lines]

    @cached_property
    def blocks(self) -> list[Block]:
        return _blocks(tuple(self.lines))

    @cached_property
    def memories(self) -> list[Memory]:
        """One memory for each block, in the same order."""
        keys = [(block.headings, block.folders, block.text) for block in self.blocks]
        totals = Counter(keys)
        seen: Counter[object] = Counter()
        memories = []
        for block, key in zip(self.blocks, keys, strict=True):
            seen[key] += 1
            # Ids are stored, so these values and their order must never change. With the total among them, an id
            # never passes to a twin when another twin comes or goes.
            identity = digest(self.repository, str(self.path), *key, seen[key], totals[key])
            memories.append(self._memory(identity, block))
        return memories

    def block_of(self, memory: Memory) -> Block | None:
        """Return a memory's block, or None if the file no longer holds that memory."""
        return self._blocks_by_id.get(memory.id)

    @cached_property
    def blocks_by_line(self) -> dict[int, Block]:
        return {block.first: block for block in self.blocks}

    @cached_property
    def _blocks_by_id(self) -> dict[str, Block]:
        return {memory.id: block for memory, block in zip(self.memories, self.blocks, strict=True)}

    def _memory(self, identity: str, block: Block) -> Memory:
        return Memory(
            id=identity,
            store=MARKDOWN,
            source=str(self.path),
            line=block.first + 1,
            text=block.text,
            form=block.form,
            repository=self.repository,
            headings=block.headings,
            lead=block.lead,
            folders=block.folders,
            written_at=self._frontmatter.modified or self.modified,
            column=block.column,
            ignored=block.ignored,
            verification=self._frontmatter.verification,
        )

    @cached_property
    def _frontmatter(self) -> _Frontmatter:
        return _read_frontmatter(self.lines)


@lru_cache(maxsize=2)  # a write looks several times at the text before it and after it, where the next one starts
def _blocks(lines: tuple[str, ...]) -> list[Block]:
    return _split(list(lines))


def _split(lines: list[str]) -> list[Block]:
    """Split lines, which have no line ends, into blocks."""
    if len(lines) > _MAX_LINES:
        raise TooLargeError(f"it has more than {_MAX_LINES:,} lines; split it")
    frontmatter = _read_frontmatter(lines)
    # Blank lines stand in for the frontmatter, so that the parser's line numbers are the file's.
    body = "\n" * frontmatter.end + "\n".join(lines[frontmatter.end :]) + "\n"
    tokens = _BoundedTokens()
    _parser().block.parse(body, _parser(), {"last_comment_end": body.rfind("-->")}, tokens)
    blocks = list(frontmatter.blocks)
    blocks += _BlockReader(lines).blocks(tokens)
    _mark_sections(blocks, tokens, len(lines))
    if any("memtend:" in line.lower() for line in lines):
        _mark_ignored(blocks, tokens, lines)
    return blocks


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * _MAX_DEPTH}).enable("table").disable(["inline", "reference"])
    parser.block.ruler.at("html_block", _html_rule, {"alt": ["paragraph", "blockquote"]})
    return parser


def _html_rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """HTML that hides only itself. Prompts wrap ordinary Markdown in tags such as <rules>."""
    line = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]]
    is_closed = state.bMarks[start] < state.env["last_comment_end"]  # else it would hide the rest of the file
    if line.startswith("<!--") and is_closed and not line.partition("-->")[2].strip():
        return html_block(state, start, end, silent)
    if state.is_code_block(start) or not _LONE_TAG.match(line):
        return False
    if not silent:
        state.line = start + 1
    return True


class _BoundedTokens(list[Token]):
    """Stops the parser as it goes. At its own limit on nesting, it drops the rest in silence."""

    def append(self, token: Token) -> None:
        if token.level >= _MAX_DEPTH and token.type in ("list_item_open", "blockquote_open"):
            raise TooLargeError(f"it nests lists more than {_MAX_DEPTH // 2} deep, or quotes more than {_MAX_DEPTH}")
        if len(self) >= _MAX_TOKENS:
            raise TooLargeError(f"it has over {_MAX_TOKENS // 6:,} paragraphs, list items and table cells; split it")
        super().append(token)


@dataclass
class _BlockReader:
    """Turns the parser's tokens into blocks, keeping track of what stands above each."""

    lines: list[str]
    headings: list[tuple[str, str]] = field(default_factory=list)
    # The latest paragraph of the document and of each open list item.
    leads: list[str] = field(default_factory=lambda: [""])

    def blocks(self, tokens: list[Token]) -> Iterator[Block]:
        for index, token in enumerate(tokens):
            if token.type == "list_item_open":
                self.leads.append("")
            elif token.type == "list_item_close":
                self.leads.pop()
            elif token.type in ("bullet_list_close", "ordered_list_close") and len(self.leads) == 1:
                self.leads[0] = ""
            elif token.type == "heading_open":
                yield from self._heading(token, tokens[index + 1].content)
            elif token.type == "paragraph_open":
                yield self._paragraph(token, tokens[index + 1].content, before=tokens[index - 1])
            elif token.type == "table_open":
                yield from self._in_context(self._rows(*_span(token)), wrapper=_span(token))
            elif token.type in ("fence", "code_block"):
                yield from self._in_context(self._code(token), wrapper=_span(token))

    def _heading(self, token: Token, title: str) -> Iterator[Block]:
        self.headings = [heading for heading in self.headings if heading[0] < token.tag]
        self.leads[-1] = ""
        if _CITING.search(title):
            first, end = _span(token)
            last = end - 1 if token.markup in "=-" else end
            block = Block.at(Form.HEADING, self.lines, first, last, self._column(first, title))
            yield from self._in_context([block], wrapper=(first, end))
        self.headings.append((token.tag, title[:_LONGEST_TITLE]))

    def _paragraph(self, token: Token, content: str, before: Token) -> Block:
        first, end = _span(token)
        block = Block.at(Form.PARAGRAPH, self.lines, first, end, self._column(first, content))
        if before.type == "list_item_open" and _span(before)[0] == first:
            block.form, block.children_end = Form.ITEM, _span(before)[1]
        self.leads[-1] = ""
        self._in_context([block])
        self.leads[-1] = block.text
        return block

    def _rows(self, first: int, end: int) -> list[Block]:
        rows = []
        for number in range(first + 2, end):
            column = len(self.lines[number]) - len(self.lines[number].lstrip(" \t>"))
            rows.append(Block.at(Form.ROW, self.lines, number, number + 1, column))
            rows[-1].lead = (self.lines[first].strip(),)
        return rows

    def _code(self, token: Token) -> list[Block]:
        first, _ = _span(token)
        if token.type == "fence":
            first += 1
        content = token.content.split("\n")[:-1]
        filled = [first + offset for offset, line in enumerate(content) if line.strip()]
        if not filled:
            return []
        start, end = filled[0], filled[-1] + 1
        margin = max(0, len(self.lines[start]) - len(content[start - first]))
        language = re.split(r"[\s,:{]", token.info.strip().lower())[0]
        if language in _PLAIN_LANGUAGES:
            return _split_listing(self.lines, start, end, margin)
        block = Block.at(Form.CODE, self.lines, start, end, margin)
        block.lead = (f"```{language}",)
        return [block]

    def _in_context(self, blocks: list[Block], wrapper: tuple[int, int] | None = None) -> list[Block]:
        """Give the blocks the headings and the lead that they stand under."""
        headings = tuple(title for _, title in self.headings)
        lead = tuple(filter(None, self.leads))
        for block in blocks:
            block.headings, block.lead, block.container = headings, lead + block.lead, wrapper
        if len(blocks) == 1:
            blocks[0].wrapper = wrapper
        return blocks

    def _column(self, number: int, content: str) -> int:
        line = self.lines[number]
        column = line.rfind(content.partition("\n")[0].strip())
        return column if column >= 0 else len(line) - len(line.lstrip())


def _mark_sections(blocks: list[Block], tokens: list[Token], length: int) -> None:
    """Give each block the lines of the heading that it is under."""
    headings = [token for token in tokens if token.type == "heading_open" and token.level == 0]
    starts = [_span(heading)[0] for heading in headings]
    ends = [length] * len(headings)
    unclosed: list[int] = []
    for number, heading in enumerate(headings):
        while unclosed and headings[unclosed[-1]].tag >= heading.tag:
            ends[unclosed.pop()] = starts[number]
        unclosed.append(number)
    for block in blocks:
        if above := bisect_right(starts, block.first):
            block.section = starts[above - 1], ends[above - 1]


def _span(token: Token) -> tuple[int, int]:
    assert token.map is not None  # every opening block token has one
    return token.map[0], token.map[1]


def _lines(token: Token) -> range:
    return range(*token.map) if token.map else range(0)


def _read_frontmatter(lines: list[str]) -> _Frontmatter:
    """Read frontmatter line by line, because agents and editors often write YAML that is not valid."""
    start = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if not lines or lines[start].strip() != "---":
        return _Frontmatter()
    close = next((n for n in range(start + 1, len(lines)) if lines[n].rstrip() in ("---", "...")), start)
    fields: dict[str, tuple[int, int]] = {}  # the line and column at which each value starts
    for number in range(start + 1, close):
        if match := _FIELD.match(lines[number]):
            fields.setdefault(match[1].lower(), (number, match.end()))
    if not fields:
        return _Frontmatter()  # two rules with prose between them
    blocks = []
    for name, (number, column) in fields.items():
        if name in _FIELD_FORMS and (block := _field_block(_FIELD_FORMS[name], lines, number, column, close)):
            blocks.append(block)
    modified = _time_at(lines, *fields["modified"]) if "modified" in fields else None
    verification = _verification(lines, *fields["last_verified"]) if "last_verified" in fields else None
    return _Frontmatter(close + 1, tuple(blocks), modified, verification)


def _time_at(lines: list[str], number: int, column: int) -> float | None:
    return timestamp(lines[number][column:].strip(" \t\"'"))


def _verification(lines: list[str], number: int, column: int) -> Verification | None:
    """A date that is malformed, ambiguous or in the future is no evidence."""
    moment = _time_at(lines, number, column)
    latest = time.time() + DAY / 2  # it may be tomorrow already where the author lives
    return Verification(moment, number + 1) if moment and 0 < moment < latest else None


def _field_block(form: Form, lines: list[str], first: int, column: int, close: int) -> Block | None:
    indent = _indent(lines[first])
    end = first + 1
    # A list's items need not be indented under their key.
    while end < close and (_indent(lines[end]) > indent or not lines[end].strip() or lines[end].startswith("- ")):
        end += 1
    block = Block.at(form, lines, first, end, column)
    block.end = first + block.text.count("\n") + 1
    block.wrapper = (first, block.end)
    return block if block.text.strip("\"'>|-[] \n") else None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _split_listing(lines: list[str], first: int, end: int, margin: int) -> list[Block]:
    """Split a code block that is a diagram or a command list into its entries.

    `margin` is the column at which the block's own text starts, inside any list or quote.
    """
    body = [_inside(lines[number], margin) for number in range(first, end)]
    if any(_BRANCH.match(line) for line in body) or _is_indented_tree(body):
        return list(_diagram_entries(lines, first, end, margin))
    return list(_commands(lines, first, end, margin))


def _inside(line: str, margin: int) -> str:
    """The line past the margin, of which it may have less than the block's first line."""
    indent = _INDENT.match(line, 0, margin)
    return line[indent.end() if indent else 0 :]


def _is_indented_tree(body: list[str]) -> bool:
    return any(
        _FOLDER_LINE.match(line) and following.strip() and _depth(following) > _depth(line)
        for line, following in itertools.pairwise(body)
    )


def _depth(line: str) -> int:
    match = _BRANCH.match(line) or _MARGIN.match(line)
    return match.end() if match else 0


def _diagram_entries(lines: list[str], first: int, end: int, margin: int) -> Iterator[Block]:
    parents: list[Block] = []
    for number in range(first, end):
        rest = _inside(lines[number], margin)
        column = len(lines[number]) - len(rest) + _depth(rest)
        entry = Block.at(Form.ENTRY, lines, number, number + 1, column)
        if not re.search(r"\w", entry.text):
            continue
        if entry.text[0] in "#│┃|":  # a comment that runs on, or the side of a box
            entry.form = Form.LINE
            yield entry
            continue
        while parents and parents[-1].column >= column:
            parents.pop()
        if len(parents) > _MAX_DEPTH:
            raise TooLargeError(f"the diagram at line {number + 1} is more than {_MAX_DEPTH} folders deep")
        if parents:
            folder = parents[-1].text.split(maxsplit=1)[0]
            entry.folders = (*parents[-1].folders, folder)
        for parent in parents:
            parent.children_end = entry.end
        parents.append(entry)
        yield entry


def _commands(lines: list[str], first: int, end: int, margin: int) -> Iterator[Block]:
    comment: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    number = first
    while number < end:
        start = number
        while lines[number].rstrip().endswith("\\") and number + 1 < end:
            number += 1
        number += 1
        rest = _inside(lines[start], margin)
        command = Block.at(Form.LINE, lines, start, number, len(lines[start]) - len(rest.lstrip()))
        if not command.text:
            comment = ()
            continue
        if command.text.startswith("#"):
            comment = (command.text,)
        else:
            command.lead, command.folders = comment, folders
        if change := _CHANGE_OF_FOLDER.match(command.text):
            folders = (*folders, change[1])[-_MAX_DEPTH:]
        yield command


def _mark_ignored(blocks: list[Block], tokens: list[Token], lines: list[str]) -> None:
    """Mark the blocks that a `memtend: ignore` comment covers."""
    ignored: set[int] = set()
    for span in set(_commented_spans(tokens, lines)):
        ignored.update(span)
    for block in blocks:
        if block.form in _IN_CODE and (comment := _IGNORE_IN_CODE.search(block.text)):
            is_alone = comment.start() == 0 and block.form is not Form.CODE
            ignored.update(range(block.first, block.end))
            if is_alone:  # it speaks of the next line
                ignored.add(block.end)
        block.ignored = block.first in ignored


def _commented_spans(tokens: list[Token], lines: list[str]) -> Iterator[range]:
    """The lines that each HTML comment covers. One that is shown as code is only an example."""
    sections = _sections(tokens, len(lines))
    for index, (token, target) in enumerate(zip(tokens, _comment_targets(tokens), strict=True)):
        if token.type not in ("html_block", "paragraph_open", "heading_open", "tr_open"):
            continue
        text = "\n".join(lines[number] for number in _lines(token) if number < len(lines))
        if "<!--" not in text:
            continue
        for scope in _IGNORE_COMMENT.findall(_CODE_SPAN.sub(" ", text)):
            if scope.lower() == "file":
                yield range(len(lines))
            elif scope:
                yield _commented_section(tokens, index, target, sections)
            elif target:
                yield _lines(target)


def _comment_targets(tokens: list[Token]) -> list[Token | None]:
    """For each token, what a comment in it is about: itself, or if the comment stands alone, what comes next."""
    targets, following = [], None
    for token in reversed(tokens):
        following = token if token.type in _LEAVES else following
        targets.append(following if token.type == "html_block" else token)
    return targets[::-1]


def _commented_section(tokens: list[Token], index: int, target: Token | None, sections: list[range]) -> range:
    """The section, with its subsections, whose heading the comment is on or next to; else the one that it is in."""
    line = _lines(tokens[index]).start
    follows_heading = index > 0 and tokens[index - 1].type == "heading_close"
    if target and target.type == "heading_open" and not follows_heading:
        line = _lines(target).start
    return sections[bisect_right(sections, line, key=lambda section: section.start) - 1]


def _sections(tokens: list[Token], length: int) -> list[range]:
    """In order: what comes before any heading, then each heading with its subsections."""
    headings = [(0, 6)]  # each with its line and level
    headings += [(_lines(token).start, int(token.tag[1])) for token in tokens if token.type == "heading_open"]
    sections, next_of_level = [], {0: length}
    for start, level in reversed(headings):
        end = min(line for other, line in next_of_level.items() if other <= level)
        sections.append(range(start, end))
        next_of_level[level] = start
    return sections[::-1]
