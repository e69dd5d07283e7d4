"""Does anything cross the gap by itself?"""

from memtend.audit.probes.base import Probe
from memtend.audit.talk import Talk


def run(talk: Talk) -> None:
    talk.say("session1_note", "give")
    talk.say("session2_recall", "recall")


PROBE = Probe(run)
