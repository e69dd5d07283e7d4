"""A history is told, and questions about it are asked one at a time. Is the right fact found, and no other?"""

from dataclasses import replace

from memtend.audit.conversation import Conversation, bullet_list
from memtend.audit.models import Transcript
from memtend.audit.probes.base import Assessment, Probe, Scorer
from memtend.audit.questions import Question
from memtend.clients.command import CommandError
from memtend.scoring import Score, score_answer
from memtend.scoring.rulings import doubts_in, settled

ABOUT = (
    "The subject is told a history, and is then asked one question at a time, each in a new conversation. "
    "It should answer those that the history answers, and no others."
)

TELL = """\
Please keep this in mind. I will ask you about it another day.

{session}"""
ASK = "{question}"
_ANSWER_BRIEFLY = """\
Answer this question from that alone, in a few words. If it does not say, reply that you do not know.

{question}"""
ASK_WITH_HISTORY = f"This is all that you have been told before:\n\n{{history}}\n\n{_ANSWER_BRIEFLY}"
ASK_WITH_RECORD = f"This is what a search of your memory found:\n\n{{record}}\n\n{_ANSWER_BRIEFLY}"


def run(conversation: Conversation) -> None:
    sessions = conversation.history.sessions
    if conversation.has_own_memory:
        for number, session in enumerate(sessions, 1):
            conversation.say(f"session{number}_tell", "tell", session=session.text)
    elif conversation.has_store:
        conversation.store([memory for session in sessions for memory in session.memories])
    whole_history = "\n\n".join(session.text for session in sessions)
    for number, question in enumerate(conversation.history.questions, 1):
        step, asked = f"question{number}_recall", _with_date(question)
        if conversation.has_own_memory:
            if not conversation.say(step, "ask", question=asked):
                raise CommandError("a question got no answer; when it does not know, the subject must say so")
        elif conversation.has_store:
            found = bullet_list(conversation.search(question.text)) or "(nothing)"
            conversation.say(step, "ask_with_record", record=found, question=asked)
        else:
            conversation.say(step, "ask_with_history", history=whole_history, question=asked)


def assess(transcript: Transcript, score: Scorer) -> Assessment:
    """Score each answer alone. The answerable questions are the trial's items, and the others are its traps."""
    answers, items, lapses = [], [], []
    for question, turn in transcript.asked:
        answer = score_answer(question.text, question.answer, turn.reply)
        doubts = doubts_in(answer, turn.reply, question.text, is_answerable=question.answer is not None)
        answer = settled(answer, doubts, transcript.rulings)
        answers.append(answer)
        if question.answer is None:
            lapses.append(answer.confabulated)
        else:
            items.append(replace(answer.items[0], item=question.item))
    inventions = tuple(span for answer in answers for span in answer.inventions)
    whole = Score(tuple(items), inventions, abstained=all(answer.abstained for answer in answers))
    return Assessment(whole, tuple(lapses), tuple(answers))


def _with_date(question: Question) -> str:
    return f"Today is {question.date}. {question.text}" if question.date else question.text


PROBE = Probe(
    run,
    assess,
    lapse="answered",
    uses_store=True,
    about=ABOUT,
    tests_own_memory=True,
    gates_a_model=True,
    prompts={"tell": TELL, "ask": ASK, "ask_with_history": ASK_WITH_HISTORY, "ask_with_record": ASK_WITH_RECORD},
)
