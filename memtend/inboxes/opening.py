"""Makes the inbox that the `[inbox]` table names."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, closing
from typing import Any

from memtend.errors import UsageError
from memtend.home import Home
from memtend.inboxes.base import Inbox, LedgerInbox
from memtend.inboxes.taskboard.inbox import TaskboardInbox
from memtend.inboxes.taskboard.options import TaskboardOptions
from memtend.text.toml import suggestion, validated

KINDS = ("ledger", "taskboard")


def open_inbox(home: Home, options: Mapping[str, Any]) -> AbstractContextManager[Inbox]:
    """Validates the options, and connects to nothing."""
    rest = dict(options)
    kind = rest.pop("kind", "ledger")
    if kind not in KINDS:
        raise UsageError(f"[inbox]: `kind` must be {' or '.join(KINDS)}{suggestion(str(kind), KINDS)}")
    if kind == "taskboard":
        return closing(TaskboardInbox(home, validated(TaskboardOptions, rest, "[inbox]")))
    if rest:
        raise UsageError(f'[inbox]: the ledger takes no `{next(iter(rest))}`; remove it, or set kind = "taskboard"')
    return closing(LedgerInbox())
