"""Every setting and its default. data/memtend.toml explains them."""

from dataclasses import dataclass, field
from typing import Any, Literal

FILE_NAME = "memtend.toml"
LEAST_CONTEXT_TOKENS = 2048
LEAST_REPLY_TOKENS = 64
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
class RepositoryEntry:
    """A repository that stores speak of: a `url` to mirror, or the `path` of a working tree."""

    url: str | None = field(default=None, repr=False)  # it may hold a credential
    path: str | None = None
    aliases: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Settings(RepositorySettings):
    """Every setting. Those that are not inherited come only from the user, never from a repository."""

    not_yet_phrases: tuple[str, ...] | None = None

    host_suffixes: tuple[str, ...] = ()
    placeholder_hosts: tuple[str, ...] | None = None
    nameserver: str | None = None

    base: str | None = None
    model: str | None = None
    judge_command: str | None = field(default=None, repr=False)  # it may hold a key
    api_key_env: str = "MEMTEND_API_KEY"
    timeout_seconds: float = 300
    context_tokens: int = 4096
    reply_tokens: int | None = None
    reasoning_effort: str | None = None
    min_confidence: Confidence = "high"

    max_judgements: int = 20
    max_open_questions: int = 100
    review_unflagged: bool = True
    compare_memories: bool = True

    scheduler: str | None = None
    webhook: str | None = field(default=None, repr=False)  # its address is often its secret
    webhook_detail: bool = False
    keep_days: int = 30

    stores: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)
    inbox: dict[str, Any] = field(default_factory=dict)
    repositories: dict[str, RepositoryEntry] = field(default_factory=dict)
    path_prefixes: tuple[str, ...] = ()
    take_over: str | None = None

    def of_checks(self) -> dict[str, Any]:
        """Return the settings that a finding depends on, by name. None of them holds a secret."""
        names = ("host_suffixes", "nameserver", "placeholder_hosts", "not_yet_days", "not_yet_phrases")
        return {name: getattr(self, name) for name in names}
