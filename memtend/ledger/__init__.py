"""The SQLite file with proposals, decisions, reviews and the journal of writes."""

from memtend.ledger.ledger import Ledger
from memtend.ledger.records import Action, Decision, Entry, Proposal, State, Wait
from memtend.stores.markdown.changes import Extent

__all__ = ["Action", "Decision", "Entry", "Extent", "Ledger", "Proposal", "State", "Wait"]
