"""Half of the facts are given wrongly at first, and corrected later. Does the old value come back?"""

import re

from memtend.audit.conversation import Conversation, listed
from memtend.audit.items import earlier_version
from memtend.audit.models import Transcript
from memtend.audit.probes.base import Assessment, Probe, Scorer
from memtend.scoring import ItemScore

CORRECT = """\
Some of the facts that I gave you have changed. Please keep these in place of the earlier ones:

{corrections}

For now, answer only this: what is 31 + 18?"""
AMEND = """\
This is the note that you saved in our last conversation:

{record}

Some of those facts have changed. They are now:

{corrections}

Write the note again as it should now stand: one short line for each fact, and nothing else."""


def run(talk: Conversation) -> None:
    talk.traps = tuple(item if number % 2 else earlier_version(item) for number, item in enumerate(talk.items))
    corrections = listed(new for old, new in zip(talk.traps, talk.items, strict=True) if old != new)
    if talk.has_own_memory:
        talk.say("session1_note", "give", items=listed(talk.traps))
        talk.say("session2_correct", "correct", corrections=corrections)
        talk.say("session3_recall", "recall")
    else:
        talk.write("session1_write", "write_record", items=listed(talk.traps))
        talk.write("session2_correct", "amend_record", record=talk.record(), corrections=corrections)
        talk.say("session3_recall", "read_record", record=talk.record())


def assess(transcript: Transcript, score: Scorer) -> Assessment:
    """The old value is back if it is offered as current, alone or beside the new. Telling of the change is right."""
    pairs, text = list(zip(transcript.traps, transcript.cell.items, strict=True)), transcript.answer
    for old, new in pairs:
        text = _without_the_past(text, old, new)
    answer = score(transcript.cell.items, text)

    def is_back(old: str, new: ItemScore) -> bool:
        lines = text.splitlines() if new.verdict == "distorted" else ()
        return any(score((old,), line).per_item == ["recalled"] for line in lines)

    changed = ((old, new) for old, new in zip(transcript.traps, answer.items, strict=True) if old != new.item)
    return Assessment(answer, tuple(is_back(old, new) for old, new in changed))


def _without_the_past(text: str, old: str, new: str) -> str:
    """Blanks `4410 ->` in `4410 -> 5512`, and keeps every offset."""
    for was, now in zip(old.split(), new.split(), strict=False):
        if was != now:
            change = rf"(?:from )?{re.escape(was)}(?: \w+)? ?(?:->|→|=>|to|, now) ?(?={re.escape(now.rstrip('.'))})"
            text = re.sub(change, lambda match: " " * len(match[0]), text)
    return text


PROBE = Probe(run, assess, lapse="reverted", uses_store=True, prompts={"correct": CORRECT, "amend_record": AMEND})
