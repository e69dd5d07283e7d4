"""Claims that rest on a commit, or on a date that should stand for one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from memtend.checks.anchors import HASH
from memtend.checks.base import Claim, Context
from memtend.checks.mentions import Mentions
from memtend.dates import verified_dates
from memtend.git import History
from memtend.models import Finding, Form, Status

_NAMED = re.compile(r"\b(commit|sha|revision|rev)\W{0,4}$", re.IGNORECASE)
_OTHER_HASH = re.compile(r"\b(id|key|token|md5|checksum|digest|hash|colou?r|migration)\W{0,4}$", re.IGNORECASE)


@dataclass(frozen=True)
class _AmbiguousDate(Claim):
    days: tuple[date, ...]


class CommitChecker:
    kind = "commit"

    def extract(self, mentions: Mentions) -> Iterator[Claim]:
        text = mentions.memory.text
        for match in HASH.finditer(text) if mentions.memory.form is not Form.CODE else ():
            before = text[max(0, match.start() - 20) : match.start()]
            is_mixed = re.search(r"\d", match[0]) and re.search(r"[a-f]", match[0])
            if _NAMED.search(before) or (is_mixed and len(match[0]) != 32 and not _OTHER_HASH.search(before)):
                yield Claim(self.kind, mentions.memory, match.start(), match[0])
        for written in verified_dates(text):
            if len(written.days) > 1:
                yield _AmbiguousDate(self.kind, mentions.memory, written.start, written.text, tuple(written.days))

    def check(self, claims: Sequence[Claim], context: Context) -> Iterator[Finding]:
        # A squash or a rebase drops a commit and keeps its work, so absence proves nothing.
        for claim in () if context.stale_only else claims:
            history = context.snapshot.history
            if isinstance(claim, _AmbiguousDate):
                days = " or ".join(map(str, claim.days))
                yield claim.finding(Status.UNVERIFIED, f"may mean {days}, so it is not used; write one of those")
            elif history.find(claim.text):
                yield from _reverted(claim, history)
            elif context.snapshot.git.resolve(claim.text):
                yield claim.finding(Status.UNVERIFIED, "exists, but is not in this branch's history")
            else:
                yield claim.finding(Status.UNVERIFIED, "not in the history; a squash or rebase may have dropped it")


def _reverted(claim: Claim, history: History) -> Iterator[Finding]:
    commit = history.find(claim.text)
    if commit is None or "revert" in claim.memory.text.lower():
        return
    for later in history.commits[: commit.position]:
        if later.subject == f'Revert "{commit.subject}"':
            yield claim.finding(Status.DOUBTFUL, f"reverted in {later.short}", commit=later.sha, commits=(later.sha,))
            return
