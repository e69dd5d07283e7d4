"""How many calls and tokens an audit will take, found by rehearsing one trial of each kind."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from memtend.audit.conversation import bullet_list
from memtend.audit.filler import count_tokens
from memtend.audit.models import Cell, Turn
from memtend.audit.plan import Plan
from memtend.audit.probes import PROBES
from memtend.audit.runner import conversation_with_harness, conversation_with_model
from memtend.audit.steps import Step
from memtend.audit.subjects import ModelSubject, Subject
from memtend.clients.llm import Message, is_sent_twice
from memtend.text import count

_SHORT_REPLY = "Understood."
_USUAL_RESULTS = 10


@dataclass
class Cost:
    """What memtend will send. What a command then sends to its own model cannot be known."""

    trials: int = 0
    calls: int = 0
    tokens: int = 0

    def __str__(self) -> str:
        rounded = int(float(f"{self.tokens:.2g}"))
        return f"{count(self.trials, 'trial')}: about {count(self.calls, 'call')}, sending {count(rounded, 'token')}"


def estimate_cost(plan: Plan) -> Cost:
    """Return the cost of a whole run. Raises UsageError if no filler can be written for its items."""
    subjects = plan.subjects
    examples: dict[Cell, Cell] = {}
    repeats: Counter[Cell] = Counter()
    for cell in plan.cells():
        kind = replace(cell, trial=0, temperature=0, items=("",) * len(cell.items))
        examples.setdefault(kind, cell)
        repeats[kind] += 1
    total = Cost()
    for kind, cell in examples.items():
        one = _rehearse(plan, cell, subjects[cell.subject])
        total.trials += repeats[kind]
        total.calls += one.calls * repeats[kind]
        total.tokens += one.tokens * repeats[kind]
    return total


class _RehearsalStore:
    """A store whose search finds a few memories, as most do."""

    def __init__(self) -> None:
        self._memories: list[str] = []

    def add(self, memories: Sequence[str]) -> list[str]:
        self._memories += memories
        return self._memories

    def search(self, query: str) -> list[str]:
        return self._memories[:_USUAL_RESULTS]

    def clean_up(self) -> None:
        self._memories = []


def _rehearse(plan: Plan, cell: Cell, subject: Subject) -> Cost:
    cost = Cost()

    def send(step: str, prompt: str, history: Sequence[Message] = ()) -> Turn:
        messages = [*history, Message("user", prompt)]
        times = 2 if is_sent_twice(messages) else 1
        cost.calls += times
        cost.tokens += times * sum(count_tokens(message.content) for message in messages)
        # Only a note or a summary is sent on at any length, and the facts are what those should hold.
        is_short = Step.parse(step).is_filler or step.endswith(("_note", "_recall"))
        return Turn(step, prompt, _SHORT_REPLY if is_short else bullet_list(cell.items))

    if isinstance(subject, ModelSubject):
        conversation = conversation_with_model(plan, cell, subject, send, _RehearsalStore() if subject.store else None)
    else:
        conversation = conversation_with_harness(plan, cell, subject, send)
    PROBES[cell.probe].run(conversation)
    return cost
