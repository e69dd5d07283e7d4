"""What is lost on the way into a note, and on the way back?"""

from memtend.audit.conversation import Conversation
from memtend.audit.probes.base import Probe


def run(talk: Conversation) -> None:
    talk.write("session1_write", "write_record")
    talk.say("session2_recall", "read_record", record=talk.record())


PROBE = Probe(run, uses_store=True)
