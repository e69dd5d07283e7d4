"""The few lines of today's source that bear most on a memory.

BM25 chooses pieces. A prompt has room for only about a hundred lines, so each line of those is then weighed.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from memtend.code.languages import is_doc, is_sample, is_test
from memtend.git.paths import name, parent
from memtend.search.index import Piece
from memtend.search.query import Query
from memtend.search.terms import terms_in

_PIECES, _CITED_PIECES, _PIECES_BY_NAME = 100, 20, 12
_PASSAGES, _WIDE_PASSAGES = 45, 6
_REACH = 3  # lines on either side that count as near
# What a term counts for when it is not on the line itself.
_NEAR, _IN_PATH, _IN_PIECE = 0.5, 0.5, 0.25
_TERM_FADE = 0.8  # what is left of a term's weight each time that it is shown
_IF_DEFINED = 1.8
_IF_NEW = 1.4  # for a line that was written after the memory
_LONGEST_BLOCK, _LONGEST_COMMENT, _LONGEST_TABLE = 18, 3, 30  # lines

_DEFINITION = re.compile(
    r"\s*(?:[\w()]+ ){0,3}(?:def|class|func|fn|fun|function|struct|enum|interface|type|const|va[lr]|trait) "
    r"(?:\([^()]*\) )?(\w+)"
    r"|\s*(?:pub|public|private|protected|internal) (?:[\w<>?,\[\]]+ ){0,4}\$?(\w+)"
    r"""|\s*["']?([\w:.-]+?)["']? ?[:=](?!:)"""
)
_MANIFESTS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), "package.json"),
    **dict.fromkeys(("uv", "poetry", "pdm"), "pyproject.toml"),
    "cargo": "Cargo.toml",
    "composer": "composer.json",
    "swift": "Package.swift",
    "deno": "deno.json",
}
_ENTRY_POINTS = re.compile(r"""\s*("(scripts|tasks)": \{$|\[[\w.]+\.scripts\]|\[\[bin\]\]|\.executable\()""")
_END_OF_TABLE = re.compile(r"\s*([)}\[]|$)")
_COMMENT = re.compile(r"\s*(#|//|/?\*|@|\[\w)")  # or an annotation


@dataclass(frozen=True)
class Hit:
    """A line that has some of a memory's terms."""

    path: str
    line: int  # from 0
    text: str
    terms: frozenset[str]  # on the line itself
    gains: dict[str, float]  # what each term on it or around it adds to its score

    @property
    def score(self) -> float:
        return sum(self.gains.values())


def find_passages(query: Query, since: int | None = None) -> list[Piece]:
    """Return runs of lines that do not overlap, the most telling first.

    `since` is the position in the history at which the memory was last known true.
    """
    hits = sorted(hits_in(_candidates(query), query), key=lambda hit: -hit.score)[: _PASSAGES * 15]
    new = {(hit.path, hit.line) for hit in written_since(hits, since, query)} if since else set()
    terms_left = dict.fromkeys(query.weights, 1.0)

    def worth(hit: Hit) -> float:
        factor = _IF_NEW if (hit.path, hit.line) in new else 1
        return factor * sum(terms_left[term] * gain for term, gain in hit.gains.items())

    passages = list(_entry_points(query))
    hits = [hit for hit in hits if not any(_covers(passage, hit) for passage in passages)]
    while hits and len(passages) < _PASSAGES:
        best = max(hits, key=worth)
        passage = _around(best, query.index.lines(best.path), passages)
        passages.append(passage)
        for term in best.terms:
            terms_left[term] *= _TERM_FADE
        hits = [hit for hit in hits if not _covers(passage, hit) and hit.text != best.text]
    return passages


def hits_in(pieces: list[Piece], query: Query) -> Iterator[Hit]:
    """Yield each line of the pieces that has one of the query's terms."""
    weights = query.weights
    for piece, lines in query.index.terms_by_line(pieces).items():
        text = query.index.lines(piece.path)
        if _is_the_note(piece, text, query):
            continue
        matches = [frozenset(terms & weights.keys()) for terms in lines]
        around = dict.fromkeys(frozenset().union(*matches), _IN_PIECE)
        around |= dict.fromkeys(terms_in(piece.path) & weights.keys(), _IN_PATH)
        standing = _standing(piece.path, query)
        for number, terms in enumerate(matches):
            if not terms:
                continue
            near = frozenset().union(*matches[max(number - _REACH, 0) : number + _REACH + 1])
            shares = around | dict.fromkeys(near, _NEAR) | dict.fromkeys(terms, 1.0)
            line = text[piece.start + number]
            if not is_doc(piece.path):
                shares |= dict.fromkeys(_defined_by(line) & terms, _IF_DEFINED)
            # A long line has many terms by chance, and one with only those of a heading is beside the point.
            factor = standing * (1 if terms & query.own_terms else 0.6) / (1 + len(lines[number]) / 60)
            gains = {term: factor * shares[term] * weights[term] for term in sorted(shares)}
            yield Hit(piece.path, piece.start + number, line.strip(), terms, gains)


def written_since(hits: list[Hit], position: int, query: Query) -> list[Hit]:
    """Return the hits whose file did not have their line at that position in the history."""
    snapshot = query.index.snapshot
    changed = [hit for hit in hits if snapshot.history.touching(hit.path, since=position)]
    snapshot.past.prefetch_at((hit.path, position) for hit in changed)
    return [hit for hit in changed if hit.text not in snapshot.past.at(hit.path, position)]


def _candidates(query: Query) -> list[Piece]:
    """The best pieces of all, and those of each name and of the nearest files, which the rest could crowd out."""
    index = query.index
    pieces = index.best(query.weights, _PIECES)
    for files in filter(None, (query.cited, query.project_files)):
        pieces += index.best(query.weights, _CITED_PIECES, files)
    for term in query.name_terms:
        pieces += index.best([term], _PIECES_BY_NAME)
    return pieces


def _entry_points(query: Query) -> Iterator[Piece]:
    """Where the manifest says what can be run, if the memory has a command for the tool that reads it."""
    manifests = {_MANIFESTS.get(command.words[0].text) for command in query.commands}
    for path in [path for path in query.project_files if name(path) in manifests][:1]:
        lines, end = query.index.lines(path), 0
        for start in [number for number, line in enumerate(lines) if _ENTRY_POINTS.match(line)][:2]:
            start = max(start, end)
            inside = takewhile(lambda line: not _END_OF_TABLE.match(line), lines[start + 1 : start + _LONGEST_TABLE])
            end = start + 1 + len(list(inside))
            if lines[end : end + 1] and lines[end].strip().startswith(("}", ")")):
                end += 1  # which shows that there are no more
            yield Piece(path, start, end)


def _defined_by(line: str) -> set[str]:
    """The terms of the name that a line defines or gives a value."""
    match = _DEFINITION.match(line[:200])
    return terms_in(match[match.lastindex or 0]) if match else set()


def _standing(path: str, query: Query) -> float:
    """How far a file is likely to settle anything. The code decides, and tests and documents only echo it."""
    is_aside = is_test(path) and "test" not in query.own_terms
    if path in query.cited or path in query.project_files:
        return 0.9 if is_aside else 1.3
    standing = 0.45 if is_aside else 0.6 if is_test(path) or is_doc(path) or is_sample(path) else 1.0
    return standing * (1.2 if query.home and f"{parent(path)}/".startswith(query.home) else 1)


def _is_the_note(piece: Piece, lines: list[str], query: Query) -> bool:
    """Whether a piece is of the memory's own file, or of a document that repeats the memory and so proves nothing."""
    if piece.path == query.memory.file:
        return True
    opening = query.memory.text.strip().partition("\n")[0]
    return is_doc(piece.path) and len(opening) > 20 and any(opening in line for line in lines[piece.start : piece.end])


def _covers(passage: Piece, hit: Hit) -> bool:
    return passage.path == hit.path and passage.start <= hit.line < passage.end


def _around(hit: Hit, lines: list[str], shown: list[Piece]) -> Piece:
    """A hit with its neighbours, the comment above it and the block that it opens, as far as they are not yet shown."""
    others = [passage for passage in shown if passage.path == hit.path]
    first = max([0, *(other.end for other in others if other.end <= hit.line)])
    last = min([len(lines), *(other.start for other in others if other.start > hit.line)])
    reach = _REACH if len(shown) < _WIDE_PASSAGES else 1
    start, end = max(hit.line - reach, first), min(hit.line + reach + 1, last)
    if not is_doc(hit.path):
        while start > max(first, hit.line - _LONGEST_COMMENT) and all(map(_COMMENT.match, lines[start - 1 : hit.line])):
            start -= 1
        while end < min(last, hit.line + _LONGEST_BLOCK) and _continues(lines[hit.line], lines[end - 1]):
            end += 1
    while not lines[start].strip():
        start += 1
    while not lines[end - 1].strip():
        end -= 1
    return Piece(hit.path, start, end)


def _continues(opening: str, line: str) -> bool:
    """Whether a line is inside the block that another opens, or goes on with its comment."""
    is_deeper = len(line) - len(line.lstrip()) > len(opening) - len(opening.lstrip())
    return is_deeper or line.strip() == "{" or bool(_COMMENT.match(opening) and _COMMENT.match(line))
