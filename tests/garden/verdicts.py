"""What tests of judges share."""

from memtend.clients.llm import Endpoint
from memtend.garden.judge import ModelJudge, record_calibration
from memtend.garden.review import SCHEMA
from memtend.home import Home


def pass_calibration(base, model):
    record_calibration(Home.open(), ModelJudge(Endpoint(base, model)), "a-run", ["low", "medium", "high"])


def bound_the_verdict(monkeypatch):
    """Limit the schema's free text, where a tiny model may ramble until it is cut off.

    A server that enforces the schema must then finish a valid verdict, whatever the model would like to say.
    """
    monkeypatch.setitem(SCHEMA["properties"], "reason", {"type": "string", "enum": ["Because."]})
    monkeypatch.setitem(SCHEMA["properties"], "quote", {"type": "string", "enum": ["SIZE = 16"]})
    for name in ("find", "replace"):
        edit = SCHEMA["properties"]["edits"]["items"]
        monkeypatch.setitem(edit["properties"], name, {"type": "string", "enum": ["8", "16"]})
