"""Where a person is asked."""

from memtend.inboxes.base import Inbox, InboxResult
from memtend.inboxes.opening import open_inbox
from memtend.inboxes.taskboard.ticket import adopt_task

__all__ = ["InboxResult", "Inbox", "adopt_task", "open_inbox"]
