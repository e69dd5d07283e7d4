"""state.json, which is only ever read."""

import os
from pathlib import Path

from pydantic import AwareDatetime, Field

from memtend.errors import UsageError
from memtend.gardener.documents import Struct, read_json


class OldProposal(Struct):
    task_id: str = Field(min_length=1)
    escalation_id: str = ""
    verdict: str = "needs_update"
    replacement: str = ""
    fingerprint: str = ""
    created_at: AwareDatetime

    @property
    def time(self) -> float:
        return self.created_at.timestamp()


class OldReview(Struct):
    at: AwareDatetime
    outcome: str = ""
    fingerprint: str = ""

    @property
    def time(self) -> float:
        return self.at.timestamp()

    @property
    def vouches(self) -> bool:
        """Whether someone found the memory true."""
        return self.outcome in ("kept", "judged_still_true", "written_by_review")

    @property
    def silences(self) -> bool:
        """Closing a task dismisses its question, and says nothing of the memory."""
        return self.vouches or self.outcome in ("task_done", "task_cancelled")


class OldState(Struct):
    """Both are keyed by Wayminder's id for the memory."""

    proposals: dict[str, OldProposal] = Field(default_factory=dict)
    reviews: dict[str, OldReview] = Field(default_factory=dict)


def read_state(file: Path) -> OldState:
    try:
        return read_json(OldState, file) if os.path.lexists(file) else OldState()
    except UsageError as error:
        raise UsageError(f"{error}. Restore it, or move it aside to start without its reviews.") from error
