"""Cuts entries into clauses, decides which item each is about, and gathers them into statements."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from memtend.scoring import phrases, words
from memtend.scoring.facts import Fact, FactIndex, holds_value, missing_parts
from memtend.scoring.layout import Entry, EntryForm
from memtend.scoring.normalize import flatten
from memtend.scoring.tokens import Kind, Token, tokenize

_LONGEST_CLAUSE = 80  # tokens; bounds the work on a reply that never draws breath

_SHORTEST_DISTINCTIVE_CODE = 5  # characters

_LONGEST_STATEMENT = 8  # clauses


@dataclass(eq=False)
class Clause:
    """A part of an entry that is about one thing."""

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
        """Return the rest of the clause, from this place in the entry's text."""
        return Clause(self.entry, [token for token in self.tokens if token.start >= position], position, self.end)


class MatchStrength(IntEnum):
    """How firmly a clause names its item."""

    VALUE = 1  # by the value alone
    LOOSE = 2  # by one word among others, which might name something else
    FIRM = 3


@dataclass(frozen=True)
class ItemMatch:
    """The item that a clause is about."""

    fact: Fact
    strength: MatchStrength


@dataclass(eq=False)
class Statement:
    """All that is said about one thing in one place."""

    match: ItemMatch | None
    clauses: list[Clause]

    @property
    def entry(self) -> Entry:
        return self.clauses[0].entry

    @property
    def tokens(self) -> list[Token]:
        tokens = []
        for clause in self.clauses:
            tokens += clause.tokens
        return tokens

    @property
    def bounds(self) -> tuple[int, int]:
        """Where it starts and ends in the answer."""
        first, last = self.clauses[0], self.clauses[-1]
        start, _ = first.entry.locate(first.start, first.end)
        _, end = last.entry.locate(last.start, last.tokens[-1].end)
        return start, end

    @property
    def admits_ignorance(self) -> bool:
        return any(clause.ignorance for clause in self.clauses)

    @property
    def awaits_value(self) -> bool:
        """Whether it has named an item and said nothing of it yet."""
        if self.match is None:
            return False
        only_names = all(token.stem in self.match.fact.cues for token in self.tokens if token.is_content)
        return only_names and not self.admits_ignorance


def read_statements(entries: Iterable[Entry], facts: FactIndex) -> list[Statement]:
    """Cut the entries into clauses, and gather those that are about the same item."""
    statements: list[Statement] = []
    for entry in entries:
        for clause in _read_clauses(entry, facts):
            match = _match_item(clause, facts)
            if statements and _continues(statements[-1], clause, match):
                statements[-1].clauses.append(clause)
            else:
                statements.append(Statement(match, [clause]))
    return statements


def tokens_of(clauses: Iterable[Clause]) -> list[Token]:
    """Return the clauses' tokens, with a break after each clause."""
    tokens: list[Token] = []
    for clause in clauses:
        tokens += [*clause.tokens, Token(Kind.BREAK, (",",), ",", clause.end, clause.end)]
    return tokens


def _continues(statement: Statement, clause: Clause, match: ItemMatch | None) -> bool:
    if statement.match is None or len(statement.clauses) >= _LONGEST_STATEMENT:
        return False
    same_entry = statement.clauses[-1].entry is clause.entry
    if match and match.strength > MatchStrength.VALUE:
        return match.fact is statement.match.fact and (same_entry or statement.awaits_value)
    if match and statement.match.strength is MatchStrength.VALUE:
        return False
    if match and match.fact is not statement.match.fact and not missing_parts(statement.match.fact, statement.tokens):
        return False
    if same_entry:
        return statement.awaits_value or not _stands_alone(clause)
    if _corrects(statement, clause):
        return True
    is_sibling = (
        clause.entry.form is EntryForm.LISTED and clause.entry.marked and statement.entry.form is EntryForm.LISTED
    )
    is_remark = clause.entry.form is EntryForm.PROSE and phrases.CONVERSATION.search(clause.flat)
    return statement.awaits_value and not (is_sibling or is_remark or _stands_alone(clause))


def _stands_alone(clause: Clause) -> bool:
    """Whether it has a subject of its own, rather than adding to the clause before."""
    if any(token.kind is Kind.NOT for token in clause.tokens[:1]) or not clause.head:
        return False
    says_something = clause.link is not None and clause.content[-1].start > clause.link.start
    return says_something or len(clause.head) > 2 or bool(phrases.ATTRIBUTION.search(clause.flat) and clause.head[1:])


def _corrects(statement: Statement, clause: Clause) -> bool:
    """Whether a new sentence takes the last one back: "No, wait. It was 12"."""
    recent = statement.clauses[-1].tokens + clause.tokens if not statement.clauses[-1].content else clause.tokens
    is_correction = any(token.key in words.CORRECTIONS or token.key == "no" for token in recent)
    return is_correction and len(clause.head) <= 1 and clause.entry.form is EntryForm.PROSE and not clause.ignorance


def _read_clauses(entry: Entry, facts: FactIndex) -> list[Clause]:
    runs: list[list[Token]] = []
    for run in _between_breaks(tokenize(entry.text)):
        runs += _between_labels(run, facts)
    starts = [_opening(entry.text, run[0].start) if place else 0 for place, run in enumerate(runs)]
    ends = [*starts[1:], len(entry.text)]
    return [Clause(entry, run, start, end) for run, start, end in zip(runs, starts, ends, strict=False)]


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


def _between_labels(tokens: list[Token], facts: FactIndex) -> Iterator[list[Token]]:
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


def _starts_label(tokens: list[Token], start: int, place: int, facts: FactIndex) -> bool:
    before, rest = tokens[start:place], tokens[place : place + _LONGEST_CLAUSE]
    earlier = [fact for fact, cues in facts.cued_by(before).items() if fact.label and cues >= fact.label]
    if not earlier or any(fact.knows(rest[0]) and not fact.is_bare for fact in earlier):
        return False
    stems = [token.stem for token in rest]
    return any(fact.label == set(stems[: len(fact.label)]) for fact in facts.cued_by(rest[:1]))


def _match_item(clause: Clause, facts: FactIndex) -> ItemMatch | None:
    cued = facts.cued_by(clause.tokens)
    valued = [fact for fact in facts.valued_by(clause.tokens) if holds_value(fact, clause.tokens)]
    head = {token.stem for token in clause.head}

    def rank(fact: Fact) -> tuple[int, bool, bool, int]:
        cues = cued[fact]
        return len(cues) + len(cues & head), bool(fact.label) and cues >= fact.label, fact in valued, -len(fact.cues)

    for fact in sorted(cued, key=rank, reverse=True)[:3]:
        if strength := _match_strength(clause, fact, cued[fact], facts, has_value=fact in valued):
            return ItemMatch(fact, strength)
    by_value = [fact for fact in valued if _value_suffices(clause, fact, facts)]
    return ItemMatch(max(by_value, key=lambda fact: len(fact.value)), MatchStrength.VALUE) if by_value else None


def _match_strength(
    clause: Clause, fact: Fact, cues: set[str], facts: FactIndex, *, has_value: bool
) -> MatchStrength | None:
    if _mixes_labels(clause, fact, cues, facts):
        return None
    own = sum(fact.knows(token) for token in clause.head)
    foreign = sum(not fact.knows(token) and not token.glued for token in clause.head)
    if has_value:
        return MatchStrength.FIRM if own >= foreign or len(cues) > 1 or cues >= fact.label else MatchStrength.LOOSE
    if fact.is_bare and 2 * len(cues) <= len(fact.label) and foreign:
        return None
    if (not foreign and (own or not clause.head or clause.link is None)) or _ends_with_label(clause, fact):
        return MatchStrength.FIRM
    if own > foreign or (_weight(cues) >= 2 and 2 * len(cues) > len(fact.cues)):
        return MatchStrength.LOOSE if clause.link else MatchStrength.FIRM
    return MatchStrength.LOOSE if own == foreign and _one_word_suffices(clause, fact, cues) else None


def _ends_with_label(clause: Clause, fact: Fact) -> bool:
    """Whether the value comes first, as in "Beth is the skipper"."""
    after = {token.stem for token in clause.content if clause.link and token.start > clause.link.start}
    return bool(fact.label) and fact.label <= after <= fact.cues and len(clause.head) == 1


def _one_word_suffices(clause: Clause, fact: Fact, cues: set[str]) -> bool:
    """A sentence's label is a mere topic, which an invented "team meeting" may share by chance."""
    if clause.link:
        return fact.is_bare or bool(cues - fact.label)
    if any(token.is_figure for token in clause.content):
        return clause.content[0].stem in cues or bool(cues & fact.label)
    return fact.is_bare and clause.content[0].stem in cues


def _weight(cues: set[str]) -> float:
    """A single Han character is about half a word."""
    return sum(0.5 if len(cue) == 1 else 1 for cue in cues)


def _mixes_labels(clause: Clause, fact: Fact, cues: set[str], facts: FactIndex) -> bool:
    """Whether a word of the label was exchanged for another: a copper otter is not the copper heron."""
    if not fact.is_bare or cues >= fact.label:
        return False
    foreign_words = [token for token in clause.head if not fact.knows(token)]
    is_reworded = clause.link is not None and len(fact.label) > 2 and len(clause.head) == len(fact.label)
    keeps_last_word = bool(clause.head) and fact.knows(clause.head[-1])
    return any(token.stem in facts.label_words or (is_reworded and keeps_last_word) for token in foreign_words)


def _value_suffices(clause: Clause, fact: Fact, facts: FactIndex) -> bool:
    """A value with no label is believed when it stands alone, or is too peculiar to be chance."""
    foreign_words = [token for token in clause.content if not fact.knows(token)]
    if not foreign_words:
        is_count = fact.value[0].kind is Kind.NUMBER and len(fact.value) == 1 and _is_counting(clause)
        return not (clause.ignorance or is_count or any(token.negated for token in clause.content))
    if len(fact.label) > 1 and any(token.stem in facts.label_words for token in foreign_words):
        return False
    is_brief = clause.is_keyed or len(foreign_words) == 1
    is_name = fact.value[0].kind is Kind.WORD and fact.value[0].capital and is_brief
    return not fact.cues or is_name or len(fact.value) > 2 or (len(fact.value) == 2 and (is_brief or _is_code(fact)))


def _is_code(fact: Fact) -> bool:
    """Whether the value is a code as long as LH417, which does not turn up by chance as B4 may."""
    return fact.value[-1].glued and sum(len(part.key) for part in fact.value) >= _SHORTEST_DISTINCTIVE_CODE


def _is_counting(clause: Clause) -> bool:
    """Whether the number is a count, as in "4 items" or "I have 4 of them"."""
    return len(clause.tokens) > 3 or any(token.key in ("item", "items", "entries", "of") for token in clause.tokens)
