"""Splits a line of shell into its commands, keeping each word's place."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<comment>(?<!\S)\#.*)|\\\r?\n|(?P<redirect>\d?>>?&?\s*[^\s;&|]+)|(?P<end>&&|\|\|?|[;&\n])"""
    r"""|(?P<word>(?:"[^"]*"|'[^']*'|<[^<>\n]*>|\[[^\[\]\n]*\]|\$\([^()]*\)|\w\|\w|[^\s;&|])+)"""
)
_PREAMBLE = re.compile(r"[$%❯]|[A-Za-z_]\w*=.*|sudo|time|env|exec", re.DOTALL)


class Word(NamedTuple):
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


Words = tuple[Word, ...]


class Command(NamedTuple):
    words: Words
    folders: tuple[str, ...]  # where each `cd` earlier on the line went


def commands(line: str, start: int) -> Iterator[Command]:
    folders: tuple[str, ...] = ()
    for words in _split(line, start):
        while words and _PREAMBLE.fullmatch(words[0].text):
            words = words[1:]
        if words and words[0].text in ("cd", "pushd"):
            folders += (words[1].text.strip("\"'") if words[1:] else "~",)
        elif words:
            yield Command(words, folders)


def _split(line: str, start: int) -> Iterator[Words]:
    if line.startswith("(") and line.endswith(")"):
        line, start = line[1:-1], start + 1
    words: list[Word] = []
    for token in _TOKEN.finditer(line, len("> ") if line.startswith("> ") else 0):
        if token["word"]:
            words.append(Word(start + token.start(), token["word"]))
        elif token["end"]:
            yield tuple(words)
            words = []
    yield tuple(words)
