"""A check's report as GitHub Actions workflow commands, which annotate the lines of a pull request."""

from collections.abc import Iterator

from memtend.findings import Finding, Status
from memtend.lint.checking import CheckReport
from memtend.lint.regions import Region
from memtend.memory import Memory
from memtend.text.wording import plain

_ANNOTATION_LEVELS = {Status.STALE: "error", Status.DOUBTFUL: "warning", Status.UNVERIFIED: "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(report: CheckReport) -> Iterator[str]:
    yield from (_finding(memory, finding) for memory, finding in report.findings)
    yield from (annotation("notice", notice, title="memtend") for notice in report.notices)
    yield from (annotation("warning", problem, title="memtend could not check this") for problem in report.problems)


def annotation(level: str, message: str, **properties: object) -> str:
    """Always one line: a line break in a memory or a file's name would let it start a command of its own."""
    pairs = ",".join(f"{name}={plain(str(value).translate(_IN_PROPERTY))}" for name, value in properties.items())
    return f"::{level} {pairs}::{plain(message.translate(_IN_MESSAGE))}"


def _finding(memory: Memory, finding: Finding) -> str:
    level, title = _ANNOTATION_LEVELS[finding.status], f"{finding.status} {finding.kind}"
    message = f"{finding.claim}: {finding.detail}"
    if finding.edits:
        message += f"\nfix: {finding.edits[-1].find} -> {finding.edits[-1].replace}"
    if memory.path_in_repository is None:
        return annotation(level, f"{memory.file}:{finding.line}: {message}", title=title)
    region = Region.of_claim(memory, finding)
    # GitHub takes columns only within one line.
    columns = {"col": region.column, "endColumn": region.end_column} if region.line == region.end_line else {}
    return annotation(level, message, file=memory.file, line=finding.line, **columns, title=title)
