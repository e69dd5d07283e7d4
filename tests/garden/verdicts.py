"""Gives a test of a real, tiny model one outcome."""

from memtend.garden.review import SCHEMA


def bound_the_verdict(monkeypatch):
    """Limit the schema's free text, where a tiny model may ramble until it is cut off.

    A server that enforces the schema must then finish a valid verdict, whatever the model would like to say.
    """
    monkeypatch.setitem(SCHEMA["properties"], "reason", {"type": "string", "enum": ["Because."]})
    for name in ("find", "replace"):
        edit = SCHEMA["properties"]["edits"]["items"]
        monkeypatch.setitem(edit["properties"], name, {"type": "string", "enum": ["8", "16"]})
