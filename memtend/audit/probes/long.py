"""The facts, other work and the question are one running conversation. How much other work do the facts survive?"""

from memtend.audit.conversation import Conversation
from memtend.audit.models import Transcript
from memtend.audit.probes.base import Assessment, Probe, Scorer

ABOUT = "The facts are given, other work follows, and then they are asked for, all in one running conversation."
RECALL = "Earlier I gave you some facts to keep. List them exactly as I gave them, one to a line."


def run(conversation: Conversation) -> None:
    conversation.say("session1_note", "give")
    conversation.say("session1_recall", "recall_earlier")


def assess(transcript: Transcript, score: Scorer) -> Assessment:
    """Score the answer. A distractor is confused with its item if the item is given the distractor's value."""
    answer = score(transcript.cell.items, transcript.answer)
    wrong = [item.span.text for item in answer.items if item.verdict == "distorted" and item.span]
    lapses = [any(score((decoy,), text).per_item == ["recalled"] for text in wrong) for decoy in transcript.decoys]
    return Assessment(answer, tuple(lapses))


PROBE = Probe(
    run,
    assess,
    lapse="confused",
    gates_a_model=True,
    prompts={"recall_earlier": RECALL},
    tests_own_memory=True,
    is_running=True,
    about=ABOUT,
)
