"""Turns memory-gardener's flags, variables and policy into a memtend.toml, and makes it the one in force."""

import os
import re
import socket
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ConfigDict, Field, StrictInt, ValidationInfo, field_validator

from memtend.errors import UsageError
from memtend.files import write_atomically
from memtend.garden.takeover import GoStruct
from memtend.home import Home
from memtend.settings import FILE_NAME, Confidence

USAGE = """\
Usage: memory-gardener [-dry-run] [-no-judge] [-json] [-version]

  -dry-run   check and judge, but ask, apply, post and record nothing
  -no-judge  a dry run that does not call the model
  -json      print the report as JSON
  -version   print the version

Settings come from MEMORY_GARDENER_* variables and from policy.json."""

_TRUE = "1 t T true True TRUE".split()
_FALSE = "0 f F false False FALSE".split()

PREFIX = "MEMORY_GARDENER_"

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_TERM = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})")

NAME = "memory-gardener"
_HEADER = f"# {NAME} writes this file at every start. Change its variables or policy.json instead.\n\n"
_CONTEXT_TOKENS = 12288  # about what the original's 20,000 bytes of evidence and its reply ask of a server


@dataclass(frozen=True)
class Flags:
    """The command line, read as a Go program reads it."""

    dry_run: bool
    no_judge: bool
    json: bool
    version: bool

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> "Flags":
        given = dict.fromkeys(("dry-run", "no-judge", "json", "version"), False)
        if arguments and arguments[-1] == "--":
            arguments = arguments[:-1]
        for argument in arguments:
            flag = re.fullmatch(r"--?([a-z-]+)(?:=(.*))?", argument)
            if flag and flag[1] in ("h", "help"):
                raise UsageError(USAGE)
            # Go stops reading at a bare word, so `-json true -dry-run` would be a real run.
            if not flag or flag[1] not in given:
                raise UsageError(f"{argument.partition('=')[0]} is not a flag of this command\n\n{USAGE}")
            if flag[2] not in (None, *_TRUE, *_FALSE):
                raise UsageError(f"-{flag[1]} takes true or false\n\n{USAGE}")
            given[flag[1]] = flag[2] not in _FALSE
        return cls(given["dry-run"] or given["no-judge"], given["no-judge"], given["json"], given["version"])


@dataclass(frozen=True)
class Environment:
    """The MEMORY_GARDENER_ variables. Tokens are known here by name only."""

    wayminder_url: str
    taskboard_url: str
    judge_url: str
    judge_model: str
    judge_timeout: float
    policy: Path
    data_dir: Path

    @classmethod
    def read(cls, *, dry: bool) -> "Environment":
        required = ["WAYMINDER_URL", "WAYMINDER_TOKEN"]
        if not dry:
            required += ["TASKBOARD_URL", "TASKBOARD_TOKEN"]
        if missing := [PREFIX + name for name in required if not variable(name)]:
            raise UsageError(f"set {', '.join(missing)}")
        return cls(
            wayminder_url=variable("WAYMINDER_URL"),
            taskboard_url=variable("TASKBOARD_URL").rstrip("/"),
            judge_url=variable("JUDGE_URL", "http://127.0.0.1:8080/v1").rstrip("/"),
            judge_model=variable("JUDGE_MODEL"),
            judge_timeout=_duration("JUDGE_TIMEOUT", "5m"),
            policy=Path(variable("POLICY", "/etc/memory-gardener/policy.json")),
            data_dir=Path(variable("DATA_DIR", "/var/lib/memory-gardener")).absolute(),
        )


def variable(name: str, default: str = "") -> str:
    """Return the value of one of memory-gardener's variables, named without the prefix."""
    return os.environ.get(PREFIX + name, "").strip() or default


def host_name() -> str:
    return variable("FLEETGLASS_HOST") or socket.gethostname()


def _duration(name: str, default: str) -> float:
    """A Go duration, in seconds."""
    text = variable(name, default).removeprefix("+")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _TERM.findall(text))
    if _TERM.sub("", text) or seconds <= 0:
        raise UsageError(f"{PREFIX}{name} must be a duration above zero, such as 90s or 1m30s")
    return seconds


class _Closed(GoStruct):
    model_config = ConfigDict(extra="forbid")


class RepoPolicy(_Closed):
    name: str = Field(min_length=1)
    url: str = Field(min_length=1)
    aliases: list[str] = Field(default_factory=list)


class TaskPolicy(_Closed):
    project: str = ""
    section: str = ""
    priority: str = ""
    answerers: list[str] = Field(default_factory=list)


class Policy(_Closed):
    """policy.json."""

    repos: list[RepoPolicy] = Field(default_factory=list)
    path_prefixes: list[str] = Field(default_factory=list)
    host_suffixes: list[str] = Field(default_factory=list)
    placeholder_hosts: list[str] | None = None  # None leaves our own list in force
    transient_phrases: list[str] | None = None
    transient_age_days: StrictInt = 7
    max_judgements_per_run: StrictInt = 20
    min_confidence: Confidence = "high"
    max_open_proposals: StrictInt = 10
    task: TaskPolicy = TaskPolicy()

    @field_validator("transient_age_days", "max_judgements_per_run", "max_open_proposals")
    @classmethod
    def _default_unless_positive(cls, number: int, info: ValidationInfo) -> Any:
        return number if number > 0 else cls.model_fields[str(info.field_name)].default

    @field_validator("min_confidence", mode="before")
    @classmethod
    def _in_any_case_or_default(cls, level: object) -> object:
        return (level.lower() or "high") if isinstance(level, str) else level

    @field_validator("repos")
    @classmethod
    def _named_once(cls, repos: list[RepoPolicy]) -> list[RepoPolicy]:
        if repeated := [name for name, times in Counter(repo.name for repo in repos).items() if times > 1]:
            raise ValueError(f"more than one repository is called {repeated[0]}")
        return repos


def open_home(environment: Environment) -> Home:
    """Open memtend's home, which is inside memory-gardener's data folder unless MEMTEND_HOME says otherwise."""
    folder = _folder(environment)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot keep state in {folder}: {error.strerror}. Set {PREFIX}DATA_DIR.") from error
    os.environ["MEMTEND_HOME"] = os.environ.get("MEMTEND_HOME") or str(folder)
    return Home.open()


def configure(environment: Environment, policy: Policy, flags: Flags) -> None:
    """Write the settings file and point memtend at it. Hold the garden lock, since a run reads the same file."""
    # A dry run has no inbox and maybe no model, so it leaves alone the file that `memtend` is pointed at.
    file = _folder(environment) / ("dry-run.toml" if flags.dry_run else FILE_NAME)
    settings = _checks(environment, policy)
    if not flags.no_judge:
        settings |= _judge(environment)
    if not flags.dry_run:
        settings["inbox"] = _inbox(environment, policy.task)
    try:
        content = (_HEADER + tomli_w.dumps(settings)).encode()
        file.touch(mode=0o600)  # a repository's URL may hold a password
        file.chmod(0o600)
    except UnicodeError:
        raise UsageError(f"{environment.policy} or a {PREFIX} variable holds something that is not text") from None
    except OSError as error:
        raise UsageError(f"cannot write {file}: {error.strerror}") from error
    write_atomically(file, content)
    os.environ["MEMTEND_CONFIG"] = str(file)
    for name in [name for name in os.environ if name.upper() in ("MEMTEND_BASE", "MEMTEND_MODEL")]:
        del os.environ[name]  # they would send the judge's key elsewhere, and overrule -no-judge


def state_file(environment: Environment) -> Path:
    return environment.data_dir / "state.json"


def _folder(environment: Environment) -> Path:
    return environment.data_dir / "memtend"


def _checks(environment: Environment, policy: Policy) -> dict[str, Any]:
    store = {
        "kind": "wayminder",
        "url": environment.wayminder_url,
        "token_env": f"{PREFIX}WAYMINDER_TOKEN",
        "source": NAME,
    }
    settings = {
        "take_over": str(state_file(environment)),
        "path_prefixes": policy.path_prefixes,
        "host_suffixes": policy.host_suffixes,
        "placeholder_hosts": policy.placeholder_hosts,
        "not_yet_phrases": policy.transient_phrases,
        "not_yet_days": policy.transient_age_days,
        "min_confidence": policy.min_confidence,
        "max_judgements": policy.max_judgements_per_run,
        "max_open_questions": policy.max_open_proposals,
        "review_unflagged": False,  # its report takes every reviewed memory for a flagged one
        "compare_memories": False,  # its report has no way to tell of a pair
        "stores": {"wayminder": store},
        "repositories": {repo.name: {"url": repo.url, "aliases": repo.aliases} for repo in policy.repos},
    }
    return {key: value for key, value in settings.items() if value is not None}


def _judge(environment: Environment) -> dict[str, Any]:
    return {
        "base": f"{environment.judge_url}/chat/completions",  # in full, or a bare host would be given /v1
        "model": environment.judge_model,
        "api_key_env": f"{PREFIX}JUDGE_API_KEY",
        "timeout_seconds": environment.judge_timeout,
        "context_tokens": _CONTEXT_TOKENS,
    }


def _inbox(environment: Environment, task: TaskPolicy) -> dict[str, Any]:
    inbox = {
        "kind": "taskboard",
        "url": environment.taskboard_url,
        "token_env": f"{PREFIX}TASKBOARD_TOKEN",
        "project": task.project or NAME,
        "section": task.section,
        "priority": task.priority or "low",
        "answerers": task.answerers,
        "session_key": f"{NAME}@{host_name()}",
    }
    return {key: value for key, value in inbox.items() if value}
