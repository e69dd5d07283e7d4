"""policy.json"""

from collections import Counter
from typing import Any

from pydantic import ConfigDict, Field, StrictInt, ValidationInfo, field_validator

from memtend.gardener.documents import Struct
from memtend.settings import Confidence


class _Closed(Struct):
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
