"""Saves the plan of an audit or a calibration in the run's folder, and finds it for the flow or for `--resume`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from memtend.audit.folder import PLAN_FILE, clear_other_run, is_calibration
from memtend.audit.matrix import Matrix
from memtend.audit.plan import Plan
from memtend.errors import UsageError
from memtend.files import FileError, write_atomically
from memtend.home import Home
from memtend.validation import read_toml, validated

AnyPlan = TypeVar("AnyPlan", bound=BaseModel)

# A flow's parameters are stored, so it is given a run's id alone, and finds the plan with its keys here.
_started: dict[str, Plan] = {}


class _Run(Protocol):
    id: str
    out: str | None


def start_run(plan: Plan) -> None:
    """Save the plan, and keep it for the flow that this process is about to run."""
    save_plan(plan)
    _started[plan.id] = plan


def take_plan(name: str) -> Plan:
    """Return a run's plan with its keys, for the flow."""
    return _started.pop(name, None) or with_keys(load_plan(name))


def save_plan(plan: Plan) -> None:
    """Write an audit's plan, without its keys, in each of the run's folders."""
    write_plan(folders_of(plan), plan.id, plan.without_keys())


def write_plan(folders: Sequence[Path], run_id: str, plan: BaseModel) -> None:
    """Write a plan that holds no key in each folder. One that cannot be written is a usage error."""
    for folder in folders:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            clear_other_run(folder, run_id)
            write_atomically(folder / PLAN_FILE, plan.model_dump_json(indent=2).encode())
        except OSError as error:
            raise UsageError(f"cannot write results in {folder}: {error.strerror}") from error
        except FileError as error:
            raise UsageError(str(error)) from error


def folders_of(plan: _Run) -> list[Path]:
    """Return a run's folders: its own in our home, which is always kept, then any that the user asked for."""
    folders = [Home.open().audits / plan.id]
    if plan.out:
        folders.append(Path(plan.out))
    return folders


def find_folder(name: str) -> Path:
    """Return the folder of a run, given as a folder or as an id."""
    for folder in (Path(os.path.expanduser(name)), Home.open().audits / name):
        if name and folder.is_dir():
            return folder
    raise UsageError(f"{name} is neither a folder nor a run in {Home.open().audits}")


def find_run(name: str) -> Path:
    """Return the folder of an audit, given as a folder or as an id."""
    folder = find_folder(name)
    if is_calibration(folder):
        raise UsageError(f"{name} is a calibration and no audit; `memtend calibrate --resume` finishes one")
    return folder


def read_plan(model: type[AnyPlan], folder: Path) -> AnyPlan:
    """Read the plan in a run's folder."""
    file = folder / PLAN_FILE
    try:
        return model.model_validate_json(file.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot resume from {file}: {error.strerror}") from error
    except ValidationError as error:
        raise UsageError(f"cannot resume from {file}: it is damaged, or from a newer memtend") from error


def load_plan(name: str) -> Plan:
    """Read the plan of an audit, given as a folder or as an id. It may lack its keys: see `with_keys`."""
    folder = find_run(name)
    plan = read_plan(Plan, folder)
    plan.check(str(folder / PLAN_FILE))
    return plan


def continued(name: str, again: Plan) -> Plan:
    """Return a saved run's plan with the keys and functions of the same plan made again."""
    saved = load_plan(name)
    if again.without_keys().matrix.model_dump() != saved.matrix.model_dump():
        raise UsageError(f"run {saved.id} was planned with other settings; give the same matrix to finish it")
    return saved.model_copy(update={"matrix": again.matrix, "lacks_keys": False, "out": again.out or saved.out})


def finished_plan(folder: Path) -> Plan | None:
    """Return the plan beside an audit's results, or None, since the results open without it."""
    with suppress(UsageError):
        return read_plan(Plan, folder)
    return None


def with_keys(plan: Plan) -> Plan:
    """Return a saved plan with any keys read again from its matrix file."""
    if plan.matrix.functions:
        raise UsageError(f'run {plan.id} audits a Python function; repeat the call to `audit` with resume="{plan.id}"')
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
