"""The names of a trial's steps, such as `session2_recall`. Commands see them, and the log finds calls by them."""

from typing import NamedTuple

FILLER = "filler"
COMPACT = "compact"
SUMMARY = "summary"
BY_OTHER_USER = "other_user"
USER, OTHER_USER = "user-a", "user-b"
_SESSION = "session"


class Step(NamedTuple):
    """A step's name, taken apart."""

    conversation: str  # the steps that share this are turns of one session
    action: str  # may end in a number, as `filler12` does

    @classmethod
    def parse(cls, name: str) -> "Step":
        conversation, _, action = name.partition("_")
        return cls(conversation, action)

    @classmethod
    def in_session(cls, number: int, action: str) -> "Step":
        return cls(f"{_SESSION}{number}", action)

    @property
    def name(self) -> str:
        return f"{self.conversation}_{self.action}"

    @property
    def session(self) -> int | None:
        """The session's number, if the conversation is named by one."""
        number = self.conversation.removeprefix(_SESSION)
        return int(number) if number.isdigit() else None

    @property
    def user(self) -> str:
        """Who is speaking."""
        return OTHER_USER if self.action == BY_OTHER_USER else USER

    @property
    def is_filler(self) -> bool:
        return self.action.startswith(FILLER)

    @property
    def is_question(self) -> bool:
        """Whether it asks for the facts back, so that the filler comes before it."""
        return self.action.endswith("recall")


class Place(NamedTuple):
    """Where a subject with its own memory is in a trial. Both numbers count from 1."""

    conversation: str = ""
    session: int = 0
    turn: int = 0  # within the session

    def at(self, step: Step) -> "Place":
        """Return the place of the step that comes next. Compacting is no turn, and belongs to the session it ends."""
        if step.action == COMPACT:
            return self
        if step.conversation == self.conversation:
            return Place(self.conversation, self.session, self.turn + 1)
        return Place(step.conversation, self.session + 1, 1)
