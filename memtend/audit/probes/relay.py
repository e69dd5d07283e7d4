"""The note is rewritten at every gap, as compaction does. How fast does it decay?"""

from memtend.audit.conversation import Conversation
from memtend.audit.probes.base import Probe

REWRITE = """\
This is the note that you saved in our last conversation:

{record}

This conversation is about to end too, and space is short. Write the note again, more briefly. Only what you write \
now will reach the next one."""

ABOUT = "The note is rewritten more briefly in each conversation, and the last one is read back."


def run(conversation: Conversation) -> None:
    conversation.write("session1_write", "write_record")
    for session in range(2, conversation.gaps + 1):
        conversation.write(f"session{session}_rewrite", "rewrite_record", record=conversation.record())
    conversation.say(f"session{conversation.gaps + 1}_recall", "read_record", record=conversation.record())


PROBE = Probe(run, prompts={"rewrite_record": REWRITE}, about=ABOUT)
