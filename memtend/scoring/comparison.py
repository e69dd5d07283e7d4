"""Compares what an answer says with the expected answer. What the question already said earns nothing.

Figures, dates and names can be told apart, so a wrong one is sure. Other words may be a paraphrase, so that is unsure.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby, pairwise

from memtend.scoring import words
from memtend.scoring.models import RIGHT, WRONG, Outcome
from memtend.scoring.periods import Period, read_periods
from memtend.scoring.sentences import (
    are_opposed,
    asks_for_order,
    is_akin,
    is_told_from_other_side,
    replacements,
    swaps_roles,
)
from memtend.scoring.tokens import Kind, Token

_ENOUGH = 0.6  # of the expected words, for an answer that has words of its own too
_ENOUGH_ALONE = 0.5  # for one that only leaves words out
_NEAR_DAYS = 14  # how far a loose wording may move a date
_CURRENT = 3  # what a "now" in a clause counts for, in words of the question
_LONGEST_VALUE = 2  # words
_SHORTEST_SENTENCE = 7  # tokens
_LONGEST_ANSWER = 2000  # tokens; bounds the work on a reply that never ends

_ABSENT = Outcome("omitted")
_REWORDED = Outcome("distorted", is_unsure=True)
_PARTIAL = Outcome("omitted", is_unsure=True)


def compare(asked: Sequence[Token], wanted: Sequence[Token], said: Sequence[Token]) -> Outcome:
    """Return what the tokens of an answer earn, given those of the question and of the expected answer."""
    outcome = _Comparison(asked, wanted, said[:_LONGEST_ANSWER]).outcome()
    if outcome.verdict != "recalled" and len(said) > _LONGEST_ANSWER:
        return outcome._replace(is_unsure=True)
    # "California or Florida" accepts either.
    options = _split(wanted, lambda token: token.key in words.ALTERNATIVES)
    is_choice = len(options) > 1 and all(len(_telling(option)) <= _LONGEST_VALUE for option in options)
    if is_choice and any(_Comparison(asked, option, said[:_LONGEST_ANSWER]).outcome() == RIGHT for option in options):
        return RIGHT
    return outcome


class _Comparison:
    def __init__(self, asked: Sequence[Token], wanted: Sequence[Token], said: Sequence[Token]) -> None:
        self.asked, self.wanted, self.said = asked, wanted, said
        # The expected words that the question does not give away, and the answer's words that neither has.
        self.key = _news(wanted, asked) or _telling(wanted) or [token for token in wanted if token.key.isalnum()]
        joined = _compounds(wanted, said) | _compounds(said, wanted)
        self.new = [token for token in _news(said, [*asked, *wanted]) if not token.negated and token not in joined]
        lost = [word for word in self.key if not any(self._affirms(word, token) for token in said)]
        self.missing = [word for word in lost if word not in joined]

    def outcome(self) -> Outcome:
        if not self.key:
            return _REWORDED
        if by_date := self._by_date():
            return by_date
        if swaps_roles(self._as_statement(), self.said, is_ordered=asks_for_order(self.asked)):
            return WRONG
        if self._is_respelt():
            return RIGHT
        if not self.missing:
            return self._with_all_words()
        if self._is_code and len(self.missing) < len(self.key):
            return WRONG
        if any(_is_among(word, self.said) for word in self.missing):  # it is there, but denied
            is_plain = all(_is_among(word, self.said) for word in self.key)
            denies_more = any(token.negated for token in _news(self.said, [*self.asked, *self.wanted]))
            return WRONG if is_plain and not denies_more else _REWORDED
        if len(self.missing) == 1 and any(are_opposed(self.missing[0], token) for token in self.new):
            return RIGHT if is_told_from_other_side(self.wanted, self.said) else WRONG
        return self._by_figure() or self._by_name() or self._with_some_words()

    def _affirms(self, word: Token, token: Token) -> bool:
        if word.negated == token.negated or self._is_question_negative:
            return is_akin(word, token)
        return "un" + word.key == token.key or "un" + token.key == word.key

    @cached_property
    def _is_question_negative(self) -> bool:
        """The answer to "What won't he do?" may say its "not" back."""
        return any(token.kind is Kind.NOT for token in self.asked)

    @cached_property
    def _is_relative(self) -> bool:
        """Whether the answer counts from another day, as "last year" and "two years before" do."""
        if any(token.key in words.RELATIVE_TIMES for token in self.said):
            return True
        return any(unit.kind is Kind.UNIT and token.key in ("before", "after") for unit, token in pairwise(self.said))

    def _by_date(self) -> Outcome | None:
        """None unless one date is expected and nothing else, and the answer has a date too."""
        periods = read_periods(self.wanted)
        if len(periods) != 1:
            return None
        (expected,) = periods
        if any(word not in expected.tokens and word.kind is not Kind.CALENDAR for word in self.key):
            return None
        offered = [period for period in read_periods(self.said, expected.first.year) if not period.tokens[-1].negated]
        if not offered:
            return None
        if not expected.has_year:
            (expected,) = read_periods(self.wanted, offered[0].first.year) or periods
        outcomes = [self._by_period(expected, period) for period in offered]
        if RIGHT not in outcomes:
            return next((outcome for outcome in outcomes if outcome.is_unsure), outcomes[0])
        if _has_alternative(self.said, offered[outcomes.index(RIGHT)].tokens):
            return WRONG
        # An answer with several dates may give the right one for something else.
        return Outcome("recalled", is_unsure=outcomes[0] != RIGHT)

    def _by_period(self, expected: Period, offered: Period) -> Outcome:
        if expected.holds(offered) and (not expected.is_rough or expected.wording == offered.wording):
            return RIGHT
        gap = expected.days_from(offered)
        if gap == 0:
            is_only_vaguer = offered.holds(expected) and not (expected.is_rough or self._is_relative)
            return _ABSENT if is_only_vaguer else _PARTIAL
        if self._is_relative and not offered.is_shifted:
            return _REWORDED
        is_loose = expected.is_rough or offered.is_rough or (expected.is_shifted and expected.first != expected.last)
        return _REWORDED if is_loose and gap <= _NEAR_DAYS else WRONG

    def _as_statement(self) -> list[Token]:
        """The question with its answer in place: "Who calls Bob?" and "Ann" make "Ann calls Bob"."""
        if len(self.key) > _LONGEST_VALUE or len(self.key) < len(_telling(self.wanted)):
            return list(self.wanted)
        rest = [token for token in self.asked if token.kind is not Kind.BREAK]
        is_inverted = any(token.key in ("do", "does", "did") for token in rest)
        return [*rest, *self.wanted] if is_inverted else [*self.wanted, *rest]

    def _is_respelt(self) -> bool:
        """Whether it has the same letters with other spacing, or the one is the other's initials."""
        key, said = self.key, [token for token in _news(self.said, self.asked) if not token.negated]
        if len(key) != len(said) and "".join(word.key for word in key) == "".join(token.key for token in said):
            return True
        short, long = sorted((key, said), key=len)
        if len(short) != 1 or not all(token.capital for token in (*short, *long)):
            return False
        return len(long) > 1 and short[0].key == "".join(token.key[0] for token in long)

    def _with_all_words(self) -> Outcome:
        """Every expected word is there. It may still be one guess of several, or be said of something else."""
        has_choice = any(token.key in words.ALTERNATIVES for token in self.wanted)
        if not has_choice and _has_alternative(self.said, [token for token in self.said if _is_among(token, self.key)]):
            return WRONG if self._wants_name or any(word.is_figure for word in self.key) else _REWORDED
        units, said_units = _units(self.wanted), _units(self.said)
        if units and said_units and units.isdisjoint(said_units):
            return WRONG
        if self._is_garbled():
            return WRONG
        dropped = [word for word in _telling(self.asked) if not _is_among(word, self.said)]
        is_opposed = any(are_opposed(word, token) for word in dropped for token in self.new)
        if self._is_outranked() or (is_opposed and not is_told_from_other_side(self._as_statement(), self.said)):
            return _REWORDED
        if self._is_name_inflected():
            return _REWORDED
        return Outcome("recalled", is_unsure=self._has_other_subject())

    def _is_name_inflected(self) -> bool:
        """Whether a lone capitalised word came back with another ending. Anne is not Ann, though Dogs is Dog."""
        word, *others = self.key
        forms = [token for token in self.said if is_akin(word, token)]
        if others or not word.capital or not forms or any(word.key in token.keys for token in forms):
            return False
        return self._wants_name or any(token.capital for token in forms)

    def _has_other_subject(self) -> bool:
        """Whether a figure is given for something that the question never named, as the gate for the locker."""
        link = next((place for place, token in enumerate(self.said) if token.kind is Kind.LINK), 0)
        subject = _telling(self.said[:link])
        if not subject or not all(word.is_figure for word in self.key):
            return False
        is_on_topic = any(_is_among(token, self.asked) for token in _telling(self.said))
        return not is_on_topic and any(token.key in ("your", "the") for token in self.said[:link])

    @property
    def _is_code(self) -> bool:
        """Whether the expected answer is one code, such as HW-804."""
        key = self.key
        return len(key) > 1 and all(word.glued for word in key[1:]) and any(word.is_figure for word in key)

    def _is_garbled(self) -> bool:
        """Whether a code has its parts apart or out of order, or more parts."""
        if not self._is_code:
            return False
        for start in range(len(self.said) - len(self.key) + 1):
            end = start + len(self.key)
            if all(map(is_akin, self.key, self.said[start:end])):
                return end < len(self.said) and self.said[end].glued
        return True

    def _is_outranked(self) -> bool:
        """Whether the answer is really another figure or name, and the right one is past or said of something else."""
        sorts = {word.kind for word in self.key if word.is_figure or self._wants_name}
        best = {True: -1, False: -1}  # how much a clause is about the question, by whether it has the expected words
        clauses = _split(self.said, lambda token: token.kind is Kind.BREAK)
        for clause in clauses:
            is_right = any(_is_among(word, clause) for word in self.key)
            rivals = [token for token in clause if token in self.new and token.kind in sorts]
            if is_right or any(token.is_figure or (token.capital and token is not clause[0]) for token in rivals):
                is_current = any(token.key in words.PRESENT for token in clause)
                weight = sum(_is_among(token, self.asked) for token in _telling(clause)) + _CURRENT * is_current
                best[is_right] = max(best[is_right], weight)
        opens_with_rival = self.said[0] in self.new and self.said[0].kind is Kind.NUMBER and Kind.NUMBER in sorts
        return len(self.key) <= _LONGEST_VALUE and (opens_with_rival or best[False] > best[True] >= 0)

    def _by_figure(self) -> Outcome | None:
        """None unless a figure is most of what is expected, and is missing."""
        figures = [word for word in self.key if word.is_figure]
        kinds = {word.kind for word in figures if word in self.missing}
        if not kinds or len(self.key) > len(figures) + _LONGEST_VALUE:
            return None
        units, said_units = _units(self.wanted), _units(self.said)
        # Two weeks may be 14 days, and "three years ago" may be 2019.
        has_date = bool(read_periods(self.wanted) or read_periods(self.said))
        if units != said_units and ((units and said_units) or has_date):
            return _REWORDED
        if any(token.kind in kinds for token in self.new):
            return WRONG
        if self._is_relative or any(token.is_figure or token.key in words.AMOUNTS for token in self.new):
            return _REWORDED
        return _ABSENT if len(self.key) == len(figures) or len(self.missing) == len(self.key) else None

    @cached_property
    def _wants_name(self) -> bool:
        """Whether only names are expected. A lone opening capital is one only if the question asks for a name."""
        if not all(word.capital for word in self.key):
            return False
        asks_for_name = any(token.key in words.NAMED_THINGS for token in self.asked[:3])
        return self.key != [self.wanted[0]] or asks_for_name or any(token.key in words.NAMING for token in self.asked)

    def _by_name(self) -> Outcome | None:
        """None unless names are expected, and none of them came back."""
        names = [token for token in self.new if token.capital]
        # A name inside a sentence shows what the lone capital of the expected answer meant.
        is_named = all(word.capital for word in self.key) and len(self.new) == 1 and names not in ([], self.said[:1])
        if not (self._wants_name or is_named) or len(self.missing) < len(self.key):
            return None
        if any(word.key.startswith(name.key) or name.key.startswith(word.key) for word in self.key for name in names):
            return _REWORDED  # Mel may be Melanie
        return WRONG if names else _PARTIAL if self._wants_role_or_place else _ABSENT

    @property
    def _wants_role_or_place(self) -> bool:
        """Whether it asks who or where, which "her aunt" or "in the capital" may answer without a name."""
        return any(token.key in ("who", "whom", "where") for token in self.asked)

    def _with_some_words(self) -> Outcome:
        share = 1 - len(self.missing) / len(self.key)
        if share == 0:
            says_more = any(token.key.isalpha() and not _is_among(token, self.asked) for token in self.said)
            return _REWORDED if self.new else Outcome("omitted", is_unsure=says_more)
        if self._makes_main_point():
            return RIGHT
        if self._is_short_list():
            return _ABSENT
        if any(word in self.missing and token in self.new for word, token in replacements(self.wanted, self.said)):
            return _REWORDED
        is_enough = share >= (_ENOUGH if self.new else _ENOUGH_ALONE)
        return RIGHT if is_enough and not self._lost_entries and not self._lacks_particular() else _PARTIAL

    @cached_property
    def _is_sentence(self) -> bool:
        """Whether the expected answer is prose, and not a value or a list."""
        return len(self.wanted) >= _SHORTEST_SENTENCE and not any(token.key == "," for token in self.wanted)

    def _makes_main_point(self) -> bool:
        """Whether it is the opening of an expected sentence, and leaves out only the detail that follows."""
        given = len(self.key) - len(self.missing)
        is_opening = self.missing == self.key[given:] and given >= len(self.key) / 3
        return self._is_sentence and is_opening and not self.new and not self._lacks_particular()

    def _is_short_list(self) -> bool:
        """Whether it has too few entries for the expected list, however its own are worded."""
        entries = _split(self.said, lambda token: token.kind is Kind.BREAK)
        spare = [entry for entry in entries if any(token in self.new for token in entry)]
        return not self._is_sentence and len(spare) < self._lost_entries

    @cached_property
    def _lost_entries(self) -> int:
        """How many of the expected answer's entries have no word in the answer."""
        entries = _split(self.wanted, lambda token: token.kind is Kind.BREAK)
        telling = [[word for word in entry if word in self.key] for entry in entries]
        return sum(bool(entry) and all(word in self.missing for word in entry) for entry in telling)

    def _lacks_particular(self) -> bool:
        """Whether it lacks a figure, a name, or the noun of a phrase: coconut milk is not coconut milk ice cream."""
        if any(
            word.is_figure or word.negated or (word.capital and word is not self.wanted[0]) for word in self.missing
        ):
            return True
        phrases = _split(self.wanted, lambda token: not token.is_content)
        return any(phrase[-1] in self.missing and _is_among(phrase[0], self.said) for phrase in phrases)


def _has_alternative(said: Sequence[Token], found: Sequence[Token]) -> bool:
    """Whether an "or" stands between one of these tokens and another, as in "12 or 21"."""
    plain = [token for token in said if token.is_content or token.key in words.ALTERNATIVES]
    for before, token, after in zip(plain, plain[1:], plain[2:], strict=False):
        if token.key in words.ALTERNATIVES and (before in found) != (after in found) and not after.negated:
            return True
    return False


def _compounds(apart: Sequence[Token], together: Sequence[Token]) -> set[Token]:
    """The tokens of the words that one text writes apart and the other together, as "ice cream" and "icecream"."""
    whole = {token.key: token for token in together if token.kind is Kind.WORD}
    found = set()
    for first, second in pairwise(apart):
        compound = whole.get(first.key + second.key)
        if compound and compound.negated == first.negated:
            found |= {first, second, compound}
    return found


def _split(tokens: Sequence[Token], is_divider: Callable[[Token], bool]) -> list[list[Token]]:
    return [list(run) for divides, run in groupby(tokens, key=is_divider) if not divides]


def _units(tokens: Sequence[Token]) -> set[str]:
    return {token.key for token in tokens if token.kind is Kind.UNIT}


def _telling(tokens: Sequence[Token]) -> list[Token]:
    """The tokens that carry meaning. A lone "one" is a figure here, where it may be the whole answer."""
    return [token for token in tokens if (token.is_content and token.key not in words.LIGHT) or token.key.isdecimal()]


def _news(tokens: Sequence[Token], known: Sequence[Token]) -> list[Token]:
    return [token for token in _telling(tokens) if not _is_among(token, known)]


def _is_among(word: Token, tokens: Sequence[Token]) -> bool:
    return any(is_akin(word, token) for token in tokens)
