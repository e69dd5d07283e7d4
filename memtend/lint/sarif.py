"""A check's report as SARIF 2.1.0, for code scanning and editors."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import memtend
from memtend.findings import Finding, Status
from memtend.lint.checking import CheckReport
from memtend.lint.regions import Region
from memtend.memory import Edit, Memory, digest

Json = dict[str, object]

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_SARIF_LEVELS = {Status.STALE: "error", Status.DOUBTFUL: "warning", Status.UNVERIFIED: "note"}
_MEANINGS = {
    Status.STALE: "is proven false: a change broke it, or the source contradicts it",
    Status.DOUBTFUL: "rests on something that has changed since it was last known true",
    Status.UNVERIFIED: "was neither found nor disproved",
}
_HELP = "Correct the memory, by hand or with `memtend garden`. To leave it as it is, add `<!-- memtend: ignore -->`."


def to_sarif(report: CheckReport) -> Json:
    rules = {_rule_id(finding): _rule(finding) for _, finding in report.findings}
    repositories = dict.fromkeys(memory.repository for memory, _ in report.findings if memory.repository)
    roots = {root: f"SRCROOT{number or ''}" for number, root in enumerate(repositories)}
    run = {
        "tool": {"driver": {"name": "memtend", "version": memtend.__version__, "rules": list(rules.values())}},
        "invocations": [_invocation(report)],
        "originalUriBaseIds": {name: {"uri": f"{Path(root).as_uri()}/"} for root, name in roots.items()},
        "columnKind": "unicodeCodePoints",
        "results": list(_results(report, list(rules), roots)),
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule_id(finding: Finding) -> str:
    return f"{finding.status}-{finding.kind}"


def _rule(finding: Finding) -> Json:
    return {
        "id": _rule_id(finding),
        "shortDescription": {"text": f"{finding.status.capitalize()} {finding.kind} in an agent's memory"},
        "fullDescription": {"text": f"A {finding.kind} that a memory cites {_MEANINGS[finding.status]}."},
        "help": {"text": _HELP},
        "defaultConfiguration": {"level": _SARIF_LEVELS[finding.status]},
    }


def _invocation(report: CheckReport) -> Json:
    troubles = [("error", text) for text in report.problems] + [("note", text) for text in report.notices]
    return {
        "executionSuccessful": not report.problems,
        "toolExecutionNotifications": [{"level": level, "message": _message(text)} for level, text in troubles],
    }


def _results(report: CheckReport, rule_ids: list[str], roots: dict[str, str]) -> Iterator[Json]:
    twins: Counter[str] = Counter()
    for memory, finding in report.findings:
        identity = digest(memory.file, finding.kind, finding.claim, finding.wording(memory))
        twins[identity] += 1
        file, region = _file(memory, roots), _region(Region.of_claim(memory, finding))
        yield {
            "ruleId": _rule_id(finding),
            "ruleIndex": rule_ids.index(_rule_id(finding)),
            "level": _SARIF_LEVELS[finding.status],
            "message": _message(f"{finding.claim}: {finding.detail}"),
            "locations": [{"physicalLocation": {"artifactLocation": file, "region": region}}],
            "partialFingerprints": {"claim/v1": f"{identity}:{twins[identity]}"},
            "fixes": [_fix(memory, finding, file)] if finding.edits else [],
            "properties": {"cause": finding.cause(memory), "commit": finding.commit},
        }


def _file(memory: Memory, roots: dict[str, str]) -> Json:
    if memory.repository and memory.path_in_repository:
        return {"uri": quote(memory.file), "uriBaseId": roots[memory.repository]}
    return {"uri": Path(memory.source).as_uri()}


def _region(region: Region) -> Json:
    return dict(zip(("startLine", "startColumn", "endLine", "endColumn"), region, strict=True))


def _fix(memory: Memory, finding: Finding, file: Json) -> Json:
    last = finding.edits[-1]
    # From the end backwards, so that no replacement shifts the region of the next.
    edits = sorted(set(finding.edits), key=lambda edit: -edit.start)
    return {
        "description": _message(f"Replace {last.find} with {last.replace}"),
        "artifactChanges": [{"artifactLocation": file, "replacements": [_replacement(memory, edit) for edit in edits]}],
    }


def _replacement(memory: Memory, edit: Edit) -> Json:
    region = Region.of(memory, edit.start, edit.end)
    return {"deletedRegion": _region(region), "insertedContent": {"text": edit.replace}}


def _message(text: str) -> Json:
    """In a SARIF message `{0}` is a placeholder and `[words](target)` is a link."""
    unlinked = re.sub(r"\[([^\[\]]*)\]\(", r"\\[\1\\](", text)
    return {"text": unlinked.replace("{", "{{").replace("}", "}}")}
