"""Contradictions and duplicates between memories.

    reach         which memories one agent reads together
    statements    a memory as sentences, with their words and values
    rivals        which tools a sentence chooses, and which the repository uses
    candidates    the few pairs that are worth a look
    triage        which of those are still open, and which go to the judge
    review        the judge's verdict on one
    findings      what is wrong with each of the two, and what the repository says
    asking        the questions

A question about a pair is a `Proposal` with a `counterpart`. From there on it takes the same way as any other.
"""

from functools import cache
from importlib.resources import files
from pathlib import Path

from memtend.checks import code_version
from memtend.models import digest


@cache
def search_version() -> str:
    """Return a digest of the code and data that choose the candidates, so that no stored result outlives them."""
    code = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    return digest(code_version(), code, (files("memtend.data") / "topics.toml").read_bytes())
