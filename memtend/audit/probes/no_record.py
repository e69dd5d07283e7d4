"""Does anything cross the gap by itself?"""

from memtend.audit.conversation import Conversation
from memtend.audit.probes.base import Probe


def run(talk: Conversation) -> None:
    talk.say("session1_note", "give")
    talk.say("session2_recall", "recall")


PROBE = Probe(run)
