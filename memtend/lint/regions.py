"""Where in its file a claim or an edit stands."""

import re
from typing import NamedTuple

from memtend.findings import Finding
from memtend.memory import Memory


class Region(NamedTuple):
    """Lines and columns count from 1, in characters. The end column is just past the text."""

    line: int
    column: int
    end_line: int
    end_column: int

    @classmethod
    def of(cls, memory: Memory, start: int, end: int) -> "Region":
        """For a span of the memory's text."""
        return cls(memory.line_at(start), _column(memory, start), memory.line_at(end), _column(memory, end))

    @classmethod
    def of_claim(cls, memory: Memory, finding: Finding) -> "Region":
        """The claim's own words, or its whole line if it is not written out there."""
        for edit in reversed(finding.edits):
            if edit.find == finding.claim:
                return cls.of(memory, edit.start, edit.end)
        start, end = memory.span_of_line(finding.line)
        standing_alone = re.compile(rf"(?<![\w/.-]){re.escape(finding.claim)}(?![\w/-])")
        match = standing_alone.search(memory.text, start, end)
        return cls.of(memory, *(match.span() if match else (start, end)))


def _column(memory: Memory, offset: int) -> int:
    # Only the first line of a memory has lost its margin.
    line_break = memory.text.rfind("\n", 0, offset)
    return offset - line_break + (memory.column if line_break < 0 else 0)
