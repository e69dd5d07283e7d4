"""Splits a Markdown file into the units that a person would keep or drop."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token

from memtend.memory import Form
from memtend.stores.markdown.blocks import Block
from memtend.stores.markdown.frontmatter import Frontmatter
from memtend.stores.markdown.ignoring import mark_ignored
from memtend.stores.markdown.limits import MAX_DEPTH, MAX_LINES, BoundedTokens, TooLargeError
from memtend.stores.markdown.listings import PLAIN_LANGUAGES, split_listing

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
