"""Makes sure that Taskboard answers. A garden with nothing to ask would never find out."""

from memtend.garden.run import Run
from memtend.inboxes import open_inbox


def require_taskboard(run: Run) -> None:
    with open_inbox(run.home, run.settings.inbox) as inbox:
        inbox.probe()
