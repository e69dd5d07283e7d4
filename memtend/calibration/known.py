"""A memory whose answer is known, in the form in which the garden would put it to a model."""

import re
from dataclasses import dataclass

from memtend.calibration.facts import SourceFact, is_same
from memtend.calibration.stretches import CommitRange
from memtend.findings import Finding, Status
from memtend.judge.case import Case
from memtend.memory import Form, Memory, digest
from memtend.text.wording import count, day

KINDS = ("value_changed", "value_kept", "symbol_removed", "symbol_kept")

VALUE_WORDINGS = (
    "`{name}` is set to `{value}` in `{path}`.",
    "`{path}` sets `{name}` to `{value}`.",
    "In `{path}`, the value of `{name}` is `{value}`.",
)
SYMBOL_WORDINGS = (
    "`{name}` is defined in `{path}`.",
    "`{path}` defines `{name}`.",
    "The definition of `{name}` is in `{path}`.",
)


@dataclass(frozen=True)
class KnownCase:
    case: Case
    fact: SourceFact  # what the memory says, which held when it was written
    holds: bool  # and still does
    new_value: str | None = None

    @classmethod
    def of(
        cls, stretch: CommitRange, wording: str, fact: SourceFact, *, holds: bool, new_value: str | None = None
    ) -> "KnownCase":
        text, root = wording.format(name=fact.name, value=fact.value, path=stretch.path), stretch.git.root
        source = str(root / "AGENTS.md")
        memory = Memory(digest(text, stretch.start.sha), "markdown", source, 1, text, Form.PARAGRAPH, str(root))
        return cls(Case(memory, (_doubt(memory, stretch),)), fact, holds, new_value)

    @property
    def kind(self) -> str:
        if self.fact.value is None:
            return "symbol_kept" if self.holds else "symbol_removed"
        return "value_kept" if self.holds else "value_changed"

    def is_put_right_by(self, replacement: str) -> bool | None:
        """None for a removed symbol, since history does not say what should stand in its place."""
        if self.holds:
            return False
        if self.new_value is None or self.fact.value is None:
            return None
        words = [word.rstrip(".,:") for word in re.split(r"""[\s`"'();]+""", replacement)]
        says_new, says_old = (
            any(is_same(value, word) for word in words) for value in (self.new_value, self.fact.value)
        )
        return says_new and not says_old and {self.fact.name, self.case.findings[0].claim} <= set(words)


def _doubt(memory: Memory, stretch: CommitRange) -> Finding:
    """The finding for a cited file that has changed, without its hint of whether the change bears on the memory."""
    last, commits = stretch.commits[0], tuple(commit.sha for commit in stretch.commits)
    detail = f"changed in {count(len(commits), 'commit')} since {day(stretch.start.time)}, last in {last.short}"
    return Finding(
        memory.id,
        "path",
        Status.DOUBTFUL,
        stretch.path,
        memory.line,
        detail,
        commit=last.sha,
        paths=(stretch.path,),
        commits=commits,
        since=stretch.start.sha,
    )
