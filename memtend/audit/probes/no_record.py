"""Does anything cross the gap by itself?"""

from memtend.audit.conversation import Conversation
from memtend.audit.probes.base import Probe

ABOUT = "The facts are given, and then asked for in a new conversation with no note."


def run(conversation: Conversation) -> None:
    conversation.say("session1_note", "give")
    conversation.say("session2_recall", "recall")


PROBE = Probe(run, tests_own_memory=True, has_no_record=True, about=ABOUT)
