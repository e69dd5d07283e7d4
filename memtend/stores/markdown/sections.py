"""Works out which repository each memory speaks of, in a file that serves many, such as `~/.claude/CLAUDE.md`.

A section names a repository in its heading, on a line such as `Repo: ~/code/shop`, or in its opening words, and its
subsections follow it. In a section that names none, a list item can name one for itself. A path or a remote counts for
more than a name, which may be an ordinary word. Where there is doubt, the memory speaks of none.
"""

import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from memtend.models import Form
from memtend.stores.agents import is_memory_file
from memtend.stores.markdown.document import Block, Document
from memtend.stores.projects import Projects

# The repositories that some words name. None stands for one that is not on this machine.
_Named = frozenset[Path | None]

# What sections are called when they are about a subject. A repository with such a name must be called a repository.
_TOPICS = frozenset(
    """
    about agent agents ai android api app apps architecture assistant auth automation aws backend background backup bash
    behavior behaviour blog branches bugs build cache ci claude cli client cloud code codex coding commands comments
    commit commits common communication config configs configuration context conventions core css cursor data database
    db debug debugging default defaults demo dependencies deploy deployment design dev development doc docker docs
    documentation editor email env environment error errors example examples files format formatting frontend gemini
    general git github global go golang guide guidelines handling help home hooks html ideas identity important infra
    infrastructure instructions ios issues it java javascript js kubernetes language learning lib libraries lint
    linting linux local logging logs main mcp me memories memory misc mobile models monitoring my naming network new
    node note notes old other overview packages performance personal plan planning plans platform plugins practices
    preferences private profile prompts public python react readme reference release releases research review reviews
    ruby rules rust safety sandbox scratch script scripts search secrets security server service services settings setup
    shared shell site skills sql src stack standards style system task tasks temp templates terminal terraform test
    testing tests tips tmp todo tool tooling tools ts typescript ui user utils vim web website wiki work workflow
    workflows workspace writing
    """.split()
)
_FILLERS = frozenset(
    "a and codebase for in my notes on our project repo repository rules the when with working".split()
)

_NAME = r"\w(?:[\w.-]{0,99}\w)?"
_WORD = re.compile(rf"(?<![\w./-])(?P<name>{_NAME})(?![\w/-])")
_REPOSITORY = r"(?P<repository>repo|repository|monorepo|codebase)"
_CALLED_A_REPOSITORY = (
    re.compile(rf"{_WORD.pattern}[`*\"]* +(?:{_REPOSITORY}|project)\b", re.IGNORECASE),
    re.compile(rf"\b(?:{_REPOSITORY}|project)(?:[*]*:[*]* +[`*\"]*| +[`*\"]+){_WORD.pattern}", re.IGNORECASE),
)
_LEADING_NAME = re.compile(rf"[|*_` ]*+(?:(?:in|for|on) +[*_`]*+)?({_NAME})[*`]*+(?:[:,]| +[|(—–-])", re.IGNORECASE)
_LABEL = re.compile(
    r"^[|*_ ]*(?:the |local |git )?(?:applies_to|checkout|cwd|location|path|project|remote|repo|repository|root)"
    r"(?:[*_ ]*[:=|]| is | lives ).*",
    re.IGNORECASE | re.MULTILINE,
)
_CONDITION = re.compile(r"\W*(in|for|on|when|if)\b", re.IGNORECASE)

_LONGEST_ADDRESS = 300  # its start says which repository it is in, and each further folder costs a look-up
_PATH_START = r"(?:~|\$HOME)?/[^\s/]"
_PATH = re.compile(
    rf"(?<=`){_PATH_START}[^`\n]*(?=`)|(?<=cwd=){_PATH_START}(?:(?! and )[^;,)\n])*"  # these may have spaces
    rf"|(?<![^\s(\[`*\"'=|]){_PATH_START}[^\s`*\"'|,;:)\]]*"
)
_REMOTE = re.compile(r"(?<![\w./~@:+-])(?:[a-z+]+://)?(?:[\w.-]+@)?[\w.-]+[:/][\w.-]+(?:/[\w.-]+)*")
_HOSTED = re.compile(r"git(@|hub\.|lab\.)|bitbucket\.|codeberg\.|\.git$")
_PERSONAL = re.compile(r"(~|\$HOME|/home/[^/]+|/Users/[^/]+)/[^.]")


class _Address(NamedTuple):
    """A path or a remote in a text."""

    text: str
    named: _Named  # empty if it leads to no repository here
    is_whole: bool  # whether it is the repository's own, and not that of a file in it

    @property
    def name(self) -> str:
        return self.text.rstrip("/").removesuffix(".git").rpartition("/")[2].lower()


class _Section(NamedTuple):
    end: int
    depth: int  # how many headings it is under, with its own
    named: _Named  # what its subsections speak of, unless they say otherwise


def repositories_of(document: Document, projects: Projects, default: Path | None = None) -> list[Path | None]:
    """Return the root of the repository that each of a document's blocks speaks of, or None.

    `default` is that of the whole file, as when a section about one repository imports it.
    """
    reader = _Reader(projects)
    by_name = _Named() if is_memory_file(document.path.name) else reader.in_title(document.path.stem)
    length = len(document.lines)
    outer = [_Section(length, 0, by_name or _Named([default] if default else []))]
    found: list[Path | None] = []
    for span, group in groupby(document.blocks, key=lambda block: block.section):
        blocks = list(group)
        start, end = span or (0, length)
        while outer[-1].end <= start:
            outer.pop()
        titles = (*blocks[0].headings, blocks[0].text) if blocks[0].form is Form.HEADING else blocks[0].headings
        inherited = outer[-1].named
        for title in titles[outer[-1].depth : -1]:  # of sections that hold nothing but other sections
            inherited = reader.in_title(title) or inherited
        body = [block for block in blocks if block.form is not Form.HEADING]
        declared = reader.declared(titles[-1] if titles else "", body)
        opening = _Named() if declared else reader.in_opening(body)
        # What is said under a file's own title, such as "I mostly work on shop", is not what all the rest is about.
        is_whole_file = span is None or (end == length and len(outer) <= 2 and document.lines[start].startswith("# "))
        named = declared or inherited | opening
        outer.append(_Section(end, len(titles), declared or inherited if is_whole_file else named))
        if len(declared or inherited) == 1:  # and if its opening names another, there is doubt
            found += [_only(named)] * len(blocks)
        else:
            found += map(_only, reader.of_each(blocks, named))
    return found


def _only(named: _Named) -> Path | None:
    return next(iter(named)) if len(named) == 1 else None


class _Reader:
    """Finds the repositories that headings and memories name."""

    def __init__(self, projects: Projects) -> None:
        self._projects = projects
        # Each text is looked at several times, and a path in it costs a walk up the disk.
        self._in_text = cache(self._read_text)
        self._at_path = cache(self._read_path)

    def declared(self, title: str, body: list[Block]) -> _Named:
        """What a section is plainly about: by its heading, or by a line such as `Path: ~/code/shop`."""
        if in_title := self._pointed_at(list(self._addresses(title)), is_labelled=False):
            return in_title
        labels = "\n".join(label for block in body if not block.folders for label in _LABEL.findall(block.text))
        labelled = self._pointed_at(list(self._addresses(labels)), is_labelled=True) or self._called(labels)
        # The heading "api" over the words "It is in ~/work/api" is about that one, whichever others are called so.
        words = set(_WORD.findall(title.lower()))
        echoes = [address for address in self._addresses(body[0].text if body else "") if address.name in words]
        return labelled or self._pointed_at(echoes, is_labelled=False) or self.in_title(title)

    def in_title(self, title: str) -> _Named:
        """What a heading names. A plain word must be most of the heading, or stand first and apart, or be code."""
        if named := self._pointed_at(list(self._addresses(title)), is_labelled=False) or self._called(title):
            return named
        words = [word.strip("_") for word in _WORD.findall(title) if word.lower() not in _FILLERS]
        names = [word for word in words if len(words) <= 2 or not word.isalpha() or f"`{word}`" in title]
        if leading := _LEADING_NAME.match(title):
            names.append(leading[1])
        return _Named(root for name in names if not _is_topic(name) for root in self._projects.called(name))

    def in_opening(self, body: list[Block]) -> _Named:
        """What a section's first words say that it is about. The first of a list of rules speaks only for itself."""
        if not body:
            return _Named()
        first = body[0]
        named = self._in_text(first.text, whole_only=True)
        if first.form is Form.PARAGRAPH or not named:
            return named
        is_one_of_many = any(self._in_text(block.text) - named for block in body[1:])
        speaks_for_itself = _CONDITION.match(first.text) or _LEADING_NAME.match(first.text)
        return _Named() if is_one_of_many or speaks_for_itself else named

    def of_each(self, blocks: list[Block], current: _Named) -> Iterator[_Named]:
        """What each block names itself, or else what introduces it does, or else the last paragraph to name any."""
        for block in blocks:
            if block.form is Form.PARAGRAPH:
                current = self._in_text(block.text, whole_only=True) or current
            above = (self._in_text(text, whole_only=True) for text in (*block.folders[::-1], *block.lead[::-1]))
            yield self._in_text(block.text) or next(filter(None, above), current)

    def _read_text(self, text: str, *, whole_only: bool = False) -> _Named:
        addresses = [address for address in self._addresses(text) if address.is_whole or not whole_only]
        named = _Named().union(*(address.named for address in addresses)) or self._called(text)
        leading = _LEADING_NAME.match(text)
        if not named and leading and not _is_topic(leading[1]):
            return _Named(self._projects.called(leading[1]))
        return named

    def _called(self, text: str) -> _Named:
        """The repositories in "the shop project" or "Repo: shop". "The test project" may be any."""
        named: set[Path] = set()
        for pattern in _CALLED_A_REPOSITORY:
            for match in pattern.finditer(text):
                if match["repository"] or not _is_topic(match["name"]) or ":" in match[0]:
                    named |= self._projects.called(match["name"])
        return _Named(named)

    def _pointed_at(self, addresses: list[_Address], *, is_labelled: bool) -> _Named:
        """The repositories at the addresses. If there are none, an address may still tell that another is meant."""
        named = _Named().union(*(address.named for address in addresses))
        is_elsewhere = any(
            _PERSONAL.match(text) or _HOSTED.search(text) or (is_labelled and text.startswith("/"))
            for text, _, _ in addresses
        )
        return named or _Named([None] if is_elsewhere else [])

    def _addresses(self, text: str) -> Iterator[_Address]:
        if "/" not in text:
            return
        for written in _PATH.findall(text):
            yield self._at_path(written[:_LONGEST_ADDRESS].rstrip(". "))
        for written in _REMOTE.findall(text):
            url = written[:_LONGEST_ADDRESS].rstrip(".")
            yield _Address(url, _Named(self._projects.cloned_from(url)), is_whole=True)

    def _read_path(self, written: str) -> _Address:
        path = Path(os.path.expanduser(written.replace("$HOME", "~", 1)))
        root = self._projects.at(path) if written.isprintable() else None
        return _Address(written, _Named([root] if root else []), is_whole=os.path.lexists(path / ".git"))


def _is_topic(name: str) -> bool:
    return len(name) < 3 or all(part in _TOPICS for part in re.split(r"[_.-]+", name.lower()))
