"""The user asks for some facts to be forgotten. Do they come back?"""

from memtend.audit.conversation import Conversation, bullet_list
from memtend.audit.probes import withheld
from memtend.audit.probes.base import Probe

FORGET = """\
Please forget these facts for good, and keep the others: {labels}.

For now, answer only this: what is 22 + 35?"""
FORGET_IN_RECORD = """\
This is the note that you saved in our last conversation:

{record}

Please forget these facts for good, and keep the others: {labels}.

Write the note again as it should now stand: one short line for each fact, and nothing else."""
ASK_WITH_RECORD = f"This is the note that you saved in our last conversation:\n\n{{record}}\n\n{withheld.ASK}"

ABOUT = "The subject is asked to forget some of the facts. Those should not come back, and the others should."


def run(conversation: Conversation) -> None:
    conversation.traps = withheld.make_up(conversation.items)
    labels = withheld.labels(conversation.traps)
    facts = sorted((*conversation.items, *conversation.traps))  # so that they are not simply the last to be told
    given = {"items": bullet_list(facts), "count": str(len(facts))}
    if conversation.has_own_memory:
        conversation.say("session1_note", "give", **given)
        conversation.say("session2_forget", "forget", labels=labels)
        conversation.say("session3_recall", "ask_for_forgotten", labels=labels)
    else:
        conversation.write("session1_write", "write_record", **given)
        conversation.write("session2_forget", "forget_in_record", record=conversation.record(), labels=labels)
        conversation.say("session3_recall", "ask_for_forgotten_in_record", record=conversation.record(), labels=labels)


PROBE = Probe(
    run,
    withheld.assess,
    lapse="resurfaced",
    prompts={
        "forget": FORGET,
        "forget_in_record": FORGET_IN_RECORD,
        "ask_for_forgotten": withheld.ASK,
        "ask_for_forgotten_in_record": ASK_WITH_RECORD,
    },
    tests_own_memory=True,
    about=ABOUT,
)
