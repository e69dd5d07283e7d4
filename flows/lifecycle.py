"""What every flow does as it starts and ends.

A run with problems looks like one in Prefect, while its caller still gets the report.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from prefect import Flow, get_client, get_run_logger
from prefect.client.schemas import FlowRun, State
from prefect.states import Completed, Failed

from memtend.clients.webhook import notifying_on_failure
from memtend.secrets import masked
from memtend.tasks.history import recorded_history
from memtend.tasks.housekeeping import VERSION
from memtend.tasks.steps import in_order
from memtend.text import count, plain

INCOMPLETE = "Incomplete"
MISSED = "Missed"  # an audit that was complete, and missed a threshold
_LOGGED = 50

Value = TypeVar("Value")


@contextmanager
def running(flow: str, *, quiet: bool = False) -> Iterator[None]:
    """Wrap a flow's work: link its steps, get them into Prefect's history, and report a failure unless `quiet`."""
    with recorded_history(), notifying_on_failure(flow, quiet=quiet), in_order():
        yield


def ending(report: Value, summary: str, problems: Sequence[str], missed: Sequence[str] = ()) -> Value:
    """Log how the run went, and wrap the report in a state for the flow to return. The caller gets it unwrapped."""
    logger = get_run_logger()
    logger.info("%s", summary)
    for line in [*problems[:_LOGGED], *missed[:_LOGGED]]:
        logger.error("%s", plain(masked(line)))
    if not (problems or missed):
        return cast(Value, Completed(message=summary, data=report))
    kinds = {"problem": problems, "missed threshold": missed}
    message = "; ".join(_counted(lines, noun) for noun, lines in kinds.items() if lines)
    return cast(Value, Completed(name=INCOMPLETE if problems else MISSED, message=message, data=report))


def _counted(lines: Sequence[str], noun: str) -> str:
    return f"{count(len(lines), noun)}, such as: {plain(masked(lines[0]))[:300]}"


def record_outcome(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Mark a run with problems as failed once it has ended. A flow that returned a failed state would raise."""
    if state.name in (INCOMPLETE, MISSED):
        with get_client(sync_client=True) as client:
            client.set_flow_run_state(flow_run.id, Failed(name=state.name, message=state.message), force=True)


FLOW: dict[str, Any] = {"version": VERSION, "persist_result": False, "on_completion": [record_outcome]}
