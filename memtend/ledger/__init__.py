"""The SQLite file with proposals, decisions, reviews and the journal of writes."""

from memtend.ledger.ledger import Ledger
from memtend.ledger.records import Action, Decision, JournalEntry, Proposal, State, Wait
from memtend.stores.markdown.changes import Extent

__all__ = ["Action", "Decision", "JournalEntry", "Extent", "Ledger", "Proposal", "State", "Wait"]
