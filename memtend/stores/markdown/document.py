"""Splits a Markdown file into memories: the units that a person would keep or drop."""

import itertools
import re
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
from memtend.models import Form, Memory, digest
from memtend.stores.base import MARKDOWN

# WAS: A memory's place in its file.


@dataclass
class Block:
    """A memory's text runs from `column` of line `first` to the line before `end`, counted from 0."""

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
        return cls(form, first, end, column, "\n".join(lines[first:end])[column:].rstrip())


# WAS: How much Markdown one file may hold.


MAX_LINES = 100_000
MAX_DEPTH = 100  # a quote or a diagram's folder takes one level, and a list two
MAX_TOKENS = 600_000  # a list item takes five, and a paragraph or a table's cell three


class TooLargeError(MemtendError):
    """Says what is too large, but not in which file."""


class BoundedTokens(list[Token]):
    """Stops the parser as it goes. At its own limit on nesting, it drops the rest in silence."""

    def append(self, token: Token) -> None:
        if token.level >= MAX_DEPTH and token.type in ("list_item_open", "blockquote_open"):
            raise TooLargeError(f"it nests lists more than {MAX_DEPTH // 2} deep, or quotes more than {MAX_DEPTH}")
        if len(self) >= MAX_TOKENS:
            raise TooLargeError(f"it has over {MAX_TOKENS // 6:,} paragraphs, list items and table cells; split it")
        super().append(token)


# WAS: Frontmatter, read line by line, because agents and editors often write YAML that is not valid.


_FIELD = re.compile(r"[ \t]*([\w-]+)[ \t]*:[ \t]*")
_MEMORIES = {"description": Form.DESCRIPTION, "globs": Form.SCOPE, "paths": Form.SCOPE, "applyto": Form.SCOPE}


@dataclass(frozen=True)
class Frontmatter:
    end: int = 0  # the first line of the body
    blocks: tuple[Block, ...] = ()  # the fields that are memories
    modified: float | None = None


def read_frontmatter(lines: list[str]) -> Frontmatter:
    start = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if not lines or lines[start].strip() != "---":
        return Frontmatter()
    close = next((n for n in range(start + 1, len(lines)) if lines[n].rstrip() in ("---", "...")), start)
    fields = {
        match[1].lower(): (number, match.end())
        for number in range(close - 1, start, -1)
        if (match := _FIELD.match(lines[number]))
    }
    if not fields:
        return Frontmatter()  # two rules with prose between them
    found = (_field(form, lines, *fields[name], close) for name, form in _MEMORIES.items() if name in fields)
    blocks = tuple(sorted(filter(None, found), key=lambda block: block.first))
    number, column = fields.get("modified", (start, 0))
    return Frontmatter(close + 1, blocks, timestamp(lines[number][column:].strip(" \t\"'")))


def _field(form: Form, lines: list[str], first: int, column: int, close: int) -> Block | None:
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


# WAS: Comments that switch checking off for a memory, a section or a file.


_WORDS = r"\s*memtend:\s*ignore"
_COMMENT = re.compile(rf"<!--{_WORDS}(?:-(file|section))?(?=[\s:,]|-->)", re.IGNORECASE)
_CODE_COMMENT = re.compile(rf"(?<!\S)(?:#|//|<!--){_WORDS}(?=[\s:,]|-->|$)", re.IGNORECASE)
_CODE_SPAN = re.compile(r"(?<!`)(`{1,4})(?!`).{1,2000}?(?<!`)\1(?!`)", re.DOTALL)
_IN_CODE = (Form.LINE, Form.ENTRY, Form.CODE, Form.DESCRIPTION, Form.SCOPE)
_LEAVES = ("paragraph_open", "heading_open", "table_open", "fence", "code_block")


def mark_ignored(blocks: list[Block], tokens: list[Token], lines: list[str]) -> None:
    ignored = {number for span in set(_commented_spans(tokens, lines)) for number in span}
    for block in blocks:
        if block.form in _IN_CODE and (comment := _CODE_COMMENT.search(block.text)):
            is_alone = comment.start() == 0 and block.form is not Form.CODE
            ignored.update(range(block.first, block.end + is_alone))
        block.ignored = block.first in ignored


def _commented_spans(tokens: list[Token], lines: list[str]) -> Iterator[range]:
    """The lines that each HTML comment covers. One that is shown as code is only an example."""
    sections = _sections(tokens, len(lines))
    for index, (token, subject) in enumerate(zip(tokens, _subjects(tokens), strict=True)):
        if token.type not in ("html_block", "paragraph_open", "heading_open", "tr_open"):
            continue
        text = "\n".join(lines[number] for number in _lines(token) if number < len(lines))
        for scope in _COMMENT.findall(_CODE_SPAN.sub(" ", text)) if "<!--" in text else ():
            if scope.lower() == "file":
                yield range(len(lines))
            elif scope:
                yield _section(tokens, index, subject, sections)
            elif subject:
                yield _lines(subject)


def _subjects(tokens: list[Token]) -> list[Token | None]:
    """For each token, what a comment in it is about: itself, or if the comment stands alone, what comes next."""
    subjects, following = [], None
    for token in reversed(tokens):
        following = token if token.type in _LEAVES else following
        subjects.append(following if token.type == "html_block" else token)
    return subjects[::-1]


def _section(tokens: list[Token], index: int, subject: Token | None, sections: list[range]) -> range:
    """The section, with its subsections, whose heading the comment is on or next to; else the one that it is in."""
    line = _lines(tokens[index]).start
    follows_heading = index > 0 and tokens[index - 1].type == "heading_close"
    if subject and subject.type == "heading_open" and not follows_heading:
        line = _lines(subject).start
    return sections[bisect_right(sections, line, key=lambda section: section.start) - 1]


def _sections(tokens: list[Token], length: int) -> list[range]:
    """In order: what comes before any heading, then each heading with its subsections."""
    headings = [(0, 6), *((_lines(token).start, int(token.tag[1])) for token in tokens if token.type == "heading_open")]
    sections, next_of_level = [], {0: length}
    for start, level in reversed(headings):
        sections.append(range(start, min(line for other, line in next_of_level.items() if other <= level)))
        next_of_level[level] = start
    return sections[::-1]


def _lines(token: Token) -> range:
    return range(*token.map) if token.map else range(0)


# WAS: Splits a code block that is a diagram or a command list into its entries.


PLAIN_LANGUAGES = frozenset(
    {"", "bash", "bat", "cmd", "console", "fish", "plain", "plaintext", "powershell", "ps1", "pwsh"}
    | {"sh", "shell", "shell-session", "terminal", "text", "tree", "txt", "zsh"}
)

_BRANCH = re.compile(r"[\s│┃|>]*(?:[├└┣┗╰][─━]+|[|`+\\]-{2,3}(?= ?[\w.]))\s*")
_MARGIN = re.compile(r"[\s>]*")
_INDENT = re.compile(r"(?:[\s>]|[-*+](?=\s)|\d{1,9}[.)](?=\s))*")  # indented code may share a list marker's line
_FOLDER_LINE = re.compile(r"[\s>]*[\w./@\[\]()-]*/(\s|$)")
_CHANGE_OF_FOLDER = re.compile(r"(?:\$ )?cd +([^\s;&|]+)")


def split_listing(lines: list[str], first: int, end: int, margin: int) -> list[Block]:
    """`margin` is the column at which the block's own text starts, inside any list or quote."""
    body = [_inside(lines[number], margin) for number in range(first, end)]
    if any(_BRANCH.match(line) for line in body) or _is_indented_tree(body):
        return list(_entries(lines, first, end, margin))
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


def _entries(lines: list[str], first: int, end: int, margin: int) -> Iterator[Block]:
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
        if len(parents) > MAX_DEPTH:
            raise TooLargeError(f"the diagram at line {number + 1} is more than {MAX_DEPTH} folders deep")
        entry.folders = (*parents[-1].folders, parents[-1].text.split(maxsplit=1)[0]) if parents else ()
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
            folders = (*folders, change[1])[-MAX_DEPTH:]
        yield command


# WAS: Splits a Markdown file into the units that a person would keep or drop.


_LONE_TAG = re.compile(r"</?[A-Za-z][\w-]*(\s[^<>]*)?/?>\s*$")
# A heading is a memory only if it cites something; the rest are titles.
_CITING = re.compile(r"`|\w/|\w\.[a-z]|\d\.\d+\.\d|[(（]\d")
_LONGEST_TITLE = 2000  # it goes into the id of every memory below it


def _markup(state: StateBlock, start: int, end: int, silent: bool) -> bool:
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


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_DEPTH}).enable("table").disable(["inline", "reference"])
    parser.block.ruler.at("html_block", _markup, {"alt": ["paragraph", "blockquote"]})
    return parser


def split(lines: list[str], frontmatter: Frontmatter) -> list[Block]:
    """`lines` have no line ends."""
    if len(lines) > MAX_LINES:
        raise TooLargeError(f"it has more than {MAX_LINES:,} lines; split it")
    body = "\n" * frontmatter.end + "\n".join(lines[frontmatter.end :]) + "\n"
    tokens = BoundedTokens()
    _parser().block.parse(body, _parser(), {"last_comment_end": body.rfind("-->")}, tokens)
    blocks = list(frontmatter.blocks)
    blocks += _Walk(lines).blocks(tokens)
    _mark_sections(blocks, tokens, len(lines))
    if any("memtend:" in line.lower() for line in lines):
        mark_ignored(blocks, tokens, lines)
    return blocks


def _mark_sections(blocks: list[Block], tokens: list[Token], length: int) -> None:
    headings = [token for token in tokens if token.type == "heading_open" and token.level == 0]
    starts, ends = [_span(heading)[0] for heading in headings], [length] * len(headings)
    unclosed: list[int] = []
    for number, heading in enumerate(headings):
        while unclosed and headings[unclosed[-1]].tag >= heading.tag:
            ends[unclosed.pop()] = starts[number]
        unclosed.append(number)
    for block in blocks:
        if above := bisect_right(starts, block.first):
            block.section = starts[above - 1], ends[above - 1]


@dataclass
class _Walk:
    """Keeps track of what stands above each block."""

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
        first = _span(token)[0] + (token.type == "fence")
        content = token.content.split("\n")[:-1]
        filled = [first + offset for offset, line in enumerate(content) if line.strip()]
        if not filled:
            return []
        start, end = filled[0], filled[-1] + 1
        margin = max(0, len(self.lines[start]) - len(content[start - first]))
        language = re.split(r"[\s,:{]", token.info.strip().lower())[0]
        if language in PLAIN_LANGUAGES:
            return split_listing(self.lines, start, end, margin)
        block = Block.at(Form.CODE, self.lines, start, end, margin)
        block.lead = (f"```{language}",)
        return [block]

    def _in_context(self, blocks: list[Block], wrapper: tuple[int, int] | None = None) -> list[Block]:
        headings, lead = tuple(title for _, title in self.headings), tuple(filter(None, self.leads))
        for block in blocks:
            block.headings, block.lead, block.container = headings, lead + block.lead, wrapper
        if len(blocks) == 1:
            blocks[0].wrapper = wrapper
        return blocks

    def _column(self, number: int, content: str) -> int:
        line = self.lines[number]
        column = line.rfind(content.partition("\n")[0].strip())
        return column if column >= 0 else len(line) - len(line.lstrip())


def _span(token: Token) -> tuple[int, int]:
    assert token.map is not None  # every opening block token has one
    return token.map[0], token.map[1]


# WAS: One Markdown file and the memories in it.


@dataclass(frozen=True)
class Document:
    path: Path
    file: TextFile
    repository: str | None
    modified: float | None = None

    @classmethod
    def read(cls, path: Path, repository: str | None) -> "Document":
        document = cls(path, TextFile.read(path), repository, path.stat().st_mtime)
        try:
            _ = document.blocks
        except TooLargeError as error:
            raise FileError(f"cannot read {path}: {error}") from error
        return document

    def with_text(self, text: str) -> "Document":
        return replace(self, file=replace(self.file, text=text))

    @cached_property
    def raw_lines(self) -> list[str]:
        return split_lines(self.file.text)

    @cached_property
    def lines(self) -> list[str]:
        return [line.rstrip("\r\n") for line in self.raw_lines]

    @cached_property
    def blocks(self) -> list[Block]:
        return _blocks(tuple(self.lines))

    @cached_property
    def memories(self) -> list[Memory]:
        """One for each block, in the same order."""
        keys = [(block.headings, block.folders, block.text) for block in self.blocks]
        totals = Counter(keys)
        seen: Counter[object] = Counter()
        memories = []
        for block, key in zip(self.blocks, keys, strict=True):
            seen[key] += 1
            # With the total in it, an id never passes to a twin when another twin comes or goes.
            identity = digest(self.repository, str(self.path), *key, seen[key], totals[key])
            memories.append(self._memory(identity, block))
        return memories

    def block_of(self, memory: Memory) -> Block | None:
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
        )

    @cached_property
    def _frontmatter(self) -> Frontmatter:
        return read_frontmatter(self.lines)


@lru_cache(maxsize=2)  # a write looks several times at the text before it and after it, where the next one starts
def _blocks(lines: tuple[str, ...]) -> list[Block]:
    return split(list(lines), read_frontmatter(list(lines)))
