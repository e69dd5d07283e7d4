"""The parts of Taskboard's objects that are read. Other fields are ignored."""

from datetime import datetime

from pydantic import BaseModel


class Item(BaseModel):
    id: str
    status: str


class Run(BaseModel):
    id: str
    ended_at: datetime | None = None


class Task(BaseModel):
    id: str
    status: str
    version: int
    owner: str | None = None
    summary: str = ""
    items: list[Item] | None = None
    runs: list[Run] | None = None

    @property
    def finished(self) -> bool:
        return self.status in ("done", "cancelled")

    @property
    def claimable(self) -> bool:
        return self.status in ("queued", "stale")


class Escalation(BaseModel):
    id: str
    status: str
    options: list[str] | None = None
    selected_option: str | None = None
    answer_message_id: str | None = None
    resolved_by: str | None = None


class Message(BaseModel):
    id: str
    author: str
    body: str
    created_at: datetime
    supersedes_id: str | None = None


class Reply(BaseModel):
    task: Task | None = None
    run: Run | None = None
    escalation: Escalation | None = None
    tasks: list[Task] | None = None
    next_cursor: str | None = None
    escalations: list[Escalation] | None = None
    messages: list[Message] | None = None
