"""Makes sure that Taskboard answers. A garden with nothing to ask would never find out."""

from contextlib import closing, suppress

from memtend.garden.run import Run
from memtend.inboxes.taskboard.board import Board, Declined
from memtend.inboxes.taskboard.options import Options


def require_taskboard(run: Run) -> None:
    options = {key: value for key, value in run.settings.inbox.items() if key != "kind"}
    with closing(Board(Options(**options))) as board, suppress(Declined):  # a refusal is an answer
        board.call("task_list", limit=1)
