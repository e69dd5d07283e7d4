"""The MEMORY_GARDENER_ variables. Tokens are known here by name only."""

import os
import re
import socket
from dataclasses import dataclass
from pathlib import Path

from memtend.errors import UsageError

PREFIX = "MEMORY_GARDENER_"

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_TERM = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})")


@dataclass(frozen=True)
class Environment:
    wayminder_url: str
    taskboard_url: str
    judge_url: str
    judge_model: str
    judge_timeout: float
    policy: Path
    data_dir: Path

    @classmethod
    def read(cls, *, dry: bool) -> "Environment":
        required = ("WAYMINDER_URL", "WAYMINDER_TOKEN", *(() if dry else ("TASKBOARD_URL", "TASKBOARD_TOKEN")))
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
