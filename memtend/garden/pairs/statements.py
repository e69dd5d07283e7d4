"""Reads a memory as sentences, each with the words and values by which it is compared with others."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise

from memtend.checks.wording import number_words
from memtend.code.words import stem
from memtend.garden.pairs.rivals import Stance, stance_of, topics
from memtend.models import Memory

_MAX_SENTENCES = 12

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)[*_]*\s+(?=[^a-z])|(?<=[。！？])|\n\s*(?:\n|[-*] )")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # scripts that put no space between words
_WORD = re.compile(rf"\d+(?:[.:]\d+)*|[^\W\d_{_UNSPACED}][^\W_{_UNSPACED}]*")
_TWO_CHARACTERS = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")
_VALUE = re.compile(r"`[^`]+`|(?<=[a-z] )[A-Z][a-z]\w*")
_DENIED = re.compile(
    r"(?:\b(?:no|not|never|avoid|cannot|without|rather than|instead of)|n['’]t)\b(.*?)(?=[,;:()—–|]| - |\bbut\b|$)",
    re.DOTALL,
)
_LABEL = re.compile(r"\W*?(`[^`]+`|\*\*[^*]+\*\*|\[[^\]]+\]|(?<=\| )[^|]+(?=\|))")
_NOT_NAMES = frozenset("started got took recently just still new current".split())
_PERSON = re.compile(r"(?:The )?([A-Z]\w+)")


@dataclass(frozen=True, eq=False)
class Statement:
    """One sentence of a memory."""

    memory: Memory
    text: str
    terms: frozenset[str]  # the stems of its words, but for filler and numbers
    opening: frozenset[str]  # the first two of those
    phrases: frozenset[str]  # each two that stand together
    numbers: frozenset[str]
    values: frozenset[str]  # code spans and proper names
    denied: frozenset[str]  # the terms from each "not" to the end of its clause
    label: str  # what it opens with, if that is set off as a list's entries are
    facts: frozenset[str]  # such as an employer, each with whose it is
    stance: Stance

    def denies(self, other: "Statement") -> bool:
        """Return whether the other affirms at least half of what this one denies."""
        return bool(self.denied) and 2 * len(self.denied & (other.terms - other.denied)) >= len(self.denied)

    @property
    def is_general(self) -> bool:
        """Whether it speaks for the whole project: all else in it, and all that it stands under, names no part."""
        tools = {tool.name for tool in self.stance.named | self.stance.forbidden}
        above = (*self.memory.headings[1:], *self.memory.lead)  # the first heading is the file's title
        words = _WORD.findall(" ".join((*above, self.text)).lower())
        return all(word in tools or word in _filler() or _stem(word) in _general() for word in words)


def statements_in(memory: Memory) -> list[Statement]:
    """Return the memory's sentences, but for those that only introduce what follows."""
    sentences = filter(None, map(str.strip, _SENTENCE_END.split(memory.text)))
    whole = [sentence for sentence in sentences if not sentence.rstrip("* ").endswith(":")]
    return [_statement(memory, sentence) for sentence in whole[:_MAX_SENTENCES]]


def bare(text: str) -> str:
    """Return a text without what never changes its sense: emphasis, spacing, a capital at its start and a full stop."""
    text = " ".join(text.replace("**", "").replace("`", "").split()).removesuffix(".")
    return text[:1].lower() + text[1:]


def _statement(memory: Memory, sentence: str) -> Statement:
    text = _LINK.sub(r"\1", sentence)
    lower = text.lower()
    words = [str(number_words().get(word, word)) for word in _WORD.findall(lower) if word not in _filler()]
    terms = [_stem(word) for word in words if not word[0].isdigit()] + _TWO_CHARACTERS.findall(lower)
    label = _LABEL.match(sentence)
    return Statement(
        memory,
        sentence,
        terms=frozenset(terms),
        opening=frozenset(terms[:2]),
        phrases=frozenset(map(" ".join, pairwise(terms))),
        numbers=frozenset(word for word in words if word[0].isdigit()),
        values=frozenset(value.strip("`").lower() for value in _VALUE.findall(text)) - _filler(),
        denied=frozenset(map(_stem, _WORD.findall(" ".join(_DENIED.findall(lower))))).intersection(terms),
        label=label[1].strip("`*[]: ").lower() if label else "",
        facts=_facts(text),
        stance=stance_of(text),
    )


def _facts(text: str) -> frozenset[str]:
    """A fact is the user's unless the sentence opens with somebody's name. It must come early, and be of a person."""
    facts = set()
    for match in _any_fact().finditer(text.lower()):
        opening = text[: match.start()]
        if len(opening.split()) > 6 or "`" in text:
            continue
        person = _PERSON.match(opening)
        name = person[1].lower() if person and person[1].lower() not in _NOT_NAMES | _filler() else ""
        facts.add(f"{_fact_by_phrase()[match[0]]} of {name}")
    return frozenset(facts)


@lru_cache(maxsize=65536)
def _stem(word: str) -> str:
    return stem(re.sub(r"(?<=\w{3})(?:ing|ed|ation)$", "", word))


@cache
def _filler() -> frozenset[str]:
    return frozenset(topics()["filler"].split(", "))


@cache
def _general() -> frozenset[str]:
    return frozenset(map(_stem, topics()["general"].split(", ")))


@cache
def _fact_by_phrase() -> dict[str, str]:
    return {phrase: fact for fact, phrases in topics()["facts"].items() for phrase in phrases.split(", ")}


@cache
def _any_fact() -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(_fact_by_phrase())})\b")
