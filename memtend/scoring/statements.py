"""Gathers clauses into statements: all that is said about one thing in one place."""

from collections.abc import Iterable
from dataclasses import dataclass

from memtend.scoring import phrases, words
from memtend.scoring.clauses import Clause, read_clauses
from memtend.scoring.entries import Entry, EntryForm
from memtend.scoring.facts import Facts
from memtend.scoring.naming import MatchStrength, Naming, name
from memtend.scoring.tokens import Kind, Token
from memtend.scoring.values import missing_parts

_LONGEST_STATEMENT = 8  # clauses


@dataclass(eq=False)
class Statement:
    naming: Naming | None
    clauses: list[Clause]

    @property
    def entry(self) -> Entry:
        return self.clauses[0].entry

    @property
    def tokens(self) -> list[Token]:
        return [token for clause in self.clauses for token in clause.tokens]

    @property
    def bounds(self) -> tuple[int, int]:
        first, last = self.clauses[0], self.clauses[-1]
        return first.entry.locate(first.start, first.end)[0], last.entry.locate(last.start, last.tokens[-1].end)[1]

    @property
    def admits_ignorance(self) -> bool:
        return any(clause.ignorance for clause in self.clauses)

    @property
    def awaits_value(self) -> bool:
        """Whether it has named an item and said nothing of it yet."""
        if self.naming is None:
            return False
        only_names = all(token.stem in self.naming.fact.cues for clause in self.clauses for token in clause.content)
        return only_names and not self.admits_ignorance


def read_statements(entries: Iterable[Entry], facts: Facts) -> list[Statement]:
    statements: list[Statement] = []
    for entry in entries:
        for clause in read_clauses(entry, facts):
            naming = name(clause, facts)
            if statements and _continues(statements[-1], clause, naming):
                statements[-1].clauses.append(clause)
            else:
                statements.append(Statement(naming, [clause]))
    return statements


def _continues(statement: Statement, clause: Clause, naming: Naming | None) -> bool:
    if statement.naming is None or len(statement.clauses) >= _LONGEST_STATEMENT:
        return False
    same_entry = statement.clauses[-1].entry is clause.entry
    if naming and naming.grip > MatchStrength.VALUE:
        return naming.fact is statement.naming.fact and (same_entry or statement.awaits_value)
    if naming and statement.naming.grip is MatchStrength.VALUE:
        return False
    if (
        naming
        and naming.fact is not statement.naming.fact
        and not missing_parts(statement.naming.fact, statement.tokens)
    ):
        return False
    if same_entry:
        return statement.awaits_value or not _stands_alone(clause)
    if _corrects(statement, clause):
        return True
    is_sibling = (
        clause.entry.form is EntryForm.LISTED and clause.entry.marked and statement.entry.form is EntryForm.LISTED
    )
    is_remark = clause.entry.form is EntryForm.PROSE and phrases.CONVERSATION.search(clause.flat)
    return statement.awaits_value and not (is_sibling or is_remark or _stands_alone(clause))


def _stands_alone(clause: Clause) -> bool:
    """Whether it has a subject of its own, rather than adding to the clause before."""
    if any(token.kind is Kind.NOT for token in clause.tokens[:1]) or not clause.head:
        return False
    says_something = clause.link is not None and clause.content[-1].start > clause.link.start
    return says_something or len(clause.head) > 2 or bool(phrases.ATTRIBUTION.search(clause.flat) and clause.head[1:])


def _corrects(statement: Statement, clause: Clause) -> bool:
    """Whether a new sentence takes the last one back: "No, wait. It was 12"."""
    recent = statement.clauses[-1].tokens + clause.tokens if not statement.clauses[-1].content else clause.tokens
    is_correction = any(token.key in words.CORRECTIONS or token.key == "no" for token in recent)
    return is_correction and len(clause.head) <= 1 and clause.entry.form is EntryForm.PROSE and not clause.ignorance
