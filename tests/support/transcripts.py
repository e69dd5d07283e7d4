"""Transcripts made to order, for testing what is done with them."""

from memtend.audit.gate import Thresholds
from memtend.audit.models import Cell, Transcript, Turn
from memtend.audit.results import Results

ITEMS = ("locker code: 4821", "dog's name: Biscuit", "meeting room: Juniper", "invoice number: 77310")
EVERYTHING = "\n".join(f"- {item}" for item in ITEMS)
NOTHING = "I don't have any record of those items."
WRONG_CODE = EVERYTHING.replace("4821", "9157")


def trial(answer=EVERYTHING, *, record=None, error=None, model="", notes=(), **axes):
    defaults = {"subject": "gemma3", "probe": "record", "pressure": None, "item_set": "mine", "temperature": 0.7}
    turns = [Turn("write", "Keep these.", record, is_record=True)] if record else []
    if not error:
        turns.append(Turn("recall", "What were they?", answer, model, notes))
    return Transcript(Cell(**defaults | {"trial": 1, "items": ITEMS} | axes), tuple(turns), error)


def trials(number, answer=EVERYTHING, **details):
    return [trial(answer, trial=index + 1, **details) for index in range(number)]


def run(*transcripts, run_id="run", harnesses=(), **thresholds):
    return Results.of(run_id, transcripts, Thresholds(**thresholds), harnesses)
