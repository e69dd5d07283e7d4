"""The few lines of today's source that bear most on a memory.

BM25 chooses pieces. A prompt has room for only about a hundred lines, so each line of those is then weighed.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memtend.code.languages import is_doc, is_sample, is_test
from memtend.code.manifests import manifests_among
from memtend.git.paths import name, parent, upwards
from memtend.search.index import Piece
from memtend.search.query import Query
from memtend.search.terms import terms_in

_PIECES, _CITED_PIECES = 80, 20
_PASSAGES = 30
_REACH = 3  # lines on either side that count as near
# What a term counts for when it is not on the line itself.
_NEAR, _IN_PATH, _IN_PIECE = 0.5, 0.5, 0.25
# What is left of a term's weight, and of a file's, each time that a passage has shown it.
_TERM_FADE, _FILE_FADE = 0.85, 0.85
_BEFORE, _AFTER = 2, 3
_WIDE_PASSAGES, _WIDE_BEFORE, _WIDE_AFTER = 2, 4, 9

_TASK_FILE = re.compile(r"(GNU)?[Mm]akefile|\.?[Jj]ustfile|Taskfile\.ya?ml|Rakefile|Package\.swift|CMakeLists\.txt")
_DEFINITION = re.compile(
    r"\s*(?:[\w()]+ ){0,3}(?:def|class|func|fn|fun|function|struct|enum|interface|type|const|va[lr]|trait|public) "
    r"""|\s{0,4}["']?[\w:.-]+["']? ?[:=]"""
)


@dataclass(frozen=True)
class Hit:
    """A line that has some of a memory's terms."""

    path: str
    line: int  # from 0
    terms: frozenset[str]  # on the line itself
    gains: dict[str, float]  # what each term on it or around it adds to its score

    @property
    def score(self) -> float:
        return sum(self.gains.values())


def find_passages(query: Query) -> list[Piece]:
    """Return runs of lines that do not overlap, the most telling first."""
    index = query.index
    pieces = index.best(query.weights, _PIECES)
    for files in filter(None, (query.cited, project_files(query))):
        pieces += index.best(query.weights, _CITED_PIECES, files)
    hits = sorted(hits_in(pieces, query), key=lambda hit: -hit.score)[: _PASSAGES * 20]
    passages: list[Piece] = []
    left = dict.fromkeys([*query.weights, *(f"/{hit.path}" for hit in hits)], 1.0)
    while hits and len(passages) < _PASSAGES:
        best = max(hits, key=lambda hit: left[f"/{hit.path}"] * sum(left[t] * gain for t, gain in hit.gains.items()))
        passage = _around(best, index.lines(best.path), passages)
        passages.append(passage)
        for term in best.terms:
            left[term] *= _TERM_FADE
        left[f"/{best.path}"] *= _FILE_FADE
        said = index.lines(best.path)[best.line].strip()
        hits = [hit for hit in hits if not _covers(passage, hit) and index.lines(hit.path)[hit.line].strip() != said]
    return passages


def project_files(query: Query) -> list[str]:
    """Return the manifests and lists of tasks that govern the folder that a memory speaks for."""
    paths, files = query.index.snapshot.paths, []
    for folder in upwards(query.home.rstrip("/")):
        files += [path for path in paths.children(folder) if path in paths.files]
    return [*manifests_among(files), *(path for path in files if _TASK_FILE.fullmatch(name(path)))]


def hits_in(pieces: list[Piece], query: Query) -> Iterator[Hit]:
    """Yield each line of the pieces that has one of the query's terms."""
    weights, governing = query.weights, project_files(query)
    for piece, lines in query.index.terms_by_line(pieces).items():
        text = query.index.lines(piece.path)
        if _is_the_note(piece, text, query):
            continue
        matches = [frozenset(terms & weights.keys()) for terms in lines]
        around = dict.fromkeys(frozenset().union(*matches), _IN_PIECE)
        around |= dict.fromkeys(terms_in(piece.path) & weights.keys(), _IN_PATH)
        standing = _standing(piece.path, query, governing)
        for number, terms in enumerate(matches):
            if not terms:
                continue
            near = frozenset().union(*matches[max(number - _REACH, 0) : number + _REACH + 1])
            shares = around | dict.fromkeys(near, _NEAR) | dict.fromkeys(terms, 1.0)
            line = text[piece.start + number]
            # A long line has many terms by chance.
            factor = standing * (1.2 if _DEFINITION.match(line) else 1) / (1 + len(lines[number]) / 60)
            gains = {term: factor * shares[term] * weights[term] for term in sorted(shares)}
            yield Hit(piece.path, piece.start + number, terms, gains)


def _standing(path: str, query: Query, governing: list[str]) -> float:
    """How far a file is likely to settle anything. The code decides, and tests and documents only echo it."""
    if path in query.cited or path in governing:
        return 0.9 if is_test(path) and not is_test(query.memory.text) else 1.3
    standing = 0.6 if is_test(path) or is_doc(path) or is_sample(path) else 1.0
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
    """The lines around a hit that are not yet shown, with no blank one at either end."""
    before, after = (_WIDE_BEFORE, _WIDE_AFTER) if len(shown) < _WIDE_PASSAGES else (_BEFORE, _AFTER)
    others = [passage for passage in shown if passage.path == hit.path]
    start = max([0, hit.line - before, *(other.end for other in others if other.end <= hit.line)])
    end = min([len(lines), hit.line + after + 1, *(other.start for other in others if other.start > hit.line)])
    while not lines[start].strip():
        start += 1
    while not lines[end - 1].strip():
        end -= 1
    return Piece(hit.path, start, end)
