"""The unit that every layout is reduced to."""

from dataclasses import dataclass
from enum import Enum, auto


class EntryForm(Enum):
    PROSE = auto()  # one sentence
    LISTED = auto()  # a bullet, a table's row or a JSON member
    DETAIL = auto()  # a bullet under another


@dataclass(frozen=True)
class Entry:
    start: int
    end: int
    text: str  # the answer's own words, or for a row or a record its cells as `label: value`
    form: EntryForm
    marked: bool = True  # False for a list line with no bullet, which may be the rest of the line above

    def locate(self, start: int, end: int) -> tuple[int, int]:
        """Where a part of `text` is in the answer. Rewritten text can only be quoted whole."""
        is_verbatim = len(self.text) == self.end - self.start
        return (self.start + start, self.start + end) if is_verbatim else (self.start, self.end)
