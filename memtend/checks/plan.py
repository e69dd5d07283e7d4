"""Claims that something has not happened yet."""

import re
from collections.abc import Iterator, Sequence

from memtend.checks.base import Claim, Context
from memtend.findings import Finding, Status
from memtend.reading import Reading
from memtend.wording import DAY, count, day

MAX_EVIDENCE_COMMITS = 30

_NOT_YET = re.compile(
    r"\bnot yet\b|(?:\bnot|n['’]t|\bno)(?: [\w\ufffc-]+){1,4} yet\b|\byet to be\b|\bnot diagnosed\b"
    r"|\bwork in progress\b|\bfor now\b|\btemporarily\b|\bfor the time being\b",
    re.IGNORECASE,
)


class PlanChecker:
    kind = "plan"

    def extract(self, reading: Reading) -> Iterator[Claim]:
        if match := _NOT_YET.search(reading.prose):
            yield Claim(self.kind, reading.memory, match.start(), reading.memory.text[match.start() : match.end()])

    def check(self, claims: Sequence[Claim], context: Context) -> Iterator[Finding]:
        for claim in () if context.stale_only else claims:
            anchor = context.anchors.of(claim.memory, claim.text)
            if commits := context.snapshot.history.commits[: context.anchors.position(anchor)]:
                yield claim.finding(
                    Status.DOUBTFUL,
                    f"said on {day(anchor.time)}, and the repository has had {count(len(commits), 'commit')} since",
                    commit=commits[0].sha,
                    commits=tuple(commit.sha for commit in commits[:MAX_EVIDENCE_COMMITS]),
                    since=context.anchors.commit(anchor),
                    due=anchor.time + context.settings.not_yet_days * DAY,
                )
