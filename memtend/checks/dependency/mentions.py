"""Finds the libraries and tools that a memory names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memtend.checks.base import Claim
from memtend.checks.products import ORDINARY, PRODUCTS, Product, product_called
from memtend.checks.surroundings import words_above, words_after, words_before
from memtend.memory import Form
from memtend.reading import Reading, Stance, stance_at
from memtend.repository.languages import is_code, is_config

KIND = "dependency"

_WORD = re.compile(r"(?<![\w./@-])[A-Za-z][\w-]*(?:\.js)?(?![\w/-]|\.\w)")
_DIRECTIVE = re.compile(r"-(?:ignore|disable)(?:-[a-z-]+)?$")  # as in `eslint-disable-line`
_QUALIFIED = re.compile(r"(?<![\w./@-])(?:@[a-z][\w-]*/[\w-]+|(?:github\.com/[\w-]+|[a-z]+\.(?:org|io|in))/[\w/-]*\w)")
_PACKAGE = re.compile(r"[A-Za-z][A-Za-z\d]+(?:[_-][A-Za-z\d]+)*")
_LABEL = re.compile(r"\W{0,4}([A-Za-z][\w-]+)[*`]*(?: v?\d[\d.]*\+?)?[*`]*(?::| [-–—|(]|$)")

_KINDS = r"(?:librar(?:y|ies)|packages?|crates?|gems?|frameworks?|dependenc(?:y|ies)|linter|formatter)"
_LISTING = re.compile(r"\b(?:dependencies|libraries|crates|gems|stack|technolog(?:y|ies)|frameworks|tooling)\b")
_CALLED_A_PACKAGE = re.compile(rf" ?{_KINDS}\b")
_USING = re.compile(rf"(?:\b(?:uses?|using|with|via|built on|powered by|depends on|{_KINDS}:?)) (?:the )?$")
_SET_ASIDE = re.compile(r"\b(?:over|than|vs\.?|versus|like|similar to|compatible with|inspired by|from|or|if .*) $")
_COMPARED = re.compile(r" ?(?:or |if |compatib|style|equivalent|replacement|alternative|to |→|->)")


@dataclass(frozen=True)
class DependencyClaim(Claim):
    product: Product
    says_used: bool  # the sentence says that the project uses it, and does not merely name it


def dependency_claims(reading: Reading) -> Iterator[DependencyClaim]:
    if reading.memory.form is Form.CODE:
        return
    candidates = {start: (text, product) for start, text, product in (*_packages(reading), *_products(reading))}
    for start, (text, product) in sorted(candidates.items()):
        before, after = words_before(reading, start), words_after(reading, start + len(text))
        stance = stance_at(reading, start, start + len(text))
        if stance is not Stance.ABSENT and not _SET_ASIDE.search(before) and not _COMPARED.match(after):
            says_used = stance is Stance.PRESENT and _says_used(reading, start, start + len(text))
            yield DependencyClaim(KIND, reading.memory, start, text, product, says_used)


def _products(reading: Reading) -> Iterator[tuple[int, str, Product]]:
    for match in _WORD.finditer(reading.memory.text):
        word = match[0].lower()
        name = _DIRECTIVE.sub("", word) if "-" in word else word
        if name in PRODUCTS and (name not in ORDINARY or name != word or _is_meant_as_a_name(reading, match)):
            yield match.start(), match[0], PRODUCTS[name]


def _is_meant_as_a_name(reading: Reading, word: re.Match[str]) -> bool:
    """For an everyday word: "the requests library" or "formatted with Black", but not "with black text"."""
    if _CALLED_A_PACKAGE.match(words_after(reading, word.end())):
        return True
    is_set_off = word[0][0].isupper() or any(span.start == word.start() for span in reading.code)
    return is_set_off and _says_used(reading, *word.span())


def _packages(reading: Reading) -> Iterator[tuple[int, str, Product]]:
    """Names that no table knows: by their shape, by what the sentence calls them, or by the list that they are in."""
    text = reading.memory.text
    for match in _QUALIFIED.finditer(text) if "/" in text else ():
        if not re.match(r"\.\w|/", text[match.end() : match.end() + 2]):
            yield match.start(), match[0], product_called(re.sub(r"/v\d+$", "", match[0]))
    names = [(span.start, span.text) for span in reading.code if _PACKAGE.fullmatch(span.text) and span.text.islower()]
    if reading.memory.form in (Form.ITEM, Form.ROW) and (label := _LABEL.match(text)):
        is_category = label[1][0].isupper() and text[label.end(1) :].lstrip("*").startswith(":")
        names += [] if is_category else [(label.start(1), label[1])]
    for start, name in names:
        if not is_code(name) and not is_config(name) and _is_offered_as_a_package(reading, start, name):
            yield start, name, product_called(name)


def _is_offered_as_a_package(reading: Reading, start: int, name: str) -> bool:
    after = words_after(reading, start + len(name))
    if _CALLED_A_PACKAGE.match(after) or _LISTING.search(words_above(reading.memory)):
        return True
    before = words_before(reading, start)
    return bool(_LISTING.search(before) or (_USING.search(before) and ("-" in name or after.startswith(" for "))))


def _says_used(reading: Reading, start: int, end: int) -> bool:
    return bool(
        _USING.search(words_before(reading, start))
        or _CALLED_A_PACKAGE.match(words_after(reading, end))
        or _LISTING.search(words_above(reading.memory))
    )
