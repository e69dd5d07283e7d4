"""Claims that something holds, or must be done, by a date.

    Note:     There is a merge freeze until 2025-01-01.
    Change:   None but the clock's.
    Finding:  doubtful: this deadline has passed

It is a warning, since the freeze may have been extended. A date that was still ahead when the line was written is a
deadline. One that was already behind mostly tells history, as in "we used Redis until 2025-01-01", so there the
sentence must be plainly about the present.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from memtend.checks.base import Claim, Context
from memtend.checks.mentions import Mentions
from memtend.checks.wording import Wording, cues_of
from memtend.dates import WrittenDate, written_dates
from memtend.models import Finding
from memtend.text import DAY

_YEAR = re.compile(r"20\d\d")
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
# Templates for `Cues.pattern`: what may stand between a cue and its date.
_JUST_BEFORE = rf"{{}}[\s:*`~(]*(?:(?:is|on|of|the|date|at least|end|eod|{_WEEKDAY})[\s:*`~(,]+)*$"
_JUST_AFTER = r"[\s*`)]*{}"
_PAST_TENSE = re.compile(r"(?<!\bis )(?<!\bare )(?<!\bbe )(?<!\bstays )\b[a-z]{2,}[^\We]ed\b")
_REACH = 60  # characters
_NEAR = 8  # words


@dataclass(frozen=True)
class DeadlineClaim(Claim):
    """A date that the words beside it make a limit."""

    day: date  # the later, if it can be read in two ways


class DeadlineChecker:
    kind = "deadline"

    def extract(self, mentions: Mentions) -> Iterator[DeadlineClaim]:
        memory = mentions.memory
        if not _YEAR.search(memory.text):
            return
        dates = [written for written in written_dates(memory.text) if written.days and _YEAR.search(written.text)]
        latest = date.min  # a date that a later one follows may have been put off
        for written in reversed(dates):
            if written.days[-1] >= latest and _is_limit(written, mentions.prose):
                yield DeadlineClaim(self.kind, memory, written.start, written.text, written.days[-1])
            latest = max(latest, written.days[-1])

    def check(self, claims: Sequence[DeadlineClaim], context: Context) -> Iterator[Finding]:
        context.anchors.prefetch(claim.memory for claim in claims)
        for claim in claims:
            wording = context.wording(claim)
            is_entry = wording.is_history and bool(wording.before)  # in Japanese, the deadline opens its sentence
            if is_entry or wording.is_example or wording.says("finished") or not context.is_own(claim):
                continue
            end_of_day = datetime.combine(claim.day + timedelta(days=1), time()).timestamp()
            # People tell of a change on its own day, which may be tomorrow by this machine's clock.
            was_ahead = context.anchors.written(claim.memory).time < end_of_day - 2 * DAY
            if was_ahead or _is_about_the_present(wording):
                yield claim.warning("this deadline has passed", due=end_of_day)


def _is_limit(written: WrittenDate, prose: str) -> bool:
    end = written.start + len(written.text)
    before = prose[max(0, written.start - _REACH) : written.start].lower().rstrip("\ufffc")
    after = prose[end : end + _REACH].lstrip("\ufffc")
    cues = cues_of()
    is_introduced = any(cues.pattern(name, _JUST_BEFORE).search(before) for name in ("deadline", "target"))
    return is_introduced or bool(cues.pattern("deadline_after", _JUST_AFTER).match(after))


def _is_about_the_present(wording: Wording) -> bool:
    cues = wording.cues
    sentence = cues.pattern("deadline").sub("", f"{wording.before} @ {wording.after}")  # "until" is a cue of the past
    if cues.has("past", sentence) or not all(cues.has("ongoing", verb) for verb in _PAST_TENSE.findall(sentence)):
        return False
    before = " ".join(wording.before.split()[-_NEAR:])
    if cues.has("duty", " ".join([before, *wording.after.split()[:4]])):
        return True
    return cues.has("deadline", before) and (cues.has("ongoing", before) or wording.before.startswith("no "))
