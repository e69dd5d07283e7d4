"""Saves an audit's plan in the run's folder, and finds it again for the flow or for `--resume`."""

import json
import os
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from memtend.audit.folder import INDEX, PLAN_FILE, clear_other_run
from memtend.audit.matrix import Matrix
from memtend.audit.plan import Plan
from memtend.errors import UsageError
from memtend.files import FileError, write_atomically
from memtend.home import Home
from memtend.validation import read_toml, validated

# A flow's parameters are stored, so it is given a run's id alone, and finds the plan with its keys here.
_started: dict[str, Plan] = {}


def start_run(plan: Plan) -> None:
    """Save the plan, and keep it for the flow that this process is about to run."""
    save_plan(plan)
    _started[plan.id] = plan


def take_plan(name: str) -> Plan:
    """Return a run's plan with its keys, for the flow."""
    return _started.pop(name, None) or with_keys(load_plan(name))


def save_plan(plan: Plan) -> None:
    """Write the plan, without its keys, in each of the run's folders. One that cannot be written is a usage error."""
    for folder in folders_of(plan):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            clear_other_run(folder, plan.id)
            write_atomically(folder / PLAN_FILE, plan.without_keys().model_dump_json(indent=2).encode())
        except OSError as error:
            raise UsageError(f"cannot write results in {folder}: {error.strerror}") from error
        except FileError as error:
            raise UsageError(str(error)) from error


def folders_of(plan: Plan) -> list[Path]:
    """Return a run's folders: its own in our home, which is always kept, then any that the user asked for."""
    folders = [Home.open().audits / plan.id]
    if plan.out:
        folders.append(Path(plan.out))
    return folders


def find_run(name: str) -> Path:
    """Return the folder of a run, given as a folder or as an id."""
    for folder in (Path(os.path.expanduser(name)), Home.open().audits / name):
        if name and folder.is_dir():
            if _is_calibration(folder):
                raise UsageError(f"{name} is a calibration, which can be neither compared nor resumed")
            return folder
    raise UsageError(f"{name} is neither a folder nor a run in {Home.open().audits}")


def load_plan(name: str) -> Plan:
    """Read the plan of a run, given as a folder or as an id. It may lack its keys: see `with_keys`."""
    file = find_run(name) / PLAN_FILE
    try:
        plan = Plan.model_validate_json(file.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot resume from {file}: {error.strerror}") from error
    except ValidationError as error:
        raise UsageError(f"cannot resume from {file}: it is damaged, or from a newer memtend") from error
    plan.check(str(file))
    return plan


def with_keys(plan: Plan) -> Plan:
    """Return a saved plan with any keys read again from its matrix file."""
    if not plan.lacks_keys:
        return plan
    remedy = f"repeat the first command with --resume {plan.id} added"
    if plan.matrix_file:
        with suppress(UsageError):
            values = read_toml(Path(plan.matrix_file))
            subjects = {name: value for name, value in values.items() if name in ("endpoints", "commands")}
            if restored := plan.with_keys_of(validated(Matrix, subjects, plan.matrix_file)):
                return restored
        remedy = f"{plan.matrix_file} is gone or has other subjects now, so restore it, or {remedy}"
    raise UsageError(f"run {plan.id} needs a key that was in a command or an address, and was not saved; {remedy}")


def _is_calibration(folder: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        return bool(json.loads((folder / INDEX).read_bytes()).get("kind") == "calibration")
    return False
