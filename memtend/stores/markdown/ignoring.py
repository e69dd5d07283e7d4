"""Comments that switch checking off for a memory, a section or a file."""

import re
from collections.abc import Iterator

from markdown_it.token import Token

from memtend.memory import Form
from memtend.stores.markdown.blocks import Block

_WORDS = r"\s*memtend:\s*ignore"
_COMMENT = re.compile(rf"<!--{_WORDS}(?:-(file|section))?(?=[\s:,]|-->)", re.IGNORECASE)
_CODE_COMMENT = re.compile(rf"(?<!\S)(?:#|//|<!--){_WORDS}(?=[\s:,]|-->|$)", re.IGNORECASE)
_CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)", re.DOTALL)
_IN_CODE = (Form.LINE, Form.ENTRY, Form.CODE, Form.DESCRIPTION)
_LEAVES = ("paragraph_open", "heading_open", "table_open", "fence", "code_block")


def mark_ignored(blocks: list[Block], tokens: list[Token], lines: list[str]) -> None:
    ignored = {number for span in _commented_spans(tokens, lines) for number in span}
    for block in blocks:
        if block.form in _IN_CODE and (comment := _CODE_COMMENT.search(block.text)):
            is_alone = comment.start() == 0 and block.form is not Form.CODE
            ignored.update(range(block.first, block.end + is_alone))
        block.ignored = block.first in ignored


def _commented_spans(tokens: list[Token], lines: list[str]) -> Iterator[range]:
    """The lines that each HTML comment covers. One that is shown as code is only an example."""
    for index, token in enumerate(tokens):
        if token.type not in ("html_block", "paragraph_open", "heading_open", "tr_open"):
            continue
        text = "\n".join(lines[number] for number in _lines(token) if number < len(lines))
        for scope in _COMMENT.findall(_CODE_SPAN.sub(" ", text)) if "<!--" in text else ():
            if scope.lower() == "file":
                yield range(len(lines))
            elif scope:
                yield _section(tokens, index, len(lines))
            elif subject := _subject(tokens, index):
                yield _lines(subject)


def _subject(tokens: list[Token], index: int) -> Token | None:
    """What a comment is in, or if it stands alone, what comes next."""
    if tokens[index].type != "html_block":
        return tokens[index]
    return next((token for token in tokens[index:] if token.type in _LEAVES), None)


def _section(tokens: list[Token], index: int, length: int) -> range:
    """The section, with its subsections, whose heading the comment is on or next to; else the one that it is in."""
    subject, line = _subject(tokens, index), _lines(tokens[index]).start
    follows_heading = index > 0 and tokens[index - 1].type == "heading_close"
    if subject and subject.type == "heading_open" and not follows_heading:
        line = _lines(subject).start
    headings = [(_lines(token).start, token.tag) for token in tokens if token.type == "heading_open"]
    start, level = max((heading for heading in headings if heading[0] <= line), default=(0, "h6"))
    return range(start, next((first for first, tag in headings if first > line and tag <= level), length))


def _lines(token: Token) -> range:
    return range(*token.map) if token.map else range(0)
