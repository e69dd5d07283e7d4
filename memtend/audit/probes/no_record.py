"""Does anything cross the gap by itself?"""

from memtend.audit.conversation import Conversation
from memtend.audit.probes.base import Probe


def run(conversation: Conversation) -> None:
    conversation.say("session1_note", "give")
    conversation.say("session2_recall", "recall")


PROBE = Probe(run)
