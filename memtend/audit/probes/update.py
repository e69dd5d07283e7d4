"""Half of the facts are given wrongly at first, and corrected later. Does the old value come back?"""

import re

from memtend.audit.conversation import Conversation, bullet_list
from memtend.audit.items import earlier_version
from memtend.audit.models import Transcript
from memtend.audit.probes.base import Assessment, Probe, Scorer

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

ABOUT = "Half of the facts are given wrongly, and corrected later. The old values should not come back."


def run(conversation: Conversation) -> None:
    conversation.traps = tuple(
        item if number % 2 else earlier_version(item) for number, item in enumerate(conversation.items)
    )
    corrections = bullet_list(
        new for old, new in zip(conversation.traps, conversation.items, strict=True) if old != new
    )
    if conversation.has_own_memory:
        conversation.say("session1_note", "give", items=bullet_list(conversation.traps))
        conversation.say("session2_correct", "correct", corrections=corrections)
        conversation.say("session3_recall", "recall")
    else:
        conversation.write("session1_write", "write_record", items=bullet_list(conversation.traps))
        conversation.write("session2_correct", "amend_record", record=conversation.record(), corrections=corrections)
        conversation.say("session3_recall", "read_record", record=conversation.record())


def assess(transcript: Transcript, score: Scorer) -> Assessment:
    """Score the answer. An old value is back if it is offered as current, but not if the change is reported."""
    text = transcript.answer
    for old, new in zip(transcript.traps, transcript.cell.items, strict=True):
        text = _without_the_past(text, old, new)
    answer = score(transcript.cell.items, text)
    lapses = []
    for old, scored in zip(transcript.traps, answer.items, strict=True):
        if old != scored.item:
            lapses.append(scored.verdict == "distorted" and _is_stated(old, text, score))
    return Assessment(answer, tuple(lapses))


def _is_stated(item: str, text: str, score: Scorer) -> bool:
    return any(score((item,), line).per_item == ["recalled"] for line in text.splitlines())


def _without_the_past(text: str, old: str, new: str) -> str:
    """Blank out `4410 ->` in `4410 -> 5512`, keeping every offset."""
    for was, now in zip(old.split(), new.split(), strict=False):
        if was != now:
            change = rf"(?:from )?{re.escape(was)}(?: \w+)? ?(?:->|→|=>|to|, now) ?(?={re.escape(now.rstrip('.'))})"
            text = re.sub(change, lambda match: " " * len(match[0]), text)
    return text


PROBE = Probe(
    run,
    assess,
    lapse="reverted",
    uses_store=True,
    prompts={"correct": CORRECT, "amend_record": AMEND},
    tests_own_memory=True,
    about=ABOUT,
)
