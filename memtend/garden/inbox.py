"""What an inbox does. The ledger holds every proposal and decision; an inbox mirrors them to where a person is."""

from dataclasses import dataclass, field
from typing import Protocol


@dataclass
class InboxResult:
    """What came of one exchange with an inbox."""

    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    tasks: dict[str, str] = field(default_factory=dict)  # task ids, by proposal id


class Inbox(Protocol):
    """Where a person is asked. Call it with the garden lock held and the write lock free.

    A fault comes back as a problem.
    """

    def collect(self) -> InboxResult:
        """Bring answers into the ledger. Runs before decisions are applied."""

    def deliver(self) -> InboxResult:
        """Ask what is open, close what is settled and withdraw the rest. Runs after questions are opened."""

    def probe(self) -> None:
        """Raise if it cannot be reached, or turns us away. This only reads, and needs no lock."""

    def close(self) -> None: ...


class LedgerInbox:
    """The default inbox. `memtend review` reads and answers in the ledger itself, so there is nothing to carry."""

    def collect(self) -> InboxResult:
        return InboxResult()

    def deliver(self) -> InboxResult:
        return InboxResult()

    def probe(self) -> None:
        pass

    def close(self) -> None:
        pass
