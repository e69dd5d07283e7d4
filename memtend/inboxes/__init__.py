"""Where a person is asked."""

from memtend.inboxes.base import Exchange, Inbox
from memtend.inboxes.opening import open_inbox
from memtend.inboxes.taskboard.ticket import adopt_task

__all__ = ["Exchange", "Inbox", "adopt_task", "open_inbox"]
