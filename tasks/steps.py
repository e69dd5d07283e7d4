"""The wrapper that makes a plain function one step of a flow, and holds all that Prefect needs for that.

A flow calls a step as it would the function, or submits several to run side by side:

    with in_order():
        claims = extract_claims(run, loaded)
        checks = [check_git.submit(run, group) for group in claims]
        triage(run, outcomes(checks))

Prefect would draw an edge for every argument, and search each one for futures, which is slow with thousands of
memories. So a step hides its arguments from Prefect, and has edges from the step or steps that came just before it.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Generic, ParamSpec, TypeVar
from uuid import UUID

from prefect import Task
from prefect.context import TaskRunContext
from prefect.futures import PrefectFuture
from prefect.utilities.annotations import quote

from memtend.errors import MemtendError, TransientError
from memtend.tasks.policies import CACHED, FRESH, RETRIED, after_runs, outcome_of

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


@dataclass
class _Position:
    """How far the flow has come, as ids of task runs."""

    called: list[UUID | None] = field(default_factory=list)  # the last step that was called
    submitted: list[UUID | None] = field(default_factory=list)  # those submitted since then


_position: ContextVar[_Position] = ContextVar("position")
_kept: dict[UUID, object] = {}  # by task run, from one attempt to the next


@contextmanager
def in_order() -> Iterator[None]:
    """Link the steps that run inside this block, so that Prefect's graph shows their order."""
    token = _position.set(_Position())
    try:
        yield
    finally:
        _position.reset(token)


class Step(Generic[Parameters, Result]):
    """A Prefect task that is called with positional arguments, like the function that it wraps."""

    def __init__(self, function: Callable[Parameters, Result], options: dict[str, Any]) -> None:
        self.function = function
        self._options = options
        self._task: Task[..., Any] = Task(function, **options)

    def __call__(self, *arguments: Parameters.args, **_: Parameters.kwargs) -> Result:
        """Run the step, after all those before it, and return its result."""
        position = _current_position()
        earlier = after_runs(position.submitted or position.called)
        state = self._task(*map(quote, arguments), wait_for=earlier, return_state=True)
        position.called, position.submitted = [state.state_details.task_run_id], []
        result: Result = state.result()
        return result

    def afresh(self) -> "Step[Parameters, Result]":
        """Return the same step, which passes over its cached result and replaces it."""
        return Step(self.function, {**self._options, "refresh_cache": True})

    def submit(self, *arguments: Parameters.args, **_: Parameters.kwargs) -> PrefectFuture[Result]:
        """Start the step beside any others that were submitted since the last call."""
        position = _current_position()
        future: PrefectFuture[Result] = self._task.submit(*map(quote, arguments), wait_for=after_runs(position.called))
        position.submitted.append(future.task_run_id)
        return future


def place_in_order(task_runs: Iterable[UUID | None]) -> None:
    """Give plain Prefect tasks, which have just run side by side, a place in the order of steps."""
    _current_position().submitted.extend(task_runs)


def step(
    name: str, title: str, *, retried: bool = False, key: Callable[..., str] | None = None, serializer: str = "json"
) -> Callable[[Callable[Parameters, Result]], Step[Parameters, Result]]:
    """Make a function a step.

    Args:
        name: The task's name.
        title: What each run is called in the UI. It may use the arguments, as in "load {name}".
        retried: Whether to try again after a `TransientError`.
        key: Takes the same arguments, and returns a digest of all that the result depends on. With it, the result is
            cached.
        serializer: How a cached result is stored.
    """
    options = {"name": name, "task_run_name": title, **FRESH}
    if key:
        options = {"name": name, "task_run_name": title, **CACHED, "result_serializer": serializer}
        options["cache_key_fn"] = lambda _, arguments: f"{name}-{key(**arguments)}"
    if retried:
        options |= RETRIED
    return lambda function: Step(function, options)


def outcomes(futures: Iterable[PrefectFuture[Result]]) -> list[Result | MemtendError]:
    """Wait for submitted steps, and return each one's result, or the error that it failed with."""
    return [outcome_of(future) for future in futures]


def retry_for(fault: TransientError | None, keep: object = None) -> None:
    """Have the running step tried again, if a fault spoilt part of its work and it has attempts left.

    On its last attempt the step goes on, and returns the part that it has, with the fault as a problem.
    The next attempt gets `keep` from `kept_from_last_attempt`.
    """
    running = TaskRunContext.get()
    if fault and running and running.task_run.run_count <= running.task.retries:
        if keep is not None:
            _kept[running.task_run.id] = keep
        raise fault


def kept_from_last_attempt() -> Any:
    """Return what the running step kept when it asked to be retried, or None on its first attempt."""
    running = TaskRunContext.get()
    return _kept.pop(running.task_run.id, None) if running else None


def _current_position() -> _Position:
    """A step that runs inside another is drawn inside it, and takes no place in the flow's order."""
    return _Position() if TaskRunContext.get() else _position.get()
