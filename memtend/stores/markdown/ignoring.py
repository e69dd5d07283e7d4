"""Comments that switch checking off for a memory, a section or a file."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from markdown_it.token import Token

from memtend.memory import Form
from memtend.stores.markdown.blocks import Block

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
