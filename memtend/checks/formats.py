"""A check's report for other tools: SARIF 2.1.0, and GitHub Actions annotations."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import memtend
from memtend.checks.report import CheckReport
from memtend.models import Edit, Finding, Memory, Status, digest
from memtend.text import plain

_Json = dict[str, object]
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_SARIF_LEVELS = {Status.STALE: "error", Status.DOUBTFUL: "warning", Status.UNVERIFIED: "note"}
_MEANINGS = {
    Status.STALE: "is proven false: a change broke it, or the source contradicts it",
    Status.DOUBTFUL: "rests on something that has changed since it was last known true",
    Status.UNVERIFIED: "was neither found nor disproved",
}
_HELP = "Correct the memory, by hand or with `memtend garden`. To leave it as it is, add `<!-- memtend: ignore -->`."
_ANNOTATION_LEVELS = {Status.STALE: "error", Status.DOUBTFUL: "warning", Status.UNVERIFIED: "notice"}
_ANNOTATIONS_SHOWN = 10
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def to_sarif(report: CheckReport) -> _Json:
    """Return the report as a SARIF log. There is a rule for each status and kind that it has, such as `stale-path`."""
    rules = {_rule_id(finding): _rule(finding) for _, finding in report.findings}
    repositories = dict.fromkeys(memory.repository for memory, _ in report.findings if memory.repository)
    # The first is SRCROOT, and the rest SRCROOT1 and so on.
    roots = {root: f"SRCROOT{number or ''}" for number, root in enumerate(repositories)}
    run = {
        "tool": {"driver": {"name": "memtend", "version": memtend.__version__, "rules": list(rules.values())}},
        "invocations": [_invocation(report)],
        "originalUriBaseIds": {name: {"uri": f"{Path(root).as_uri()}/"} for root, name in roots.items()},
        "columnKind": "unicodeCodePoints",
        "results": list(_results(report, list(rules), roots)),
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def annotations(report: CheckReport) -> Iterator[str]:
    """Yield the report as GitHub Actions workflow commands, which annotate the lines of a pull request.

    GitHub shows only the first ten of each level, and leaves the rest in the log. So where there are more, the most
    telling come first, and a notice says that there are others.
    """
    findings = report.findings
    problems = [annotation("warning", problem, title="memtend could not check this") for problem in report.problems]
    notices = [annotation("notice", notice, title="memtend") for notice in report.notices]
    totals = Counter(_ANNOTATION_LEVELS[finding.status] for _, finding in findings)
    totals.update(warning=len(problems), notice=len(notices))
    if max(totals.values()) <= _ANNOTATIONS_SHOWN:
        yield from (_finding_annotation(memory, finding) for memory, finding in findings)
        yield from notices + problems
        return
    overflow = f"GitHub shows only {_ANNOTATIONS_SHOWN} annotations of a level, and this step's log has them all."
    yield annotation("notice", f"{report.summary()} {overflow}", title="memtend found more than is shown")
    yield from problems + notices
    yield from (_finding_annotation(memory, finding) for memory, finding in _each_cause_first(findings))


def annotation(level: str, message: str, **properties: object) -> str:
    """Return one workflow command.

    It is always one line: a line break in a memory or a file's name would let it start a command of its own.
    """
    pairs = ",".join(f"{name}={plain(str(value).translate(_IN_PROPERTY))}" for name, value in properties.items())
    return f"::{level} {pairs}::{plain(message.translate(_IN_MESSAGE))}"


class _Region(NamedTuple):
    """Where in its file a claim or an edit stands.

    Lines and columns count from 1, in characters. The end column is just past the text.
    """

    line: int
    column: int
    end_line: int
    end_column: int

    @classmethod
    def of(cls, memory: Memory, start: int, end: int) -> "_Region":
        """For a span of the memory's text."""
        return cls(memory.line_at(start), _column(memory, start), memory.line_at(end), _column(memory, end))

    @classmethod
    def of_claim(cls, memory: Memory, finding: Finding) -> "_Region":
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


def _rule_id(finding: Finding) -> str:
    return f"{finding.status}-{finding.kind}"


def _rule(finding: Finding) -> _Json:
    return {
        "id": _rule_id(finding),
        "shortDescription": {"text": f"{finding.status.capitalize()} {finding.kind} in an agent's memory"},
        "fullDescription": {"text": f"A {finding.kind} that a memory cites {_MEANINGS[finding.status]}."},
        "help": {"text": _HELP},
        "defaultConfiguration": {"level": _SARIF_LEVELS[finding.status]},
    }


def _invocation(report: CheckReport) -> _Json:
    messages = [("error", text) for text in report.problems] + [("note", text) for text in report.notices]
    return {
        "executionSuccessful": not report.problems,
        "toolExecutionNotifications": [{"level": level, "message": _message(text)} for level, text in messages],
    }


def _results(report: CheckReport, rule_ids: list[str], roots: dict[str, str]) -> Iterator[_Json]:
    seen: Counter[str] = Counter()
    for memory, finding in report.findings:
        identity = digest(memory.file, finding.kind, finding.claim, finding.wording(memory))
        seen[identity] += 1
        file, region = _file(memory, roots), _region(_Region.of_claim(memory, finding))
        yield {
            "ruleId": _rule_id(finding),
            "ruleIndex": rule_ids.index(_rule_id(finding)),
            "level": _SARIF_LEVELS[finding.status],
            "message": _message(f"{finding.claim}: {finding.detail}"),
            "locations": [{"physicalLocation": {"artifactLocation": file, "region": region}}],
            "partialFingerprints": {"claim/v1": f"{identity}:{seen[identity]}"},
            "fixes": [_fix(memory, finding, file)] if finding.edits else [],
            "properties": {"cause": finding.cause(memory), "commit": finding.commit},
        }


def _file(memory: Memory, roots: dict[str, str]) -> _Json:
    if memory.repository and memory.path_in_repository:
        return {"uri": quote(memory.file), "uriBaseId": roots[memory.repository]}
    return {"uri": Path(memory.source).as_uri()}


def _region(region: _Region) -> _Json:
    return dict(zip(("startLine", "startColumn", "endLine", "endColumn"), region, strict=True))


def _fix(memory: Memory, finding: Finding, file: _Json) -> _Json:
    last = finding.edits[-1]
    # From the end backwards, so that no replacement shifts the region of the next.
    edits = sorted(set(finding.edits), key=lambda edit: -edit.start)
    return {
        "description": _message(f"Replace {last.find} with {last.replace}"),
        "artifactChanges": [{"artifactLocation": file, "replacements": [_replacement(memory, edit) for edit in edits]}],
    }


def _replacement(memory: Memory, edit: Edit) -> _Json:
    region = _Region.of(memory, edit.start, edit.end)
    return {"deletedRegion": _region(region), "insertedContent": {"text": edit.replace}}


def _message(text: str) -> _Json:
    """A SARIF message that shows the text as it is.

    In a SARIF message `{0}` is a placeholder and `[words](target)` is a link.
    """
    unlinked = re.sub(r"\[([^\[\]]*)\]\(", r"\\[\1\\](", text)
    return {"text": unlinked.replace("{", "{{").replace("}", "}}")}


def _each_cause_first(findings: list[tuple[Memory, Finding]]) -> list[tuple[Memory, Finding]]:
    """The first finding of every cause, then the second of each, so that one rename cannot crowd out the rest."""
    seen: Counter[str] = Counter()
    turns = {}
    for memory, finding in findings:
        cause = finding.cause(memory)
        seen[cause] += 1
        turns[finding] = seen[cause]
    return sorted(findings, key=lambda pair: turns[pair[1]])


def _finding_annotation(memory: Memory, finding: Finding) -> str:
    level, title = _ANNOTATION_LEVELS[finding.status], f"{finding.status} {finding.kind}"
    message = f"{finding.claim}: {finding.detail}"
    if finding.edits:
        message += f"\nfix: {finding.edits[-1].find} -> {finding.edits[-1].replace}"
    if memory.path_in_repository is None:
        return annotation(level, f"{memory.file}:{finding.line}: {message}", title=title)
    region = _Region.of_claim(memory, finding)
    # GitHub takes columns only within one line.
    columns = {"col": region.column, "endColumn": region.end_column} if region.line == region.end_line else {}
    return annotation(level, message, file=memory.file, line=finding.line, **columns, title=title)
