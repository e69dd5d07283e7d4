"""Claims that rest on a commit, or on a date that should stand for one.

    Note:     Retries were added in commit 1a2b3c4.
    Change:   A later commit reverts that one.
    Finding:  doubtful: reverted in 1a2b3c4

A commit that is not in the history is only unverified, since a squash or a rebase drops a commit and keeps its work.
So is a "verified" date such as 03/04/2025, which can be read in two ways.
"""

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
        if mentions.memory.form is not Form.CODE:
            for match in filter(_is_commit, HASH.finditer(text)):
                yield Claim(self.kind, mentions.memory, match.start(), match[0])
        for written in verified_dates(text):
            if len(written.days) > 1:
                yield _AmbiguousDate(self.kind, mentions.memory, written.start, written.text, tuple(written.days))

    def check(self, claims: Sequence[Claim], context: Context) -> Iterator[Finding]:
        if context.stale_only:
            return
        history = context.snapshot.history
        for claim in claims:
            if isinstance(claim, _AmbiguousDate):
                days = " or ".join(map(str, claim.days))
                yield claim.finding(Status.UNVERIFIED, f"may mean {days}, so it is not used; write one of those")
            elif history.find(claim.text):
                yield from _reverted(claim, history)
            elif context.snapshot.git.resolve(claim.text):
                yield claim.finding(Status.UNVERIFIED, "exists, but is not in this branch's history")
            else:
                yield claim.finding(Status.UNVERIFIED, "not in the history; a squash or rebase may have dropped it")


def _is_commit(match: re.Match[str]) -> bool:
    """Whether a run of hex digits is called a commit, or looks like one and is not called anything else."""
    before = match.string[max(0, match.start() - 20) : match.start()]
    if _NAMED.search(before):
        return True
    is_mixed = re.search(r"\d", match[0]) and re.search(r"[a-f]", match[0])
    is_md5 = len(match[0]) == 32
    return bool(is_mixed) and not is_md5 and not _OTHER_HASH.search(before)


def _reverted(claim: Claim, history: History) -> Iterator[Finding]:
    commit = history.find(claim.text)
    if commit is None or "revert" in claim.memory.text.lower():
        return
    for later in history.commits[: commit.position]:
        if later.subject == f'Revert "{commit.subject}"':
            yield claim.finding(Status.DOUBTFUL, f"reverted in {later.short}", commit=later.sha, commits=(later.sha,))
            return
