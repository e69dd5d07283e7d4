"""The parts of Taskboard's objects that are read. Other fields are ignored."""

from datetime import datetime

from pydantic import BaseModel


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
    task: Task | None = None
    run: TaskRun | None = None
    escalation: Escalation | None = None
    tasks: list[Task] | None = None
    next_cursor: str | None = None
    escalations: list[Escalation] | None = None
    messages: list[TaskMessage] | None = None
