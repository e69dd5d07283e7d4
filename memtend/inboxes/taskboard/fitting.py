"""Makes others' text safe for the board, and fits it to limits that count UTF-8 bytes."""

import re
from collections.abc import Iterable, Iterator

from memtend.text.masking import masked

BODY_BYTES = 3800  # of a note's 4000; the rest is for its header
_LINE_BYTES = 1000
# What could break a line, reorder it or fail to encode.
_UNRULY = re.compile("[\0-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str, limit: int) -> str:
    line = _spelt_out(" ".join(masked(text).split()))
    return line if len(line.encode()) <= limit else f"{_head(line, limit - 3)}..."


def quoted(text: str) -> list[str]:
    """Every line begins with a bar, and none of our own does, so the text cannot pass for our words."""
    return list(barred(masked(text).split("\n")))


def barred(masked_lines: Iterable[str]) -> Iterator[str]:
    for line in masked_lines:
        rest, bar = _spelt_out(line), "| "
        while True:
            piece = _head(rest, _LINE_BYTES)
            yield bar + piece
            rest, bar = rest[len(piece) :], "|~"
            if not rest:
                break


def bodies(lines: Iterable[str]) -> list[str]:
    packed: list[str] = []
    for line in lines:
        if packed and len(f"{packed[-1]}\n{line}".encode()) <= BODY_BYTES:
            packed[-1] += f"\n{line}"
        else:
            packed.append(line)
    return packed


def _head(text: str, limit: int) -> str:
    return text[:limit].encode()[:limit].decode(errors="ignore")


def _spelt_out(line: str) -> str:
    return _UNRULY.sub(lambda match: ascii(match[0]).strip("'"), line)
