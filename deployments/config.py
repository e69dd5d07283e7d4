"""What `memtend serve` runs, and when."""

from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel

from memtend.errors import UsageError


class ServeConfig(BaseModel):
    timezone: str
    garden: dict[str, Any]  # the flow's parameters that `serve` has options for; None if not given
    garden_cron: str
    audit: dict[str, Any]
    audit_cron: str | None

    def check(self) -> None:
        """Raise a `UsageError` for a bad time zone or cron expression."""
        from prefect.client.schemas.schedules import CronSchedule

        try:
            ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise UsageError(f"{self.timezone!r} is not a time zone such as Europe/Berlin") from None
        crons = [self.garden_cron or " "]  # an empty one is an error too
        if self.audit_cron:
            crons.append(self.audit_cron)
        for cron in crons:
            try:
                CronSchedule(cron=cron, timezone=self.timezone)
            except ValueError:
                raise UsageError(f'{cron!r} is not a cron expression such as "0 3 * * *"') from None


def local_timezone() -> str:
    """Return the name of this machine's time zone."""
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name() or "UTC"
    except (LookupError, ValueError) as error:
        raise UsageError("this machine's time zone has no name; give --timezone, such as Europe/Berlin") from error
