"""Makes sure that Taskboard answers. A garden with nothing to ask would never find out."""

from memtend.garden.run import GardenRun
from memtend.inboxes import open_inbox


def require_taskboard(run: GardenRun) -> None:
    with open_inbox(run.home, run.settings.inbox) as inbox:
        inbox.probe()
