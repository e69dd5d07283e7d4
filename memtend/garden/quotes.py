"""Finds a judge's quote in the evidence that it was shown. A person sees the evidence's own lines, not the judge's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from memtend.errors import MemtendError
from memtend.garden.models import Quote

_MAX_LINES = 24

_HEADER = re.compile(r"(---|@@) (.+?):(\d{1,9})")
_TOKEN = re.compile(r"\w+|[^\w\s`\"'“”‘’]")  # models change spaces and quotation marks
_WORD = re.compile(r"[^\W_]+")
_SIGN = re.compile(r"^\s*[-+](?!-)")
# What a model puts in a quote that is no part of it: a header, a fence, a gap, or a word for having no quote.
_FILLER = re.compile(r"(---|@@) \S.*|```\w*|\W*+(n/a|none|null)?\W*", re.IGNORECASE)
_EMPTY_WORDS = frozenset(
    """a an and are as at be break by catch class const continue def do done else end export fi finally fn for from
    func function if import in is it let new nil none null of on or pass private pub public return self static the
    then this to try var void with""".split()
)


class QuoteError(MemtendError):
    """The judge quoted what is not in the evidence."""


def find_quotes(quote: str, parts: Sequence[str]) -> list[Quote]:
    """Return the whole lines of the evidence that the quote is from, each on its own. With no quote there are none.

    Raises `QuoteError` if any of it is in none of the parts. Lines that are only punctuation or keywords are left out.
    """
    passages = [list(_lines_of(part)) for part in parts]
    written = _written_lines(quote)
    # As a whole first, since a short line alone may also occur somewhere else.
    if written and (found := _find(written, passages)):
        return found if _says_something(" ".join(written), found) else []
    lines: list[Quote] = []
    for line in written:
        if not (found := _find([line], passages)):
            raise QuoteError("it is not in the evidence")
        if _says_something(line, found):
            lines += found
    return list(dict.fromkeys(lines))


def only_repeats(quote: str, note: str) -> bool:
    """Return whether the quote has no word that the note lacks."""
    return _words(" ".join(_written_lines(quote))) <= _words(note)


def joined(lines: Sequence[Quote]) -> tuple[Quote, ...]:
    """Return the first few lines, with those that follow one another in a file as one quote."""
    quotes: list[Quote] = []
    for line in lines[:_MAX_LINES]:
        if quotes and _continues(quotes[-1], line):
            quotes[-1] = replace(quotes[-1], text=f"{quotes[-1].text}\n{line.text}")
        else:
            quotes.append(line)
    return tuple(quotes)


def _written_lines(quote: str) -> list[str]:
    return [line for line in quote.split("\n") if not _FILLER.fullmatch(line.strip())]


def _continues(quote: Quote, line: Quote) -> bool:
    if quote.line is None or (quote.file, quote.is_removed) != (line.file, line.is_removed):
        return False
    return line.line == quote.line + (0 if quote.is_removed else quote.text.count("\n") + 1)


def _lines_of(part: str) -> Iterator[Quote]:
    """Each line of a passage, a hunk or a list of plain facts. A removed line has the number of the one after it."""
    first, *rest = part.split("\n")
    header = _HEADER.fullmatch(first)
    if not header:
        yield from map(Quote, (first, *rest))
        return
    is_hunk, file, number = header[1] == "@@", header[2], int(header[3])
    for line in rest:
        sign, text = (line[:1], line[1:]) if is_hunk else (" ", line)
        if sign != "\\":  # git's remark that a file has no last line break
            yield Quote(text, file, max(number, 1), is_removed=sign == "-")
            if sign != "-":
                number += 1


def _find(written: list[str], passages: list[list[Quote]]) -> list[Quote] | None:
    """The best place that has these words in a row: one of the same sign, and then one with least else on its lines."""
    wanted = _TOKEN.findall(" ".join(_SIGN.sub("", line) for line in written))
    is_removed = written[0].lstrip().startswith("-")
    places = [place for passage in passages for place in _places(wanted, passage)]
    return min(places, key=lambda lines: (lines[0].is_removed != is_removed, len(_tokens(lines))), default=None)


def _places(wanted: list[str], passage: list[Quote]) -> Iterator[list[Quote]]:
    tokens, owners = [], []
    for index, line in enumerate(passage):
        for token in _TOKEN.findall(_SIGN.sub("", line.text)):
            tokens.append(token)
            owners.append(index)
    for start in range(len(tokens) - len(wanted) + 1) if wanted else ():
        if tokens[start : start + len(wanted)] == wanted:
            yield passage[owners[start] : owners[start + len(wanted) - 1] + 1]


def _says_something(written: str, found: list[Quote]) -> bool:
    """One word is enough only if it is all of its line, as in a list of requirements."""
    telling = _words(written) - _EMPTY_WORDS
    return len(telling) > 1 or (bool(telling) and _words(written) == _words(" ".join(_tokens(found))))


def _tokens(lines: list[Quote]) -> list[str]:
    return _TOKEN.findall(" ".join(line.text for line in lines))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
