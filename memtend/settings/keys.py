"""Every setting and its default. data/memtend.toml explains them."""

from dataclasses import dataclass
from typing import Literal

FILE_NAME = "memtend.toml"
VARIABLE_PREFIX = "MEMTEND_"
DEFAULT_BASELINE = ".memtend-baseline.jsonl"

Confidence = Literal["low", "medium", "high"]


@dataclass(frozen=True)
class RepositorySettings:
    """What to check and ignore: all that a file inside a repository may set."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    baseline: str = DEFAULT_BASELINE
    not_yet_days: int = 7


@dataclass(frozen=True)
class Settings(RepositorySettings):
    host_suffixes: tuple[str, ...] = ()
    nameserver: str | None = None

    base: str | None = None
    model: str | None = None
    api_key_env: str = "MEMTEND_API_KEY"
    timeout_seconds: float = 300
    context_tokens: int = 4096
    min_confidence: Confidence = "high"

    max_judgements: int = 20
    max_open_questions: int = 100
