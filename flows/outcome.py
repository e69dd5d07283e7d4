"""Makes a run with problems look like one in Prefect, while its caller still gets the report."""

from collections.abc import Sequence
from typing import Any, TypeVar, cast

from prefect import Flow, get_client, get_run_logger
from prefect.client.schemas import FlowRun, State
from prefect.states import Completed, Failed

from memtend.tasks.housekeeping import VERSION
from memtend.text.masking import masked
from memtend.text.wording import count, plain

INCOMPLETE = "Incomplete"
_LOGGED = 50

Value = TypeVar("Value")


def ending(report: Value, summary: str, problems: Sequence[str]) -> Value:
    """For a flow to return. Prefect unwraps the state for the caller."""
    logger = get_run_logger()
    logger.info("%s", summary)
    for problem in problems[:_LOGGED]:
        logger.error("%s", plain(masked(problem)))
    if not problems:
        return cast(Value, Completed(message=summary, data=report))
    message = f"{count(len(problems), 'problem')}, such as: {plain(masked(problems[0]))[:300]}"
    return cast(Value, Completed(name=INCOMPLETE, message=message, data=report))


def record_outcome(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Fails an incomplete run. It is done afterwards, since a flow that returns a failed state raises in its caller."""
    if state.name == INCOMPLETE:
        with get_client(sync_client=True) as client:
            client.set_flow_run_state(flow_run.id, Failed(name=INCOMPLETE, message=state.message), force=True)


FLOW: dict[str, Any] = {"version": VERSION, "persist_result": False, "on_completion": [record_outcome]}
