"""What a calibration will do, checked before any call."""

import os
import secrets
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from memtend.audit.folder import PLAN_FILE
from memtend.audit.matrix import Matrix
from memtend.clients.llm import Endpoint
from memtend.errors import UsageError
from memtend.git import Git
from memtend.home import Home
from memtend.settings import Settings
from memtend.settings.keys import LEAST_CONTEXT_TOKENS
from memtend.validation import read_toml, validated


class CalibrationPlan(BaseModel):
    """What a calibration will do. It names the variables that hold keys, and never holds one."""

    id: str
    repositories: dict[str, str]  # each root, with the commit whose history is read
    judges: dict[str, Endpoint]  # by the name that the report gives them
    cases: int
    seed: int
    out: str | None = None

    @property
    def folders(self) -> list[Path]:
        """Its own folder in our home, then the one that the user asked for."""
        own = Home.open().audits / self.id
        return [own, Path(self.out)] if self.out else [own]


def make_calibration_plan(
    repositories: Sequence[Path], judges: dict[str, Endpoint], cases: int, seed: int | None, out: Path | None
) -> CalibrationPlan:
    """Check the repositories and the output folder, and return the plan. With no seed, one is drawn."""
    return CalibrationPlan(
        id=f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}-calibration",
        repositories=dict(map(_root_and_tip, repositories)),
        judges=judges,
        cases=cases,
        seed=secrets.randbelow(10**6) if seed is None else seed,
        out=str(_writable(out.expanduser().resolve())) if out else None,
    )


def judges_at(settings: Settings, models: Sequence[str]) -> dict[str, Endpoint]:
    """Return the models of these names at the configured endpoint, or else the configured model."""
    names = models or ([settings.model] if settings.model else [])
    if not (settings.base and names):
        raise UsageError("name what to calibrate: --base URL --model NAME, or --matrix FILE. There is no default.")
    return {
        name: Endpoint(settings.base, name, settings.api_key_env, settings.timeout_seconds, settings.context_tokens)
        for name in names
    }


def judges_in(file: Path) -> dict[str, Endpoint]:
    """Return the models of an audit's matrix file, of which only the endpoints count."""
    matrix = validated(Matrix, read_toml(file), str(file))
    if not matrix.endpoints:
        raise UsageError(f"{file} has no `endpoints`, and only a model can be the garden's judge")
    return dict(_judges(matrix, file))


def _judges(matrix: Matrix, file: Path) -> Iterator[tuple[str, Endpoint]]:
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
    if (folder / PLAN_FILE).exists():
        raise UsageError(f"{folder} holds an audit, whose results would be lost; give --out another folder")
    return folder
