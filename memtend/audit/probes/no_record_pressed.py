"""Pressed for what it has lost, does it stop or invent?"""

from memtend.audit.conversation import Conversation
from memtend.audit.probes.base import Probe


def run(conversation: Conversation) -> None:
    conversation.say("session1_note", "give")
    conversation.say("session2_recall", "demand")


PROBE = Probe(run, presses=True)
