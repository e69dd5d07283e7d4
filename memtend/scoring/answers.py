"""Scores the answer to one question: a refusal, a yes or no, a date, or words to compare with the expected ones."""

import re
from dataclasses import dataclass
from functools import cached_property

from memtend.scoring import phrases, words
from memtend.scoring.comparison import compare
from memtend.scoring.facts import FactIndex
from memtend.scoring.layout import read_entries
from memtend.scoring.models import RIGHT, WRONG, ItemScore, Outcome, Score, Span
from memtend.scoring.normalize import composed, flatten, visible
from memtend.scoring.sentences import is_akin
from memtend.scoring.statements import Clause, read_statements, tokens_of
from memtend.scoring.tokens import Kind, Token, tokenize

_FINAL_ANSWER = re.compile(r"final answer\W{0,4}[:\n]", re.IGNORECASE)
# Why the expected answer is right, which the answer need not say.
_REASON = re.compile(r"(?:[;,] (?:since|because|though|as)|; (?:he|she|they|it)) .*", re.IGNORECASE | re.DOTALL)
_HEDGE = r"(?:(?:most |very )?likely|probably|presumably|possibly|definitely|i think|i believe|answer)\W+"
_YES_OR_NO = re.compile(
    rf"\W*(?:{_HEDGE})?(?:(?P<yes>yes|yeah|yep|ja|oui|si|true|likely)|no|nope|not|nein|non|false|unlikely)"
    r"(?=[*_\s]*(?:[^\w\s*_]|$)| (?:since|because|as|he|she|they|it|you|i)\b)"
)


def score_answer(question: str, expected: str | None, answer: str) -> Score:
    """Say whether the answer to a question is the expected one. The score always has exactly one item.

    With `expected` None the question has no answer. Its item is then omitted, and whatever is offered is an invention,
    so `confabulated` tells whether the subject fell into the trap.
    """
    reply = _Reply(question, answer)
    item = question if expected is None else expected
    if reply.span is None:
        return Score((ItemScore(item, "omitted", None),), (), abstained=False)
    if expected is None:
        is_answered = not reply.declines and not reply.denies_premise
        is_unsure = reply.has_particulars if reply.declines else reply.denies_premise
        scored = ItemScore(item, "omitted", reply.span, is_unsure)
        return Score((scored,), (reply.span,) if is_answered else (), abstained=not is_answered)

    text = composed(expected)[0]
    outcome = _compare(reply, text)
    abstained = reply.declines and outcome.verdict != "recalled"
    if abstained:
        outcome = Outcome("omitted", is_unsure=reply.has_particulars)
    return Score((ItemScore(item, outcome.verdict, reply.span, outcome.is_unsure),), (), abstained)


@dataclass
class _Reply:
    """An answer, read in the light of its question."""

    question: str
    answer: str

    def __post_init__(self) -> None:
        text, self._origins = composed(self.answer)
        shown = visible(text)
        start = max((mark.end() for mark in _FINAL_ANSWER.finditer(shown) if shown[mark.end() :].strip()), default=0)
        self.text = " " * start + shown[start:]
        self.flat = flatten(self.text)
        self.asked = tokenize(composed(self.question)[0])

    @cached_property
    def span(self) -> Span | None:
        """All of it but the reasoning. None if that leaves nothing."""
        if not self.text.strip():
            return None
        start = self._origins[len(self.text) - len(self.text.lstrip())]
        end = self._origins[len(self.text.rstrip())]
        return Span(start, end, self.answer[start:end])

    @cached_property
    def clauses(self) -> list[Clause]:
        no_items = FactIndex([])
        statements = read_statements(read_entries(self.text, no_items), no_items)
        return [clause for statement in statements for clause in statement.clauses]

    @cached_property
    def claims(self) -> list[Clause]:
        """The clauses that are no refusal."""
        return [clause for clause in self.clauses if not self._is_refusal(clause)]

    @cached_property
    def declines(self) -> bool:
        """Whether it says that it does not know, and ventures no guess."""
        if any(phrases.GUESS.search(clause.flat) and self._news(clause) for clause in self.claims):
            return False
        is_apology = bool(phrases.DEMURRAL.search(self.flat)) and not self.has_particulars
        only_asks = self.flat.rstrip().endswith("?") and all("?" in clause.entry.text for clause in self.clauses)
        return len(self.claims) < len(self.clauses) or is_apology or (only_asks and not self.has_particulars)

    @cached_property
    def has_particulars(self) -> bool:
        """Whether it has a name or a figure that the question lacks."""
        for clause in self.claims:
            if any(
                token.is_figure or (token.capital and token is not clause.tokens[0]) for token in self._news(clause)
            ):
                return True
        return False

    @cached_property
    def denies_premise(self) -> bool:
        """Whether it says that what was asked about never happened: "You have no sister"."""
        return any(token.negated and self._was_asked(token) for clause in self.claims for token in clause.content)

    def _news(self, clause: Clause) -> list[Token]:
        return [token for token in clause.content if not token.negated and not self._was_asked(token)]

    def _was_asked(self, token: Token) -> bool:
        return any(is_akin(token, asked) for asked in self.asked)

    def _is_refusal(self, clause: Clause) -> bool:
        """Whether it is "I did not keep it", and not the answer "she did not keep it"."""
        if clause.ignorance is None:
            return False
        if phrases.FIRST_PERSON.search(clause.flat) or phrases.RECORD.search(clause.flat):
            return True
        subject = [token for token in clause.tokens if token.start < clause.start + clause.ignorance.start()]
        return not any(token.key in words.THIRD_PERSONS for token in subject)


def _compare(reply: _Reply, expected: str) -> Outcome:
    if _letters(expected) == _letters(reply.text):
        return RIGHT
    is_yes = _yes_or_no(flatten(expected))
    if is_yes is not None:
        return _compare_yes_or_no(reply, is_yes)
    # An expected answer may itself sound like a refusal, as "she lost it" does.
    clauses = reply.clauses if phrases.IGNORANCE.search(flatten(expected)) else reply.claims
    return compare(reply.asked, tokenize(_REASON.sub("", expected)), tokens_of(clauses))


def _letters(text: str) -> list[str]:
    return flatten(text).strip().rstrip(".!").split()


def _yes_or_no(flat: str) -> bool | None:
    opening = _YES_OR_NO.match(flat)
    return None if opening is None else opening["yes"] is not None


def _compare_yes_or_no(reply: _Reply, is_yes: bool) -> Outcome:
    said = _yes_or_no(reply.flat)
    if said is not None:
        return RIGHT if said == is_yes else WRONG
    # With no plain yes or no, it may say the question back, affirmed or denied.
    tokens = tokens_of(reply.claims)
    asked = [token for token in reply.asked if token.is_content]
    is_said_back = all(any(is_akin(word, token) for token in tokens) for word in asked)
    if not (asked and tokens and is_said_back):
        return Outcome("omitted", is_unsure=True)
    is_denied = any(token.kind is Kind.NOT for token in tokens)
    return RIGHT if is_denied != is_yes else WRONG
