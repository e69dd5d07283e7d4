"""The signs that a memory may be false. None is proof, so each is only a reason to show the memory to a judge.

On real corrections, what the code has lost tells far more than what it has gained or that a related file has changed.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memtend.checks.wording import number_words
from memtend.code.languages import is_doc, is_test
from memtend.git import Commit, Snapshot
from memtend.git.index import Change, LineEdit
from memtend.search.facts import (
    absent_names,
    denied_files,
    folders_to_list,
    is_absent,
    missing_paths,
    names_only_in_tests,
)
from memtend.search.index import is_searched
from memtend.search.passages import Hit, hits_in, written_since
from memtend.search.query import Query
from memtend.search.terms import terms_in, terms_of, words_in

_TERMS, _PIECES, _LINES = 10, 12, 3
# The scores from which a line is taken to speak of the same thing as a memory.
_LOOSELY, _CLOSELY, _PLAINLY = 15, 40, 60
_SAME_KEY = 10  # what the words around a value must weigh
_MOST_USES = 150  # a name in more pieces than this is defined all over the place
_CHANGES_EACH = 2


class Sign(NamedTuple):
    """A reason to doubt a memory, with the change that gave it, if any."""

    weight: int  # 2 for what is often so of a false memory, 1 for what is sometimes, 0 for what can only be checked
    detail: str
    commit: Commit | None = None
    path: str = ""


class Signs:
    """Finds the signs against some memories of one repository, for which it goes through the history once."""

    def __init__(self, snapshot: Snapshot, queries: Sequence[Query]) -> None:
        self._snapshot = snapshot
        absent = {spelling for query in queries for word in _absent_words(query) for spelling in (word, word.lower())}
        self._removals = snapshot.index.removals(absent, _is_product)
        names = {word for query in queries for word in _rare_names(query)}
        self._redefinitions = snapshot.index.removals(names, _is_product, leading=True)
        self._edits: dict[str, dict[str, list[LineEdit]]] = {}
        self._last_lines: tuple[Query, list[Hit]] | None = None

    def since(self, query: Query, position: int) -> list[Sign]:
        """Return the changes that bear on a memory, after a position in the history."""
        if position == 0:
            return []
        signs = list(self._losses(query, position))
        signs += _changed_listings(query, position)
        signs += _denied_but_added(query, position)
        # Once it is in doubt, a judgement should not outlive a change to any line that the judge may have gone by.
        closest = [hit for hit in self._lines(query) if hit.score >= (_LOOSELY if signs else _CLOSELY)]
        for hit in written_since(closest, position, query):
            if commit := _writer(hit, position, self._snapshot):
                signs.append(Sign(0, f"{hit.path} changed in {commit.short}", commit, hit.path))
        return signs

    def standing(self, query: Query) -> list[Sign]:
        """Return the signs that hold however new a memory is. Whoever last edited it may not have checked all of it."""
        signs = [Sign(1, f"`{name}` occurs nowhere in the code or configuration") for name in absent_names(query)]
        signs += [Sign(1, f"`{name}` occurs only in tests") for name in names_only_in_tests(query)]
        signs += [Sign(1, f"`{claim.text}` is no file or folder that git knows") for claim in missing_paths(query)]
        signs += [
            sign._replace(weight=sign.weight - 1) for sign in self._losses(query, len(self._snapshot.history.commits))
        ]
        if signs:
            return signs
        has_number = _gives_number(query)
        for hit in self._lines(query):
            if hit.score >= (_LOOSELY if has_number else _PLAINLY):
                return [Sign(0, f"{hit.path} speaks of the same, and the memory has never been reviewed")]
        return []

    def _losses(self, query: Query, position: int) -> Iterator[Sign]:
        for word in _absent_words(query):
            changes = self._removals.get(word) or self._removals.get(word.lower(), [])
            for commit, path in _latest(changes, position):
                yield Sign(2, f"`{word}` left {path} in {commit.short}", commit, path)
        for number in dict.fromkeys(mention.text for mention in query.mentions.numbers):
            for commit, path in _latest(self._replacements(number, query), position):
                yield Sign(2, f"{number} was replaced in {path} in {commit.short}", commit, path)
        for word in _rare_names(query):
            for commit, path in _latest(self._redefinitions.get(word, []), position):
                yield Sign(1, f"a line that opened with `{word}` left {path} in {commit.short}", commit, path)

    def _replacements(self, number: str, query: Query) -> list[Change]:
        """The changes that replaced a number on a line that has some of the memory's words."""
        if number not in self._edits:
            self._edits[number] = defaultdict(list)
            for edit in self._snapshot.index.edits_by_value.get(number, []):
                for term in terms_in(edit.old) if is_searched(edit.change.path) else ():
                    self._edits[number][term].append(edit)
        shared: dict[LineEdit, float] = defaultdict(float)
        for term, weight in query.weights.items():
            if term in query.own_terms and not term[0].isdigit():
                for edit in dict.fromkeys(self._edits[number].get(term, [])):
                    shared[edit] += weight
        changes = {edit.change for edit, weight in shared.items() if weight > _SAME_KEY}
        return sorted(changes, key=lambda change: (change.position, change.path))

    def _lines(self, query: Query) -> list[Hit]:
        """The few lines of the product's own code that match a memory best."""
        if self._last_lines is None or self._last_lines[0] is not query:
            pieces = [
                piece for piece in query.index.best(list(query.weights)[:_TERMS], _PIECES) if _is_product(piece.path)
            ]
            hits = [hit for hit in hits_in(pieces, query) if hit.terms & query.own_terms]
            self._last_lines = query, sorted(hits, key=lambda hit: -hit.score)[:_LINES]
        return self._last_lines[1]


def _is_product(path: str) -> bool:
    return is_searched(path) and not is_doc(path) and not is_test(path)


def _latest(changes: list[Change], position: int) -> list[tuple[Commit, str]]:
    committed = [(commit, path) for commit, path in changes[: _CHANGES_EACH * 8] if commit]
    return [(commit, path) for commit, path in committed if commit.position < position][:_CHANGES_EACH]


def _absent_words(query: Query) -> list[str]:
    words = dict.fromkeys(words_in(query.mentions.memory.text))
    return [word for word in words if len(word) > 3 and word.isascii() and is_absent(word, query)]


def _rare_names(query: Query) -> list[str]:
    words = [word for word in dict.fromkeys(words_in(" ".join(query.names))) if len(word) > 3 and word.isascii()]
    return [word for word in words if any(query.index.uses(whole) < _MOST_USES for whole in terms_of(word)[:1])]


def _gives_number(query: Query) -> bool:
    words = words_in(query.mentions.prose.lower())
    return bool(query.mentions.numbers) or not number_words().keys().isdisjoint(words)


def _changed_listings(query: Query, position: int) -> Iterator[Sign]:
    """A folder that the memory cites has gained or lost an entry."""
    snapshot = query.index.snapshot
    history = snapshot.history
    for folder in folders_to_list(query):
        for entry in history.paths.children(folder):
            files = history.paths.under(entry) or [entry]
            was_there = any(history.existed(file, position) for file in files)
            if was_there and entry not in snapshot.committed and (commit := history.removal(entry)):
                yield Sign(1, f"{entry} was removed in {commit.short}", commit)
            elif not was_there and entry in snapshot.committed:
                first = max(history.touching(file)[-1] for file in files)
                if first.position < position:
                    yield Sign(0, f"{entry} was added in {first.short}", first)


def _denied_but_added(query: Query, position: int) -> Iterator[Sign]:
    """The memory says that there is none of something, and the first file of that name has come since."""
    history = query.index.snapshot.history
    for files in denied_files(query).values():
        firsts = [(commits[-1], file) for file in files if (commits := history.touching(file))]
        if firsts and max(firsts)[0].position < position:
            commit, file = max(firsts)
            yield Sign(2, f"{file} was added in {commit.short}", commit)


def _writer(hit: Hit, position: int, snapshot: Snapshot) -> Commit | None:
    """The oldest commit after which the file had the line, so that later ones to the file do not change the answer."""
    commits = snapshot.history.touching(hit.path, since=position)
    snapshot.past.prefetch_at((hit.path, commit.position) for commit in commits)
    return next(
        (commit for commit in reversed(commits) if hit.text in snapshot.past.at(hit.path, commit.position)), None
    )
