"""Finds the pairs of memories that may contradict or repeat each other, and ranks them.

Each sentence is filed under its words, and is compared only with the few that share its rarest ones. No list that is
read is longer than a fixed limit, so the time grows with the number of memories and not with its square.
"""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from memtend.checks.indexes import notes_listed_by
from memtend.checks.wording import is_in_journal
from memtend.garden.pairs.reach import EVERYWHERE, Reach
from memtend.garden.pairs.rivals import rivals_of
from memtend.garden.pairs.statements import Statement, bare, statements_in
from memtend.models import Form, Memory
from memtend.secrets import MASK, masked, masked_values

_COMPARED_FORMS = (Form.PARAGRAPH, Form.ITEM, Form.ROW, Form.DESCRIPTION)
_LONGEST_LIST = 40  # a word that more sentences have says little about any of them
_RAREST_KEYS = 12
_NEIGHBOURS = 6  # that are scored for each sentence
_PAIRS_PER_MEMORY = 3
_LEAST_SCORE = 0.45
_MOST_WORDS_SWAPPED = 2
_LEAST_WORDS_IN_COPY = 4  # of a file's memory: a shorter one is a label or a step


@dataclass(frozen=True)
class Candidate:
    """Two memories that are worth a look."""

    first: str  # a memory's id
    second: str
    score: float
    first_sentence: str  # those that brought them together
    second_sentence: str
    may_repeat: bool  # false where it is deliberate that they say the same
    is_copy: bool = False  # the same words in the same place
    is_clash: bool = False  # two plain orders for one project, each for another package manager

    @property
    def is_certain(self) -> bool:
        """Whether it takes no judge to see."""
        return self.is_copy or self.is_clash


@dataclass(frozen=True)
class Pair:
    """A candidate with its memories."""

    candidate: Candidate
    first: Memory
    second: Memory

    @property
    def memories(self) -> tuple[Memory, Memory]:
        return self.first, self.second

    @property
    def name(self) -> str:
        return f"{self.first.place} and {self.second.place}"

    @property
    def claims(self) -> tuple[str, str]:
        """The sentence of each that is at issue, masked."""
        return _masked(self.candidate.first_sentence, self.first), _masked(self.candidate.second_sentence, self.second)


def _masked(sentence: str, memory: Memory) -> str:
    """What shows a word to be a secret may stand outside the sentence."""
    for secret in masked_values(memory.text, above=(*memory.headings, *memory.lead)):
        sentence = sentence.replace(secret, MASK)
    return masked(sentence)


def find_candidates(memories: Sequence[Memory], reaches: Mapping[str, Reach]) -> list[Candidate]:
    """Return the candidates, the likeliest first."""
    compared = [m for m in memories if m.form in _COMPARED_FORMS and not m.ignored and not is_in_journal(m)]
    copies = _copies(compared, reaches)
    # Of several copies only the first is compared with the rest, or one contradiction would be found for each.
    later_copies = {copy.second for copy in copies}
    statements = [each for memory in compared if memory.id not in later_copies for each in statements_in(memory)]
    index = _Index(statements, reaches)
    scored = [*index.candidates(), *_summaries(statements, index)]
    scored.sort(key=lambda candidate: (not candidate.is_certain, -candidate.score))
    by_id = {memory.id: memory for memory in compared}
    return copies + _thinned(_without_echoes(scored, by_id), by_id, reaches)


def _copies(memories: Sequence[Memory], reaches: Mapping[str, Reach]) -> list[Candidate]:
    """Each memory with the next that has its words, in its scope or in its own list or section of a file."""
    alike: dict[object, list[Memory]] = defaultdict(list)
    for memory in memories:
        if memory.record:
            alike[reaches[memory.id], bare(memory.text)].append(memory)
        elif reaches[memory.id].notes and _stands_alone(memory):
            alike[memory.source, memory.headings, memory.lead, bare(memory.text)].append(memory)
    copies = []
    for group in alike.values():
        group.sort(key=lambda memory: (memory.written_at or 0, memory.line, memory.source))
        copies += [Candidate(a.id, b.id, 1, a.text, b.text, may_repeat=True, is_copy=True) for a, b in pairwise(group)]
    return copies


def _stands_alone(memory: Memory) -> bool:
    is_prose = memory.form in (Form.PARAGRAPH, Form.ITEM) and not memory.text.rstrip("* ").endswith(":")
    return is_prose and len(memory.text.split()) >= _LEAST_WORDS_IN_COPY


class _Index:
    """The sentences, filed by the space in which they are read and by what they are about."""

    def __init__(self, statements: Sequence[Statement], reaches: Mapping[str, Reach]) -> None:
        self._statements, self._reaches = statements, reaches
        self._lists: dict[str, dict[str, list[Statement]]] = defaultdict(lambda: defaultdict(list))
        self._terms: dict[str, set[str]] = defaultdict(set)  # of each whole memory
        frequencies: Counter[str] = Counter()
        for statement in statements:
            frequencies.update(statement.terms)
            self._terms[statement.memory.id] |= statement.terms | statement.numbers
            for space in reaches[statement.memory.id].spaces:
                lists = self._lists[space]
                for key in (*statement.terms, *statement.phrases, *_subjects(statement)):
                    lists[key].append(statement)
        # The constant keeps a small store's few words from all looking common.
        total = len(statements) + 100
        self._weights = {term: math.log(total / (frequency + 2)) for term, frequency in frequencies.items()}

    def candidates(self) -> Iterator[Candidate]:
        for statement in self._statements:
            for other in self._neighbours(statement):
                if candidate := self._candidate(statement, other):
                    yield candidate

    def likeness(self, one: Statement, other: Statement) -> float:
        """From 0 to 1, how much of their words they share. Rare words count for more."""
        sizes = self._weight(one.terms) * self._weight(other.terms)
        return self._weight(one.terms & other.terms) / math.sqrt(sizes) if sizes else 0

    def _weight(self, terms: frozenset[str]) -> float:
        return math.fsum(self._weights[term] for term in terms)

    def _neighbours(self, statement: Statement) -> list[Statement]:
        """The sentences that share most of its rare words, and those on its subject."""
        reach = self._reaches[statement.memory.id]
        shared: Counter[Statement] = Counter()
        on_subject: list[Statement] = []
        for space in dict.fromkeys((*reach.spaces, EVERYWHERE)):
            lists = self._lists[space]
            keys = sorted((len(lists[key]), key) for key in statement.terms | statement.phrases if key in lists)
            own = space in reach.spaces
            for _, key in [each for each in keys if own < each[0] <= _LONGEST_LIST][:_RAREST_KEYS]:
                shared.update(lists[key])
            for subject in _subjects(statement, to_look_up=True):
                on_subject += lists.get(subject, [])[-_LONGEST_LIST:]

        def meets(other: Statement) -> bool:
            return other.memory is not statement.memory and reach.meets(self._reaches[other.memory.id])

        nearest = [other for other, _ in shared.most_common(_LONGEST_LIST) if meets(other)]
        return [*nearest[:_NEIGHBOURS], *filter(meets, on_subject)]

    def _candidate(self, one: Statement, other: Statement) -> Candidate | None:
        first, second = one.memory, other.memory
        reaches = self._reaches[first.id], self._reaches[second.id]
        may_repeat = _may_repeat(first, second, *reaches)
        likeness = self.likeness(one, other)
        if _is_clash(one, other, *reaches):
            return Candidate(first.id, second.id, 1, one.text, other.text, may_repeat, is_clash=True)
        is_noted = any(reach.notes for reach in reaches)
        score = _disagreement(one, other, likeness, is_noted=is_noted)
        if may_repeat and _stands_alone(first) and _stands_alone(second):
            ours, theirs = self._terms[first.id], self._terms[second.id]
            score = max(score, 0.7 * len(ours & theirs) / max(len(ours | theirs), 1))
        score *= _nearness(one, other, *reaches)
        if score < _LEAST_SCORE:
            return None
        return Candidate(first.id, second.id, score, one.text, other.text, may_repeat)


def _subjects(statement: Statement, *, to_look_up: bool = False) -> list[str]:
    """Keys that bring sentences together with no word in common. One that names a tool looks for its rivals."""
    stance = statement.stance
    if to_look_up:
        named = rivals_of(stance.named)
        chosen = named | stance.forbidden
    else:
        named, chosen = set(stance.named), set(stance.chosen)
    # Choices have lists of their own, so that many passing mentions cannot crowd them out.
    keys = {*statement.facts, *(tool.name for tool in named), *(f"use {tool.name}" for tool in chosen)}
    return sorted(f"#{key}" for key in keys)


def _is_clash(one: Statement, other: Statement, reach: Reach, other_reach: Reach) -> bool:
    """A narrower place may override a wider one on purpose, so only orders for the very same place are certain."""
    if not (one.stance.rules_out(other.stance) or other.stance.rules_out(one.stance)):
        return False
    if any(each.task or each.subagent for each in (reach, other_reach)):
        return False
    is_same_place = reach.repositories == other_reach.repositories and reach.package == other_reach.package
    if not is_same_place or (EVERYWHERE in reach.spaces) != (EVERYWHERE in other_reach.spaces):
        return False
    return all(each.is_general for each in (one, other))


def _same_subject(one: Statement, other: Statement) -> float:
    """A likeness for notes. One states a fact and opens with its subject, and the rest is rightly unlike its rival."""
    shared = one.terms & other.terms
    if not (shared & one.opening and shared & other.opening):
        return 0
    return min(0.7, 1.3 * len(shared) / min(len(one.terms), len(other.terms))) if len(shared) > 1 else 0


def _disagreement(one: Statement, other: Statement, likeness: float, *, is_noted: bool) -> float:
    """From 0 to 1, how likely two sentences are to disagree: they are on one subject, and something differs."""
    if one.stance.opposes(other.stance) or other.stance.opposes(one.stance):
        sureness = sum(bool(each.stance.chosen) + bool(each.stance.demanded) for each in (one, other))
        return min(1, 0.35 + 0.15 * sureness + likeness / 2)
    are_rivals = rivals_of(one.stance.named - other.stance.named) & (other.stance.named - one.stance.named)
    if are_rivals and one.opening & other.terms and other.opening & one.terms:
        return 0.55 + likeness / 3
    if one.facts & other.facts and one.terms != other.terms:
        return 0.7 + likeness / 4
    if is_noted:
        likeness = max(likeness, _same_subject(one, other))
    if _clash(one.numbers, other.numbers) or one.denies(other) or other.denies(one):
        signal = 1.1
    elif _clash(one.values, other.values):
        signal = 0.9
    elif _clash(one.terms, other.terms) and (is_noted or len(one.terms ^ other.terms) <= _MOST_WORDS_SWAPPED):
        signal = 0.8
    else:  # files of instructions often say one thing in other words
        return 0
    shared = len(one.terms & other.terms)
    return min(1, likeness * signal * min(1, (shared + 1) / 3.5))


def _clash(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether each has something that the other lacks. One that only says more does not disagree."""
    return bool(one - other and other - one)


def _nearness(one: Statement, other: Statement, reach: Reach, other_reach: Reach) -> float:
    """From 0 to 1, how likely they are to speak of the same case, going by where and how they are written."""
    first, second = one.memory, other.memory
    nearness = 1.0
    if one.label and other.label and one.label != other.label:  # two entries of a catalogue
        nearness *= 0.5
    if reach.task != other_reach.task:
        nearness *= 0.5 if reach.task and other_reach.task else 0.85
    if first.source == second.source:  # its author had both in view, unless it has grown a line at a time
        is_grown = reach.notes and first.form is second.form is Form.ITEM
        nearness *= 0.9 if is_grown else 0.6
    return nearness


def _may_repeat(first: Memory, second: Memory, reach: Reach, other_reach: Reach) -> bool:
    """Instructions are repeated on purpose, for another agent, task or team. So are a note's summaries."""
    if _summarised_by(first) or _summarised_by(second):
        return False
    if reach.task or other_reach.task or reach.subagent != other_reach.subagent:
        return False
    return bool(reach.notes or other_reach.notes) or first.source == second.source


def _summaries(statements: Sequence[Statement], index: _Index) -> Iterator[Candidate]:
    """Each index line with its own note, if it says something that the note does not."""
    by_file: dict[str, list[Statement]] = defaultdict(list)
    for statement in statements:
        if statement.memory.form is not Form.DESCRIPTION:
            by_file[statement.memory.source].append(statement)
    for line in statements:
        file = _summarised_by(line.memory)
        if not line.terms or file == line.memory.source or not (note := by_file.get(file)):
            continue
        nearest = max(note, key=lambda statement: index.likeness(line, statement))
        if (score := _departure(line, nearest, note)) >= _LEAST_SCORE:
            yield Candidate(line.memory.id, nearest.memory.id, score, line.text, nearest.text, may_repeat=False)


def _summarised_by(memory: Memory) -> str:
    """The file of which the memory is the index line or the description; empty if it is neither."""
    if memory.form is Form.DESCRIPTION:
        return memory.source
    names = notes_listed_by(memory)
    return os.path.normpath(Path(memory.source).parent / names[0]) if names else ""


def _without_echoes(candidates: Sequence[Candidate], memories: Mapping[str, Memory]) -> list[Candidate]:
    """Leave out a note's summaries where the note itself is paired with the same memory, so that it is asked once."""
    paired = {each for candidate in candidates for each in (candidate.first, candidate.second)}
    summarised = {each: _summarised_by(memories[each]) for each in paired}
    sides = [((c.first, c.second), (c.second, c.first)) for c in candidates]
    direct = {(memories[one].source, other) for both in sides for one, other in both if not summarised[one]}
    kept = []
    for candidate, both in zip(candidates, sides, strict=True):
        if not any((summarised[one], other) in direct for one, other in both):
            kept.append(candidate)
    return kept


def _departure(line: Statement, nearest: Statement, note: Sequence[Statement]) -> float:
    """From 0 to 1, how far an index line departs from its note."""
    text = " ".join(statement.memory.text for statement in note).lower()
    terms = frozenset().union(*(statement.terms for statement in note))
    lacks_value = any(value not in text for value in line.numbers | line.values)
    is_reversed = line.denies(nearest) or nearest.denies(line)
    lacking = len(line.terms - terms) / len(line.terms)
    return min(1, 0.8 * lacking + (0.45 if lacks_value or is_reversed else 0))


def _thinned(
    ranked: Sequence[Candidate], memories: Mapping[str, Memory], reaches: Mapping[str, Reach]
) -> list[Candidate]:
    """Keep one candidate for the same two texts in one space, and only the best few for any memory."""
    kept = []
    seen: set[object] = set()
    uses: Counter[str] = Counter()
    for candidate in ranked:
        ids = candidate.first, candidate.second
        texts = frozenset((reaches[each].spaces, memories[each].text) for each in ids)
        if texts not in seen and all(uses[each] < _PAIRS_PER_MEMORY for each in ids):
            kept.append(candidate)
            uses.update(ids)
        seen.add(texts)
    return kept
