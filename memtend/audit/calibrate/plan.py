"""What a calibration will do, checked before any call."""

import os
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from memtend.audit.folder import PLAN_FILE, is_calibration
from memtend.audit.matrix import Matrix
from memtend.audit.runs import find_folder, folders_of, read_plan, write_plan
from memtend.clients.llm import Endpoint
from memtend.errors import UsageError
from memtend.garden.judge import Judge, judge_of
from memtend.git import Git
from memtend.settings import Settings
from memtend.settings.keys import LEAST_CONTEXT_TOKENS
from memtend.validation import read_toml, validated

DEFAULT_CASES = 60


class CalibrationPlan(BaseModel):
    """What a calibration will do. It is stored as run.json, names the variables that hold keys, and never holds one."""

    format: Literal[1] = 1
    kind: Literal["calibration"] = "calibration"
    id: str = Field(pattern=r"^[\w-]+$")
    repositories: dict[str, str]  # each root, with the commit whose history is read
    judges: dict[str, Judge] = Field(min_length=1)  # by the name that the report gives them
    cases: int  # to build
    corrections: int = Field(0, ge=0)  # to mine; each makes two cases
    seed: int
    out: str | None = None

    @property
    def folders(self) -> list[Path]:
        """Its own folder in our home, then any that the user asked for."""
        return folders_of(self)

    def save(self, folders: Sequence[Path]) -> None:
        write_plan(folders, self.id, self)

    def with_out(self, out: Path | None) -> "CalibrationPlan":
        """Return the plan with another folder for its results, if one is given."""
        return self.model_copy(update={"out": str(_writable(out.expanduser().resolve()))}) if out else self


def make_calibration_plan(
    repositories: Sequence[Path],
    judges: dict[str, Judge],
    cases: int = DEFAULT_CASES,
    seed: int | None = None,
    corrections: int | None = None,
) -> CalibrationPlan:
    """Check the repositories, and return the plan. With no seed, one is drawn."""
    return CalibrationPlan(
        id=f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}-calibration",
        repositories=tips_of(repositories),
        judges=judges,
        cases=cases,
        corrections=cases // 4 if corrections is None else corrections,
        seed=secrets.randbelow(10**6) if seed is None else seed,
    )


def load_calibration_plan(name: str) -> CalibrationPlan:
    """Read the plan of a run, given as a folder or as an id."""
    folder = find_folder(name)
    if (folder / PLAN_FILE).exists() and not is_calibration(folder):
        raise UsageError(f"{name} is no calibration; to finish an audit, use `memtend audit --resume`")
    if is_calibration(folder) and not (folder / PLAN_FILE).exists():
        raise UsageError(f"{name} was saved without its plan, so it cannot be resumed; its results are whole")
    plan = read_plan(CalibrationPlan, folder)
    for root, tip in plan.repositories.items():
        if not (os.path.lexists(root) and re.fullmatch("[0-9a-f]+", tip) and Git(Path(root)).resolve(tip)):
            raise UsageError(f"cannot resume {plan.id}: its cases came from {root} at {tip[:7]}, which is gone")
    return plan


def tips_of(repositories: Sequence[Path]) -> dict[str, str]:
    """Return the root of each folder's repository, with its newest commit."""
    return dict(map(_root_and_tip, repositories))


def judges_at(settings: Settings, models: Sequence[str]) -> dict[str, Judge]:
    """Return the models of these names at the configured endpoint, or else the configured judge."""
    if models and settings.base:
        judges = [judge_of(replace(settings, model=name, judge_command=None)) for name in models]
    elif not models and (settings.judge_command or (settings.base and settings.model)):
        judges = [judge_of(settings)]
    else:
        raise UsageError("name what to calibrate: --base URL --model NAME, --judge-command CMD or --matrix FILE")
    return {judge.name: judge for judge in judges if judge}


def judges_in(file: Path, settings: Settings) -> dict[str, Judge]:
    """Return the models of an audit's matrix file, of which only the endpoints count. They reply as settings say."""
    matrix = validated(Matrix, read_toml(file), str(file))
    if not matrix.endpoints:
        raise UsageError(f"{file} has no `endpoints`. To calibrate a command, use --judge-command")
    judges = {}
    for name, endpoint in _endpoints(matrix, file):
        own = asdict(replace(endpoint, reasoning_effort=settings.reasoning_effort))  # its fields are settings' names
        judges[name] = judge_of(replace(settings, judge_command=None, **own))
    return {name: judge for name, judge in judges.items() if judge}


def _endpoints(matrix: Matrix, file: Path) -> Iterator[tuple[str, Endpoint]]:
    for number, entry in enumerate(matrix.endpoints, 1):
        place = f"{file}: endpoints[{number}]"
        if entry.api_key_env and not os.environ.get(entry.api_key_env):
            raise UsageError(f"{place}: the variable that `api_key_env` names is not set")
        if entry.context_tokens < LEAST_CONTEXT_TOKENS:
            raise UsageError(f"{place}: the garden needs `context_tokens` of {LEAST_CONTEXT_TOKENS} or more")
        try:
            Endpoint(entry.base, "", "a variable that `api_key_env` names")
        except UsageError as error:
            raise UsageError(f"{place}: {error}") from None
        for named in entry.models:
            yield named.name or named.model, entry.endpoint(named)


def _root_and_tip(folder: Path) -> tuple[str, str]:
    folder = folder.expanduser().resolve()
    is_bare = all(os.path.lexists(folder / part) for part in ("HEAD", "objects", "refs"))
    git = None
    if is_bare:
        git = Git(folder)
    elif os.path.lexists(folder):
        git = Git.containing(folder)
    if git is None:
        raise UsageError(f"{folder} is not in a git repository; name one, whose history will give the cases")
    if (tip := git.resolve("HEAD")) is None:
        raise UsageError(f"{git.root} has no commits; name a repository with some history")
    return str(git.root), tip


def _writable(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write results in {folder}: {error.strerror}") from error
    if not os.access(folder, os.W_OK):
        raise UsageError(f"cannot write results in {folder}: permission denied")
    if (folder / PLAN_FILE).exists() and not is_calibration(folder):
        raise UsageError(f"{folder} holds an audit, whose results would be lost; give --out another folder")
    return folder
