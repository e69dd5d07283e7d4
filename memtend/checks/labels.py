"""What a line of source gives its value to, and how surely a memory's words mean the same thing.

The line `THUMBNAIL_CACHE_VERSION = 4` has the label "thumbnail cache", of the general sort "version". The note
"The thumbnail cache is at format version 4" has all of the label's words beside the same number, and so fits it.
"""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from memtend.checks.mentions import TextKind
from memtend.checks.numbers import NumberClaim
from memtend.checks.products import with_aliases
from memtend.checks.wording import cues_of
from memtend.code.languages import is_code, is_doc
from memtend.code.literals import NUMBER, key, plain_number, values
from memtend.code.words import is_compound, spellings, stem, stems, stems_in_prose, whole, words_of
from memtend.git import Snapshot
from memtend.git.paths import name, parent
from memtend.models import Form
from memtend.secrets import names_a_secret

# Keywords and types stand in any line, and say nothing of what its value is.
_SYNTAX = stems(
    """const constexpr let var val final static public private pub export readonly int uint long float double number
    string str bool usize self this def get getenv env environ process os field fetch or new set define arg
    from uses with id gem implementation api require required of dev to the is in as for and on at by http https"""
)
# These say what sort of value it is, but not whose.
_GENERAL = stems(
    "version ver default value tag image min minimum max maximum current target deployment level num count"
)
_OWNER = re.compile(r"""(?:name|artifactId|repository|source)\W+([\w@./-]+)|^\W*([\w.-]+)\W*[{:]\s*$""")
_FOLLOWING_WORDS = re.compile(r"\+?[*` ]{0,3}((?:[A-Za-z-]+ ?){1,2})")
_LABEL = re.compile(r"[A-Za-z][\w./@-]*")


class Fit(IntEnum):
    """How surely a line speaks of the same thing as a claim."""

    NONE = 0
    WEAK = 1  # they share a word or two
    STRONG = 2  # the claim gives the line's whole name


class Label(NamedTuple):
    """What a line gives a value to."""

    name: str
    words: frozenset[str]  # those that say whose value it is
    general: frozenset[str]


def label_of(path: str, line: str, value: str, snapshot: Snapshot) -> Label:
    """Return what a line gives a value to. If its own name is only `version` or the like, the file says whose."""
    label = label_in_line(line, value)
    if label.words or is_doc(path):
        return label
    owner = _owner(path, key(line), snapshot.read(path))
    return label._replace(words=frozenset(with_aliases(stems(owner) - _SYNTAX - _GENERAL)))


@lru_cache(maxsize=16384)
def label_in_line(line: str, value: str) -> Label:
    """Return the label that the line alone gives: the last name before the value."""
    place = _place_of(value, line)
    head = re.sub(r"[0-9a-f]{40}|v$", "", line[:place])
    general: set[str] = set()
    if re.search(r"""(?:["']|localhost|\d):$""", head) or re.match(r"\d{4,5}:\d", line[place:]):
        general.add("port")
    for word in reversed(_LABEL.findall(head)[-4:]):
        word = word.rstrip("@./-")
        found = with_aliases(stems(word.rpartition("/")[2]) - _SYNTAX)
        general |= found & _GENERAL
        if found - _GENERAL:
            return Label(word, frozenset(found - _GENERAL), frozenset(general))
    return Label("", frozenset(general & {"port"}), frozenset(general))


def fit_of(claim: NumberClaim, path: str, line: str, value: str, label: Label) -> Fit:
    """Return how surely a claim speaks of the value that this line of a file gives."""
    if names_a_secret(line):
        return Fit.NONE  # a secret is never compared, so that it is never shown
    if is_doc(path):
        return _fit_in_doc(claim, line, value)
    is_named = _is_named(claim, label.name)
    if not NUMBER.fullmatch(claim.text):
        return Fit.WEAK if is_named else Fit.NONE
    if claim.text_kind is TextKind.SOURCE:  # an example may give anything any value, but for a constant
        is_constant = label.name.isupper() and len(label.words) + len(label.general) > 1
        if not is_named:
            return Fit.NONE
        return Fit.STRONG if is_constant else Fit.WEAK
    if is_named and value == claim.value:
        return Fit.STRONG
    if "port" in label.words and "port" in with_aliases(claim.near) and len(value) in (4, 5):
        return Fit.STRONG if label.words <= with_aliases(claim.around) else Fit.WEAK
    if gives_version(line, value, label):
        return _fit_of_version(claim, path, value, label)
    return Fit.STRONG if is_named and claim.unit else _fit_of_amount(claim, value, label)


def gives_version(line: str, value: str, label: Label) -> bool:
    """Return whether the value is a version, by its label, its shape or the sign before it."""
    if "version" in label.general or value.count(".") > 1 or ("." in value and "target" in label.general):
        return True
    return bool(re.search(rf"(?:[v^~@]|[>=]=|[>~] ?|[a-z]:){re.escape(value)}", line)) and "port" not in label.general


def _place_of(value: str, line: str) -> int:
    """Where a value stands. One that was worked out, as 300 is from `5 * 60`, stands at the line's first number."""
    numbers = list(NUMBER.finditer(line))
    for number in numbers:
        if plain_number(number[0]) == value:
            return number.start()
    if value in line:
        return line.rfind(value)
    return numbers[0].start() if numbers else len(line)


@lru_cache(maxsize=1024)
def _owner(path: str, line_key: str, text: str) -> str:
    """What the one line with this key belongs to: a name just above it, the block that it is in, or its file."""
    lines = text.split("\n")[:400]
    word = re.match(r"[A-Za-z]{0,3}", line_key)
    places = [n for n, line in enumerate(lines) if word and word[0] in line and values(line) and key(line) == line_key]
    if len(places) != 1:
        return ""
    for line in reversed(lines[max(0, places[0] - 3) : places[0]]):
        if named := _OWNER.search(line):
            return named[1] or named[2]
    return name(path).rpartition(".")[0] or name(path)


def _fit_of_amount(claim: NumberClaim, value: str, label: Label) -> Fit:
    """Where the claim says in words what the line says in a name: "the pool size" for `POOL_SIZE`."""
    if "." in value and "." not in claim.value and not claim.unit:
        return Fit.NONE
    if len(claim.value) == 1 and not (label.words <= claim.near and is_compound(label.name)):
        return Fit.NONE  # small numbers are everywhere
    near, around = _shared(label, claim.near), _shared(label, claim.around)
    if near and len(around) == len(label.words) >= 2:
        return Fit.STRONG
    is_rare_number = len(claim.value.rstrip("0")) >= 3
    if len(near) == len(label.words) == 1 and (is_rare_number or claim.unit or label.general & claim.near):
        return Fit.WEAK
    return Fit.WEAK if near and len(around) >= 2 and 2 * len(around) > len(label.words) else Fit.NONE


def _is_named(claim: NumberClaim, label: str) -> bool:
    """Whether the claim's own part of the sentence has the line's very name, spelt as code."""
    last = label.rpartition(".")[2]
    if not (is_compound(last) or "-" in last or last.isupper()):
        sought = [f"`{last}`", f"`--{last}`"] if last else []
        return any(word in claim.before for word in sought) and stems(last) <= claim.near
    sentence = f"{claim.before} {claim.after}" if NUMBER.fullmatch(claim.text) else claim.before[-80:]
    return stems(last) <= claim.near and any(
        word in sentence and whole(word).search(sentence) for word in spellings(last)
    )


def _fit_of_version(claim: NumberClaim, path: str, value: str, label: Label) -> Fit:
    """A version belongs to the name just before it. One with three parts is rare enough to need less."""
    subject = stems_in_prose(claim.subject.rpartition("/")[2])
    is_dotted, has_v = "." in claim.value, claim.before.endswith("v")
    is_exact = value == claim.value and value.count(".") > 1
    if not claim.unit and label.words and _shared(label, subject) == label.words:
        return Fit.STRONG if is_dotted or has_v or claim.is_beside_subject else Fit.WEAK
    if is_exact and not label.name and (own := _fit_of_own_version(claim, path)):
        return own
    near, around = _shared(label, claim.near), _shared(label, claim.around)
    family = words_of(label.name.rpartition("/")[2])[:1]
    is_of_family = any(stem(word) in with_aliases(subject) for word in family)  # "Jackson 2.20"
    is_titled = has_v and len(near) == len(label.words) > 1  # "Shop Server v2.0"
    is_called_version = value == claim.value and (has_v or "version" in claim.near)
    if (is_dotted and (is_of_family or is_titled)) or (is_exact and near):
        return Fit.WEAK
    return Fit.WEAK if is_called_version and near and 2 * len(around) >= len(label.words) else Fit.NONE


def _fit_of_own_version(claim: NumberClaim, path: str) -> Fit:
    """For the version that a manifest gives to no name, which is that of the package in its folder."""
    is_sample_output = claim.memory.form is Form.LINE or "→" in claim.before + claim.after[:4]
    if is_sample_output or is_code(path):
        return Fit.NONE
    if parent(path) and whole(name(parent(path))).search(claim.before):
        return Fit.STRONG
    is_title = claim.memory.line == 1 and "/" not in path.removeprefix(".claude-plugin/")
    return Fit.WEAK if is_title or cues_of().has("version", claim.before[-24:].lower()) else Fit.NONE


def _fit_in_doc(claim: NumberClaim, line: str, value: str) -> Fit:
    """A README that said "229 operations" too, and was corrected."""
    place = next((match for match in NUMBER.finditer(line) if plain_number(match[0]) == value), None)
    if place is None or value != claim.value or "." in value or claim.unit or claim.text_kind is not TextKind.PROSE:
        return Fit.NONE
    ours, theirs = _FOLLOWING_WORDS.match(claim.after), _FOLLOWING_WORDS.match(line[place.end() :])
    if not ours or not theirs:
        return Fit.NONE
    plurals = {stem(word) for word in words_of(ours[1]) if word.endswith("s")}
    has_same_noun = plurals & (stems(theirs[1]) - _SYNTAX)
    has_same_topic = len(stems(line) & (claim.around - _SYNTAX)) >= 3
    return Fit.WEAK if has_same_noun and (int(value) >= 10 or has_same_topic) else Fit.NONE


def _shared(label: Label, stemmed: set[str]) -> set[str]:
    """The label's words that the claim has too, in full or as the start of a longer word."""
    words = with_aliases(stemmed)
    return {word for word in label.words if word in words or any(_starts_alike(word, other) for other in words)}


def _starts_alike(word: str, other: str) -> bool:
    return min(len(word), len(other)) > 5 and (other.startswith(word) or word.startswith(other))
