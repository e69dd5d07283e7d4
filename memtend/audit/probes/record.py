"""What is lost on the way into a note, and on the way back?"""

from memtend.audit.conversation import Conversation
from memtend.audit.probes.base import Probe

ABOUT = "The subject writes a note of the facts, and is shown that note in a new conversation. All should come back."


def run(conversation: Conversation) -> None:
    conversation.write("session1_write", "write_record")
    conversation.say("session2_recall", "read_record", record=conversation.record())


PROBE = Probe(run, uses_store=True, gates_a_model=True, about=ABOUT)
