"""Compares two sentences that share their words: who does what to whom, and which word took another's place."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from memtend.scoring import words
from memtend.scoring.tokens import Kind, Token

_LONGEST_SENTENCE = 120  # tokens; bounds the work on a reply that never draws breath
_BREAK = ","


class _Part(NamedTuple):
    """A word of a sentence's skeleton."""

    root: str
    kind: Kind


def root(token: Token) -> str:
    """Return what a word shares with its other forms, as `allergy` does with `allergic`."""
    return _root(token.key) if token.kind in (Kind.WORD, Kind.LINK) and token.key.isascii() else token.stem


def is_akin(first: Token, second: Token) -> bool:
    """Return whether two tokens are one figure, or forms of one word. Two names must be spelt alike."""
    if first.key in second.keys or second.key in first.keys:
        return True
    if first.capital and second.capital and first.key.removesuffix("s") != second.key.removesuffix("s"):
        return first.key.endswith("ing") != second.key.endswith("ing") and root(first) == root(second)
    return first.kind is second.kind is Kind.WORD and (first.stem == second.stem or root(first) == root(second))


def are_opposed(first: Token, second: Token) -> bool:
    """Return whether two words rule each other out, as `bought` and `sold` do, or `red` and `blue`."""
    if first.negated != second.negated:
        return False
    if any(prefix + first.key == second.key or prefix + second.key == first.key for prefix in ("un", "dis", "non")):
        return True
    senses = _senses()
    one, other = senses.get(root(first), {}), senses.get(root(second), {})
    return any(other.get(contrast, sense) != sense for contrast, sense in one.items())


def is_told_from_other_side(expected: Sequence[Token], said: Sequence[Token]) -> bool:
    """Return whether both tell of one exchange, as "Ann bought it" and "I sold it to Ann" do."""
    for giving, taking in words.EXCHANGES:
        for one, other in ((expected, said), (said, expected)):
            if _is_other_party(one, taking, other, giving, "to") or _is_other_party(one, giving, other, taking, "from"):
                return True
    return False


def asks_for_order(tokens: Sequence[Token]) -> bool:
    """Return whether a label or a question makes the order of a list matter."""
    return any(token.key in words.ORDERINGS for token in tokens)


def swaps_roles(expected: Sequence[Token], said: Sequence[Token], *, is_ordered: bool = False) -> bool:
    """Return whether two things have changed places around the words that relate them.

    "A calls B" is not "B calls A", but it is "B is called by A". A plain list has an order only if `is_ordered`.
    """
    if is_told_from_other_side(expected, said):
        return False
    shared = {root(token) for token in expected} & {root(token) for token in said}
    first, second = _skeleton(expected, shared, is_ordered), _skeleton(said, shared, is_ordered)
    for start, other, length in _common_runs(first, second):
        if _is_symmetric(first[start : start + length], first):
            continue
        before, after = first[:start], first[start + length :]
        said_before, said_after = second[:other], second[other + length :]
        if _have_crossed(before, after, said_before, said_after) and _have_crossed(
            said_before, said_after, before, after
        ):
            return True
    return _reverses_direction(first, second) or _moves_count(first, second)


def replacements(expected: Sequence[Token], said: Sequence[Token]) -> Iterator[tuple[Token, Token]]:
    """Yield each word that was lost with a new word that stands where it stood, beside the same neighbour."""
    own, theirs = _content(expected), _content(said)
    new = [place for place, token in enumerate(theirs) if not any(is_akin(token, word) for word in own)]
    for place, lost in enumerate(own):
        if any(is_akin(lost, token) for token in theirs):
            continue
        for other in new:
            if any(_are_akin_at(own, place + step, theirs, other + step) for step in (-1, 1)):
                yield lost, theirs[other]


@lru_cache(maxsize=16384)
def _root(word: str) -> str:
    from snowballstemmer import stemmer  # it loads every language, and most items never need it

    # A stemmer keeps state, so threads cannot share one.
    stem: str = stemmer("english").stemWord(words.IRREGULAR_FORMS.get(word, word))
    return stem.removesuffix("i") if len(stem) > 4 else stem


@lru_cache(maxsize=1)
def _senses() -> dict[str, dict[int, int]]:
    """For each root, its side in each of the contrasts that it takes part in."""
    senses: dict[str, dict[int, int]] = {}
    for contrast, sides in enumerate(words.CONTRASTS):
        for sense, side in enumerate(sides):
            for word in side:
                senses.setdefault(_root(word), {})[contrast] = sense
    return senses


def _content(tokens: Sequence[Token]) -> list[Token]:
    return [token for token in tokens[:_LONGEST_SENTENCE] if token.is_content]


def _is_other_party(one: Sequence[Token], verb: str, other: Sequence[Token], converse: str, preposition: str) -> bool:
    """Whether the subject of the verb in one sentence follows the converse and its preposition in the other."""
    before, after = _around(one, verb)
    rest = _around(other, converse)[1]
    if not (after and rest) or any(token.key == "by" for token in (*after, *rest)):  # a passive has another subject
        return False
    party = _content(_around(rest, preposition)[1])[:1]
    return any(is_akin(word, token) for word in party for token in before)


def _around(tokens: Sequence[Token], word: str) -> tuple[Sequence[Token], Sequence[Token]]:
    """What stands before the first form of a word, and what after. Both are empty if it is not there."""
    for place, token in enumerate(tokens[:_LONGEST_SENTENCE]):
        if root(token) == _root(word) or token.key == word:
            return tokens[:place], tokens[place + 1 :]
    return (), ()


def _are_akin_at(first: list[Token], place: int, second: list[Token], other: int) -> bool:
    return 0 <= place < len(first) and 0 <= other < len(second) and is_akin(first[place], second[other])


def _skeleton(tokens: Sequence[Token], shared: set[str], is_ordered: bool) -> list[_Part]:
    """The words that both sentences have, with those that relate them, in the active voice."""
    parts: list[_Part] = []
    for is_joint, run in groupby(tokens[:_LONGEST_SENTENCE], key=_is_joint):
        if is_joint:
            is_sequence = is_ordered or any("then" in token.keys for token in run)
            added = [_Part("before", Kind.FILLER) if is_sequence else _Part(_BREAK, Kind.BREAK)]
        else:
            added = _in_one_direction([part for token in run for part in _parts_of(token, shared)])
        for part in added:
            if parts[-1:] != [part]:
                parts.append(part)
    return parts


def _is_joint(token: Token) -> bool:
    return token.kind is Kind.BREAK or "then" in token.keys or token.key in words.ALTERNATIVES


def _parts_of(token: Token, shared: set[str]) -> list[_Part]:
    if token.key in words.RELATIONS:
        return [_Part(words.SAME_RELATIONS.get(token.key, token.key), Kind.FILLER)]
    if token.key in words.COPULAS:
        return [_Part("is", Kind.LINK)]
    is_verb = token.kind is Kind.LINK or token.key in words.FILLER_VERBS
    if (token.kind in (Kind.FILLER, Kind.NOT) and not is_verb) or root(token) not in shared:
        return []
    word = _Part(root(token), Kind.WORD if is_verb else token.kind)
    return [word, _Part("'s", Kind.FILLER)] if token.owns else [word]


def _in_one_direction(clause: list[_Part]) -> list[_Part]:
    """Turn "B is called by A" into "A calls B", and "B after A" into "A before B"."""
    for place, part in enumerate(clause[1:-1], 1):
        left, right = clause[:place], clause[place + 1 :]
        if part.root == "by" and len(left) > 2 and left[-2].root == "is":
            return [*right, left[-1], *left[:-2]]
        if part.root in words.CONVERSES:
            return [*right, _Part(words.CONVERSES[part.root], Kind.FILLER), *left]
    return clause


def _common_runs(first: list[_Part], second: list[_Part]) -> Iterator[tuple[int, int, int]]:
    """Where each run that both have starts in each, and its length. Only those with a word on either side."""
    for start in range(1, len(first)):
        for other in range(1, len(second)):
            if first[start] != second[other] or first[start - 1] == second[other - 1]:
                continue
            length, room = 1, min(len(first) - start, len(second) - other)
            while length < room and first[start + length] == second[other + length]:
                length += 1
            if length < room:
                yield start, other, length


def _is_symmetric(relation: list[_Part], sentence: list[_Part]) -> bool:
    """Whether it reads the same from both ends, as "and", "is" and "works with" do."""
    if any(part.root in map(_root, words.MUTUAL) for part in relation):
        return True
    if len(relation) > 1 and relation[-1].root == "with":  # alone it has a direction: "replace A with B"
        return True
    if any(part.kind is Kind.BREAK for part in relation):  # a word that each entry of a list has relates nothing
        relation = [part for part in relation if part.kind is Kind.BREAK or sentence.count(part) == 1]
    is_joint = all(part.kind in (Kind.BREAK, Kind.LINK) for part in (relation[0], relation[-1]))
    return is_joint or not any(part.kind in (Kind.WORD, Kind.FILLER) for part in relation)


def _have_crossed(before: list[_Part], after: list[_Part], left: list[_Part], right: list[_Part]) -> bool:
    """Whether what ends `left` stood only `after` the relation, and what opens `right` only `before` it."""
    one, other = left[-1], right[0]
    if one.kind is not other.kind or one.kind in (Kind.FILLER, Kind.LINK, Kind.BREAK):
        return False
    return one in after and one not in before and other in before and other not in after


def _reverses_direction(first: list[_Part], second: list[_Part]) -> bool:
    """Whether "from A to B" became "to A from B"."""

    def ends(parts: list[_Part]) -> list[str | None]:
        following = {part.root: parts[place + 1].root for place, part in enumerate(parts[:-1])}
        return [following.get("from"), following.get("to")]

    source, goal = ends(first)
    return source is not None and goal is not None and source != goal and ends(second) == [goal, source]


def _moves_count(first: list[_Part], second: list[_Part]) -> bool:
    """Whether "two cats and a dog" became "a cat and two dogs"."""

    def counted(parts: list[_Part]) -> dict[_Part, _Part]:
        """What each number counts, in the entries of a list."""
        entries = [list(entry) for is_break, entry in groupby(parts, lambda part: part.root == _BREAK) if not is_break]
        pairs = [entry[-2:] for entry in entries if [part.kind for part in entry[-2:]] == [Kind.NUMBER, Kind.WORD]]
        return {number: noun for number, noun in pairs if len(entries) > 1 and parts.count(number) == 1}

    said = counted(second)
    return any(said.get(number, noun) != noun for number, noun in counted(first).items())
