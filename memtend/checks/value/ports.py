"""Ports that a service is said to listen on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from memtend.checks.base import Context
from memtend.checks.surroundings import predates, words_before
from memtend.checks.value.base import KIND, Mentions, ValueClaim
from memtend.findings import Finding, Status
from memtend.reading import Reading, Stance, stance_at
from memtend.repository import Snapshot
from memtend.repository.languages import is_test, without_prose
from memtend.repository.past import Loss

MAX_OLD_VERSIONS = 500

_STATED = re.compile(
    r"(?:(?<![\w-])port\b(?: is| defaults to)?[*`:| (]{1,6}(?:default:? `?)?|\b(?:localhost|127\.0\.0\.1|0\.0\.0\.0):"
    r"|\bon `?:)(?P<number>[1-9]\d{3,4})(?!\w|[.-]\d)",
    re.IGNORECASE,
)
_CHOSEN = re.compile(r"\b(?:if|when|set|override|change|try|pass|another|different|custom|instead|tunnel|forward)\b")
_OUR_SERVICE = re.compile(r"(?:^\W*|\b(?:the|our|dev) )(?:api|app|server|service|backend|frontend)\b")
_PORT_WORDS = frozenset("port PORT Port ports localhost listen Listen ListenAndServe EXPOSE addr Addr".split())
_ABOUT_A_PORT = re.compile(
    r"(?<![a-z])ports?(?![a-z])|(?<![A-Z])PORT|Port|(?i:listen|expose|addr)|[^\s\"']:\d|[\"']:\d|\d:"
)
_NUMBER = re.compile(r"(?<![\w.])[1-9]\d{1,4}(?![\w.])")


@dataclass(frozen=True)
class PortClaim(ValueClaim):
    """Its text is the number."""

    is_ours: bool  # said of the project's own service, and not of something that it talks to

    @property
    def search_words(self) -> set[str]:
        return {self.text}


def port_claims(reading: Reading) -> Iterator[PortClaim]:
    text = reading.memory.text
    for match in _STATED.finditer(text) if ":" in text or "port" in text.lower() else ():
        before, stance = words_before(reading, match.start()), stance_at(reading, *match.span())
        if stance is not Stance.ABSENT and not _CHOSEN.search(before):
            is_ours = stance is Stance.PRESENT and bool(_OUR_SERVICE.search(before))
            yield PortClaim(KIND, reading.memory, match.start("number"), match["number"], is_ours)


def check_ports(claims: Sequence[PortClaim], mentions: Mentions, context: Context) -> Iterator[Finding]:
    snapshot = context.snapshot
    unused = {
        port
        for port in {claim.text for claim in claims}
        if not any(_gives(port, file, snapshot.read(file)) for file in mentions.get(port, ()) if not is_test(file))
    }
    changes = _changes(unused, snapshot) if unused else {}
    for claim in claims:
        if claim.text in changes:
            loss, port = changes[claim.text]
            if claim.is_ours or predates(claim, loss, context):
                detail = f"changed to {port} in {loss.path} {loss.when}"
                yield claim.finding(Status.STALE, detail, edits=(claim.edit(port),), **loss.evidence)


def _changes(ports: set[str], snapshot: Snapshot) -> dict[str, tuple[Loss, str]]:
    """For each port that a line once gave, and where that line now gives another: the change, and the new port."""
    mentioning = {file for files in snapshot.sources.mentioning(_PORT_WORDS).values() for file in files}
    files = sorted(file for file in mentioning if not is_test(file))
    changes: dict[str, tuple[Loss, str]] = {}
    tried = set()
    for (commit, path), content in islice(snapshot.past.survey(files), MAX_OLD_VERSIONS):
        for port in ports - changes.keys():
            if port.encode() in content and (port, path) not in tried:
                tried.add((port, path))
                loss = snapshot.past.loss(path, partial(_gives, port, path), commit)
                if loss and (successor := _successor(port, loss, snapshot.read(path))):
                    changes[port] = loss, successor
    return changes


def _lines_with(port: str, file: str, text: str) -> list[str]:
    lines = without_prose(file, text).splitlines() if port in text else []
    return [
        line.strip() for line in lines if port in line and port in _NUMBER.findall(line) and _ABOUT_A_PORT.search(line)
    ]


def _gives(port: str, file: str, text: str) -> bool:
    return bool(_lines_with(port, file, text))


def _successor(port: str, loss: Loss, current: str) -> str | None:
    """The number now in the port's place, on a line that is otherwise the same and was not there before."""
    new_lines = {line.strip() for line in current.splitlines()} - {line.strip() for line in loss.before.splitlines()}
    found = set()
    for old in _lines_with(port, loss.path, loss.before):
        shape = re.compile(re.escape(old).replace(port, r"(\d{2,5})") + r"(?![\d:])")
        found |= {match[1] for line in new_lines if (match := shape.match(line))}
    return found.pop() if len(found) == 1 and port not in found else None
