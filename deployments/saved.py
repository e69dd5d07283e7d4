"""Keeps the parameters that a user saved in the Prefect UI when a deployment is made again.

Of the command line and the UI, the one that changed a parameter last wins. To tell which, we note what we last gave.
"""

import inspect
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prefect import Flow
from prefect.client.schemas.responses import DeploymentResponse
from pydantic import BaseModel, ValidationError

from memtend.files import write_atomically
from memtend.secrets import masked


class GivenParameters(BaseModel):
    """What the command line said of one deployment."""

    parameters: dict[str, Any]  # those that it has options for; None if not given
    cron: str | None
    timezone: str
    deployment: str = ""  # its id, since the next start may be on another server

    @classmethod
    def read(cls, file: Path, existing: DeploymentResponse) -> "GivenParameters | None":
        try:
            last = cls.model_validate_json(file.read_bytes())
        except (OSError, ValidationError):
            return None
        return last if last.deployment == str(existing.id) else None

    def write(self, file: Path) -> None:
        file.touch(mode=0o600)  # an address may hold a password
        write_atomically(file, self.model_dump_json().encode())


def merged(
    flow: Flow[..., Any], saved: Mapping[str, Any], given: GivenParameters, last: GivenParameters | None
) -> tuple[dict[str, Any], list[str]]:
    """Return the parameters to serve, and a note for each on which the UI and the command line differ."""
    now = given.model_dump(mode="json")["parameters"]
    defaults = {name: each.default for name, each in inspect.signature(flow.fn).parameters.items()}
    parameters, notes = {}, []
    for name in dict.fromkeys([*now, *saved]):
        if name not in defaults:
            notes.append(f"dropping the saved parameter {name}, which the flow does not have")
            continue
        theirs, ours = _unless_default(saved.get(name), defaults[name]), now.get(name)
        before = last.parameters.get(name) if last else None
        value = ours
        if theirs not in (ours, before):
            if name not in now or (last and ours == before):
                value = theirs
                instead = "" if ours is None else f", and not the command line's {_shown(ours)}"
                notes.append(f"keeping {name} = {_shown(theirs)}, which was saved in the Prefect UI{instead}")
            else:
                why = "has changed since it was saved" if last else "sets it, and there is no record of who saved it"
                notes.append(
                    f"replacing the saved {name} = {_shown(theirs)} with {_shown(ours)}, because the command line {why}"
                )
        if value is not None:
            parameters[name] = value
    return parameters, notes


def schedule_notes(existing: DeploymentResponse, last: GivenParameters | None) -> list[str]:
    """Return a note if the schedule was changed in the UI, since it is about to be replaced."""
    if last is None:
        return []
    found = []
    for each in existing.schedules:
        when = each.schedule.model_dump()
        found.append((when.get("cron"), when.get("timezone"), each.active, each.parameters or {}))
    if found == ([(last.cron, last.timezone, True, {})] if last.cron else []):
        return []
    return ["replacing the schedule that was changed in the Prefect UI, because `serve` takes it from its options"]


def _unless_default(value: Any, default: Any) -> Any:
    """The UI's form also saves the fields that were left alone."""
    return None if value == default or value in ("", []) else value


def _shown(value: Any) -> str:
    return "nothing" if value is None else masked(json.dumps(value, ensure_ascii=False))
