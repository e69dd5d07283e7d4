"""A client for Taskboard: its settings, its replies, its tools, and what can be done about each of its errors."""

import itertools
import time
from collections import deque
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from memtend.clients.mcp import HttpServer, RateLimit
from memtend.errors import MemtendError, ReplyLostError, ToolError

_PAGE_SIZE = 200
PACE = RateLimit(per_minute=190, burst=100)  # so no minute, wherever it starts, holds the board's limit of 300 requests
PICKUPS, PICKUP_SECONDS = 30, 61.0  # starts and claims

_Part = TypeVar("_Part")


def _at_most_bytes(limit: int) -> AfterValidator:
    def check(text: str) -> str:
        if not 0 < len(text.strip().encode()) <= limit:
            raise ValueError(f"must be 1 to {limit} bytes long")
        return text.strip()

    return AfterValidator(check)


def _check_person(name: str) -> str:
    if len(name.split()) > 1 or name.startswith(("agent:", "cloudflare_access:service_token:")):
        raise ValueError("must be a person's principal id, with no spaces")
    return name


class TaskboardOptions(BaseModel):
    """The `[inbox]` table for a Taskboard. What the board would refuse on every task is refused here, once."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    url: str
    token_env: str = "TASKBOARD_TOKEN"
    project: Annotated[str, _at_most_bytes(120)] | None = None
    section: Annotated[str, _at_most_bytes(80)] | None = None
    priority: Literal["low", "normal", "high", "urgent"] = "low"
    answerers: list[Annotated[str, _at_most_bytes(200), AfterValidator(_check_person)]] = Field([], max_length=20)
    session_key: Annotated[str, _at_most_bytes(200)] | None = None

    @field_validator("url")
    @classmethod
    def _endpoint(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        return parts._replace(path=parts.path.rstrip("/").removesuffix("/mcp") + "/mcp").geturl()


# The parts of Taskboard's objects that are read. Other fields are ignored.


class ChecklistItem(BaseModel):
    id: str
    status: str


class TaskRun(BaseModel):
    id: str
    ended_at: datetime | None = None


class Task(BaseModel):
    id: str
    status: str
    version: int
    owner: str | None = None
    summary: str = ""
    items: list[ChecklistItem] | None = None
    runs: list[TaskRun] | None = None

    @property
    def finished(self) -> bool:
        return self.status in ("done", "cancelled")

    @property
    def claimable(self) -> bool:
        return self.status in ("queued", "stale")


class Escalation(BaseModel):
    """A question that a task puts to people."""

    id: str
    status: str
    options: list[str] | None = None
    selected_option: str | None = None
    answer_message_id: str | None = None
    resolved_by: str | None = None


class TaskMessage(BaseModel):
    id: str
    author: str
    body: str
    created_at: datetime
    supersedes_id: str | None = None


class TaskReply(BaseModel):
    """The reply of any tool. Each fills only some of the fields."""

    task: Task | None = None
    run: TaskRun | None = None
    escalation: Escalation | None = None
    tasks: list[Task] | None = None
    next_cursor: str | None = None
    escalations: list[Escalation] | None = None
    messages: list[TaskMessage] | None = None


class BoardDownError(MemtendError):
    """The board cannot be used, so no other task would fare better."""


class DeclinedError(MemtendError):
    """The board answered, and did nothing."""


class TaskMissingError(DeclinedError):
    """The task is deleted, or hidden from this principal."""


class TaskOutdatedError(DeclinedError):
    """The task has changed since it was read."""


class KeyUsedError(DeclinedError):
    """An earlier request with this key succeeded, and differed."""


class ForbiddenError(DeclinedError):
    """This principal may not do that to the task."""


class RateLimitError(DeclinedError):
    """Too many live runs, or too many starts and claims this minute."""


class UnsupportedError(DeclinedError):
    """An argument is newer than the server."""


_ERRORS_BY_PREFIX = {
    "task version conflict: idempotency key": KeyUsedError,
    "task version conflict": TaskOutdatedError,
    "task access forbidden": ForbiddenError,
    "agent policy limit reached": RateLimitError,
    'validating "arguments"': UnsupportedError,
}


class TaskboardClient:
    """Calls Taskboard's tools within its rate limits, and turns its error texts into exceptions."""

    def __init__(self, options: TaskboardOptions) -> None:
        self.options = options
        self._server = HttpServer("Taskboard", options.url, options.token_env, pace=PACE)
        self._pickups: deque[float] = deque(maxlen=PICKUPS)

    def call(self, tool: str, **arguments: Any) -> TaskReply:
        """Call a tool. Raises `DeclinedError`, `ReplyLostError` or `BoardDownError`."""
        is_pickup = tool in ("task_start", "task_claim")
        if is_pickup and len(self._pickups) == PICKUPS:  # no run is held here, so no lease can lapse
            time.sleep(max(0, self._pickups[0] + PICKUP_SECONDS - time.monotonic()))
        try:
            return TaskReply(**self._server.call(tool, **arguments))
        except ToolError as error:
            raise _error_type(error.text)(str(error)) from error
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
        return required(self.call("task_get", task_id=task_id).task)

    def escalations(self, task_id: str) -> list[Escalation]:
        """Return a task's escalations, oldest first."""
        return (self.call("task_escalation_list", task_id=task_id).escalations or [])[::-1]

    def messages(self, task_id: str) -> list[TaskMessage]:
        """Return all of a task's messages, oldest first."""
        found: dict[str, TaskMessage] = {}
        for pages in itertools.count(1):
            oldest = next(reversed(found), None)
            page = self.call("task_message_list", task_id=task_id, limit=_PAGE_SIZE, before=oldest)
            found |= {message.id: message for message in page.messages or ()}
            if len(found) < pages * _PAGE_SIZE:
                break
        return list(reversed(found.values()))

    def find(self, summary: str) -> Task | None:
        """Return the task with this summary. The board has no search, so this reads every page."""
        cursors: list[str | None] = [None]
        while True:
            page = self.call("task_list", visibility="team", limit=_PAGE_SIZE, cursor=cursors[-1])
            task = next((task for task in page.tasks or () if task.summary == summary), None)
            if task or (page.next_cursor or None) in cursors:
                return task
            cursors.append(page.next_cursor)

    def close(self) -> None:
        self._server.close()


def required(part: _Part | None) -> _Part:
    """Return a part of a reply, or raise if the reply lacks it."""
    if part is None:
        raise MemtendError("Taskboard's reply lacks what was asked for; check `url` in [inbox]")
    return part


def _error_type(text: str) -> type[DeclinedError]:
    if text == "not found":  # never as a substring: `validation failed: run not found` is another matter
        return TaskMissingError
    for prefix, error_type in _ERRORS_BY_PREFIX.items():
        if text.startswith(prefix):
            return error_type
    return DeclinedError
