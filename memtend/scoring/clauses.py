"""Cuts an entry into clauses, each about one thing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from memtend.scoring import phrases
from memtend.scoring.entries import Entry
from memtend.scoring.facts import Facts
from memtend.scoring.text import flatten
from memtend.scoring.tokens import Kind, Token, tokenize

_LONGEST_CLAUSE = 80  # tokens; bounds the work on a reply that never draws breath


@dataclass(eq=False)
class Clause:
    entry: Entry
    tokens: list[Token]
    start: int  # in the entry's text
    end: int

    @cached_property
    def flat(self) -> str:
        return flatten(self.entry.text[self.start : self.end])

    @cached_property
    def content(self) -> list[Token]:
        return [token for token in self.tokens if token.is_content]

    @cached_property
    def link(self) -> Token | None:
        """The colon or verb between the thing and what is said of it."""
        after = self.content[0].start if self.content else 0
        return next((token for token in self.tokens if token.kind is Kind.LINK and token.start > after), None)

    @cached_property
    def head(self) -> list[Token]:
        """The words that say what the clause is about."""
        figure = next((token for token in self.content[1:] if token.is_figure), None)
        end = min((token.start for token in (self.link, figure) if token), default=self.end)
        return [token for token in self.content if token.start < end and token.kind is Kind.WORD]

    @cached_property
    def ignorance(self) -> re.Match[str] | None:
        return phrases.IGNORANCE.search(self.flat)

    @property
    def is_keyed(self) -> bool:
        """Whether it has the shape `thing: value`."""
        return self.link is not None and self.link.key == ":" and self.content[-1:] != self.head[-1:]

    def after(self, position: int) -> "Clause":
        return Clause(self.entry, [token for token in self.tokens if token.start >= position], position, self.end)


def read_clauses(entry: Entry, facts: Facts) -> list[Clause]:
    runs = [part for run in _between_breaks(tokenize(entry.text)) for part in _between_labels(run, facts)]
    starts = [_opening(entry.text, run[0].start) if place else 0 for place, run in enumerate(runs)]
    ends = [*starts[1:], len(entry.text)]
    return [Clause(entry, *clause) for clause in zip(runs, starts, ends, strict=False)]


def _opening(text: str, start: int) -> int:
    """Brackets and emphasis before a clause's first word belong to it."""
    while start and text[start - 1] in "[(<*_`\"'":
        start -= 1
    return start


def _between_breaks(tokens: list[Token]) -> Iterator[list[Token]]:
    run: list[Token] = []
    for token in tokens:
        ends_clause = token.kind is Kind.BREAK and not token.glued  # not the and of salt-and-pepper
        if not ends_clause:
            run.append(token)
        if run and ends_clause:
            yield run
            run = []
    if run:
        yield run


def _between_labels(tokens: list[Token], facts: Facts) -> Iterator[list[Token]]:
    """Separates `locker 12 floor 4`: a label after another item's value starts a new clause."""
    start, follows_value = 0, False
    for place, token in enumerate(tokens[:-1]):
        is_label_word = token.stem in facts.label_words
        is_next_item = follows_value and is_label_word and _starts_label(tokens, start, place, facts)
        if is_next_item or place - start >= _LONGEST_CLAUSE:
            yield tokens[start:place]
            start = place
        if token.kind is not Kind.FILLER:
            follows_value = token.is_content and not is_label_word and place > start
    yield tokens[start:]


def _starts_label(tokens: list[Token], start: int, place: int, facts: Facts) -> bool:
    before, rest = tokens[start:place], tokens[place : place + _LONGEST_CLAUSE]
    earlier = [fact for fact, cues in facts.cued_by(before).items() if fact.label and cues >= fact.label]
    if not earlier or any(fact.knows(rest[0]) and not fact.is_bare for fact in earlier):
        return False
    return any(fact.label == {token.stem for token in rest[: len(fact.label)]} for fact in facts.cued_by(rest[:1]))
