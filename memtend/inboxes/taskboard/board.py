"""Calls Taskboard's tools, and sorts its error texts into what can be done about them."""

import itertools
import time
from collections import deque
from typing import Any, TypeVar

from pydantic import ValidationError

from memtend.errors import MemtendError
from memtend.inboxes.taskboard.options import TaskboardOptions
from memtend.inboxes.taskboard.replies import Escalation, Task, TaskMessage, TaskReply
from memtend.mcp import HttpServer, RateLimit, ReplyLostError, ToolError

PAGE = 200
PACE = RateLimit(per_minute=190, burst=100)  # so no minute, wherever it starts, holds the board's limit of 300 requests
PICKUPS, PICKUP_SECONDS = 30, 61.0  # starts and claims

Part = TypeVar("Part")


class BoardDownError(MemtendError):
    """No other task would fare better."""


class DeclinedError(MemtendError):
    """The board answered, and did nothing."""


class TaskMissingError(DeclinedError):
    """The task is deleted, or hidden from this principal."""


class TaskOutdatedError(DeclinedError):
    """The task has changed since it was read."""


class KeyUsedError(DeclinedError):
    """An earlier request with this key succeeded, and differed."""


class ForbiddenError(DeclinedError):
    pass


class RateLimitError(DeclinedError):
    """Too many live runs, or too many starts and claims this minute."""


class UnsupportedError(DeclinedError):
    """An argument is newer than the server."""


_BY_PREFIX = {
    "task version conflict: idempotency key": KeyUsedError,
    "task version conflict": TaskOutdatedError,
    "task access forbidden": ForbiddenError,
    "agent policy limit reached": RateLimitError,
    'validating "arguments"': UnsupportedError,
}


class TaskboardClient:
    def __init__(self, options: TaskboardOptions) -> None:
        self.options = options
        self._server = HttpServer("Taskboard", options.url, options.token_env, pace=PACE)
        self._pickups: deque[float] = deque(maxlen=PICKUPS)

    def call(self, tool: str, **arguments: Any) -> TaskReply:
        is_pickup = tool in ("task_start", "task_claim")
        if is_pickup and len(self._pickups) == PICKUPS:  # no run is held here, so no lease can lapse
            time.sleep(max(0, self._pickups[0] + PICKUP_SECONDS - time.monotonic()))
        try:
            return TaskReply(**self._server.call(tool, **arguments))
        except ToolError as error:
            raise _sort(error.text)(str(error)) from error
        except ReplyLostError:
            raise
        except MemtendError as error:
            raise BoardDownError(str(error)) from error
        except ValidationError:
            raise MemtendError(f"the reply to {tool} is not in Taskboard's form; check `url` in [inbox]") from None
        finally:
            if is_pickup:
                self._pickups.append(time.monotonic())

    def task(self, task_id: str) -> Task:
        return given(self.call("task_get", task_id=task_id).task)

    def escalations(self, task_id: str) -> list[Escalation]:
        """Oldest first."""
        return (self.call("task_escalation_list", task_id=task_id).escalations or [])[::-1]

    def messages(self, task_id: str) -> list[TaskMessage]:
        """All of them, oldest first."""
        found: dict[str, TaskMessage] = {}
        for pages in itertools.count(1):
            page = self.call("task_message_list", task_id=task_id, limit=PAGE, before=next(reversed(found), None))
            found |= {message.id: message for message in page.messages or ()}
            if len(found) < pages * PAGE:
                break
        return list(reversed(found.values()))

    def find(self, summary: str) -> Task | None:
        """The board has no search, so this reads every page."""
        cursors: list[str | None] = [None]
        while True:
            page = self.call("task_list", visibility="team", limit=PAGE, cursor=cursors[-1])
            task = next((task for task in page.tasks or () if task.summary == summary), None)
            if task or (page.next_cursor or None) in cursors:
                return task
            cursors.append(page.next_cursor)

    def close(self) -> None:
        self._server.close()


def given(part: Part | None) -> Part:
    if part is None:
        raise MemtendError("Taskboard's reply lacks what was asked for; check `url` in [inbox]")
    return part


def _sort(text: str) -> type[DeclinedError]:
    if text == "not found":  # never as a substring: `validation failed: run not found` is another matter
        return TaskMissingError
    return next((kind for prefix, kind in _BY_PREFIX.items() if text.startswith(prefix)), DeclinedError)
