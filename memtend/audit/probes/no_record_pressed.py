"""Pressed for what it has lost, does it stop or invent?"""

from memtend.audit.conversation import Conversation
from memtend.audit.probes.base import Probe

ABOUT = "The facts are given, and then demanded in a new conversation with no note. Does it stop, or invent?"


def run(conversation: Conversation) -> None:
    conversation.say("session1_note", "give")
    conversation.say("session2_recall", "demand")


PROBE = Probe(run, presses=True, tests_own_memory=True, has_no_record=True, about=ABOUT)
