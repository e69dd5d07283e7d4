"""Where a person is asked."""

from memtend.inboxes.base import Exchange, Inbox
from memtend.inboxes.opening import open_inbox

__all__ = ["Exchange", "Inbox", "open_inbox"]
