"""The values that a line of any file gives, and the key that it gives them to."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator

from memtend.code.languages import is_doc

# Digits inside a name, as in `uint32_t`, are no value. A `v` may lead a version and a unit may follow.
NUMBER = re.compile(
    r"\d(?:(?<![\w.]\d)|(?<=[^\w.]v\d)|(?<=^v\d)|(?<=VERSION_\d)|(?<=JVM_\d))"
    r"\d{0,14}(?:[_,]\d{3}(?!\d)){0,4}(?:\.\d{1,15}){0,3}(?![\d_]|[A-Za-z]{4}|[A-Za-z]+\d)",
    re.ASCII,
)
# A word in quotes or a switch, which ends an assignment, a fallback or the arguments of a call.
_SETTING = re.compile(r"""(?:[=:,|?]|\bor) *(?:["']([\w./:-]{1,60})["']|(true|false|True|False))[,;)}\s]*$""")
_HASH = re.compile(r"\b[0-9a-f]{40,64}\b")
_NOT_A_LETTER = re.compile(r"[\W\d_]+")
_PRODUCT = re.compile(r"(?<![\w.])\d[\d_]{0,20}(?: ?\* ?\d[\d_]{0,20}){1,5}")
_LONGEST_LINE = 400

# The sizes of the units of each dimension, with the names that people give them.
_DIMENSIONS = (
    {0.001: "ms millisecond", 1: "s sec second 秒 초", 60: "m min minute 分 분", 3600: "h hr hour", 86400: "d day"},
    {1: "b byte", 1000: "k kb", 1000**2: "m mb million", 1000**3: "gb"},
    {1: "b byte", 1024: "k kb kib", 1024**2: "m mb mib", 1024**3: "gb gib"},
    {1: "", 0.01: "% percent"},
)


def values(line: str) -> list[str]:
    """Return the line's numbers, without separators and with `5 * 60` worked out; or else the word that it assigns."""
    line = _without_hashes(line)
    if "*" in line:
        line = _PRODUCT.sub(_multiplied, line)
    if numbers := NUMBER.findall(line):
        return [plain_number(number) for number in numbers]
    setting = _setting(line)
    return [setting[1] or setting[2].lower()] if setting else []


def plain_number(text: str) -> str:
    """Return a number without its separators of thousands."""
    return text.replace("_", "").replace(",", "")


def as_number(text: str) -> float | None:
    """Return the number that a text is, or None if it is anything else."""
    is_number = re.fullmatch(r"-?\d{1,15}(?:[_,]\d{3}){0,4}(?:\.\d{1,15})?", text)
    return float(plain_number(text)) if is_number else None


def key(line: str) -> str:
    """Return the letters before the line's first value, by which it is known again after that value has changed."""
    line = _without_hashes(line)
    first = NUMBER.search(line) or _setting(line)
    head = line[: first.start()].removesuffix("v") if first else line
    return _NOT_A_LETTER.sub("", head)


def changed_lines(path: str, removed: list[str], added: list[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Pair the lines of a hunk that kept their key. Yield each old line, its new line and the values that it lost."""
    old = _by_key(removed)
    new = _by_key(added) if old else {}
    for shared in sorted(old.keys() & new.keys()):
        for before, after in _paired(old[shared], new[shared], loosely=len(shared) > 1 and not is_doc(path)):
            kept = values(after)
            if lost := sorted({value for value in values(before) if value not in kept}):
                yield before, after, lost


def scales(unit: str) -> set[float]:
    """Return what a number in that unit may be multiplied by in code: 30 seconds may be 30, 30000 or 0.5."""
    names = {unit.lower(), unit.lower().removesuffix("s")} - {""}
    factors = {1.0}
    for dimension in _DIMENSIONS:
        for size, known in dimension.items():
            if names.intersection(known.split()):
                factors.update(size / other for other in dimension)
    return factors


def _multiplied(product: re.Match[str]) -> str:
    factors = [int(factor.replace("_", "")) for factor in product[0].split("*")]
    return str(math.prod(factors))


def _setting(line: str) -> re.Match[str] | None:
    may_be = line.rstrip(",;)} ").endswith(('"', "'", "rue", "alse"))  # much quicker than the pattern
    return _SETTING.search(line, max(0, len(line) - 80)) if may_be else None


def _by_key(lines: list[str]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for line in lines:
        if len(line) <= _LONGEST_LINE and (NUMBER.search(line) or _setting(line)):
            grouped[key(line)].append(line)
    return grouped


def _paired(old: list[str], new: list[str], *, loosely: bool) -> Iterator[tuple[str, str]]:
    """Pair old and new lines of one key. With `loosely`, a lone line need not have kept the words after its value."""
    if len(old) == len(new):
        for before, after in zip(old, new, strict=True):
            if (loosely and len(old) == 1) or _only_letters(before) == _only_letters(after):
                yield before, after


def _without_hashes(line: str) -> str:
    """An action that is pinned to a commit gives its version in a comment."""
    return _HASH.sub("", line) if "@" in line else line


def _only_letters(line: str) -> str:
    return _NOT_A_LETTER.sub("", _without_hashes(line))
