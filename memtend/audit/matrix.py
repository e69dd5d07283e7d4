"""The matrix as the user writes it. A key in a command or an address is used, and never saved."""

import os
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from memtend.audit.conversation import DEFAULT_GAPS
from memtend.audit.items import MAX_ITEMS
from memtend.audit.probes import DEFAULT_PROBES, PROBES
from memtend.clients.llm import Endpoint
from memtend.secrets import MASK, masked

# WAS: Keys that a user wrote into a command or an address. They are used, and never saved.


# In prose such a name proves little, but in a command or a query its value is a key, however plain it looks.
_KEY_NAME = (
    r"(?:(?i:[\w-]{0,40}(?:(?:api|access|secret|auth|subscription)[-_]?key|token|secret|passw(?:or)?d)|key|auth)"
    r"|\w{1,40}_KEY)"
)
_NAMED_KEY = re.compile(
    rf"""(?P<name>(?<![\w-])(?:
        --{_KEY_NAME}(?:=|[ \t]+(?!-))
      | (?:{_KEY_NAME}|(?<=[?&])code)=
      | (?:{_KEY_NAME}|(?i:(?:proxy-)?authorization|cookie))["']?:[ ]?(?:(?i:bearer|basic|token)[ ])?+
    ))
    (?P<quote>["'])?+
    (?![$`/~]|\./|{re.escape(MASK)})  # a variable or a file says only where the key is
    (?(quote)(?:(?!(?P=quote)).)+|[^\s"'&;|]+)""",
    re.VERBOSE,
)
_LEAST_KEY_LENGTH = 8  # anything shorter, such as `none`, is as likely to be a word


def without_keys(command: str) -> str:
    """Takes an address too."""
    # The user's shell has replaced "$SERVICE_KEY" by now, perhaps where nothing says that it is a key.
    exported = [value for name, value in os.environ.items() if re.fullmatch(_KEY_NAME, name) and value[:1] != "/"]
    named = _NAMED_KEY.sub(lambda match: match["name"] + (match["quote"] or "") + MASK, command)
    return masked(hide_in_reply(named, exported))


def keys_in(command: str) -> list[str]:
    return masked_parts(without_keys(command), command) or []


def masked_parts(saved: str, command: str) -> list[str] | None:
    """What the command has in place of each mask. None if it differs anywhere else."""
    match = re.fullmatch("(.+?)".join(map(re.escape, saved.split(MASK))), command, re.DOTALL)
    return list(match.groups()) if match else None


def hide_in_reply(text: str, keys: Iterable[str]) -> str:
    """Leaves short keys, since masking an ordinary word would change the reply's score."""
    for key in sorted(keys, key=len, reverse=True):
        if len(key) >= _LEAST_KEY_LENGTH:
            text = text.replace(key, MASK)
    return text


def hide_in_error(text: str, keys: list[str]) -> str:
    text = hide_in_reply(text, keys)
    for key in keys:
        text = re.sub(rf"(?<![\w\[]){re.escape(key)}(?!\w)", MASK, text)
    return text


# WAS: The matrix as the user writes it.


NO_STORE = "none"


def _as_list(value: object) -> Iterable[object]:
    return value if isinstance(value, list | tuple) else [value]


def _repeated(values: Iterable[Hashable]) -> list[Hashable]:
    return [value for value, times in Counter(values).items() if times > 1]


def _distinct(values: list[Hashable]) -> list[Hashable]:
    if repeated := _repeated(values):
        raise ValueError(f"{repeated[0]} is given twice")
    return values


def _known_probe(name: str) -> str:
    if name.lower() not in PROBES:
        raise ValueError(f"unknown probe `{name}`; choose from {', '.join(PROBES)}")
    return name.lower()


_AXIS = (BeforeValidator(_as_list), AfterValidator(_distinct))
Rate = Annotated[float, Field(ge=0, le=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class NamedModel(_Strict):
    model: str = Field(min_length=1)
    name: str | None = None


def _as_models(value: object) -> object:
    return [{"model": entry} if isinstance(entry, str) else entry for entry in _as_list(value)]


class MatrixEndpoint(_Strict):
    base: str
    models: Annotated[list[NamedModel], BeforeValidator(_as_models), Field(min_length=1)]
    api_key_env: str | None = Field(None, pattern=r"^[A-Za-z_]\w*$")
    concurrency: int = Field(4, ge=1, le=256)
    timeout_seconds: float = Field(300, gt=0)
    context_tokens: int = Field(4096, ge=256)
    max_tokens: int | None = Field(None, ge=1)

    def endpoint(self, named: NamedModel) -> Endpoint:
        return Endpoint(self.base, named.model, self.api_key_env or "", self.timeout_seconds, self.context_tokens)


class MatrixCommand(_Strict):
    command: str = Field(min_length=1)
    name: str | None = None
    setup: str | None = None  # before each trial
    reset: str | None = None  # after each trial
    shell: bool = False
    timeout_seconds: float = Field(300, gt=0)
    max_reply_bytes: int = Field(1024 * 1024, ge=1, le=16 * 1024 * 1024)

    @property
    def lines(self) -> dict[str, str]:
        """The commands that it has, by their fields."""
        return {name: line for name in ("command", "setup", "reset") if (line := getattr(self, name))}

    @property
    def title(self) -> str:
        without_folders = " ".join(word.rpartition("/")[2] or word for word in without_keys(self.command).split())
        return " ".join((self.name or without_folders[:60]).split())


def stack_name(model: NamedModel, store: str) -> str:
    return (model.name or model.model) + ("" if store == NO_STORE else f" + {store}")


class Matrix(_Strict):
    endpoints: list[MatrixEndpoint] = []
    commands: list[MatrixCommand] = []
    stores: Annotated[list[str], *_AXIS, Field(min_length=1)] = [NO_STORE]  # each is tried with each model
    gaps: int = Field(DEFAULT_GAPS, ge=1, le=50)  # of the relay
    probes: Annotated[list[Annotated[str, AfterValidator(_known_probe)]], *_AXIS, Field(min_length=1)] = list(
        DEFAULT_PROBES
    )
    pressures: Annotated[list[str], *_AXIS, Field(min_length=1)] = ["firm"]
    item_sets: Annotated[list[str], *_AXIS] = []
    item_counts: Annotated[list[Annotated[int, Field(ge=1, le=MAX_ITEMS)]], *_AXIS] = []
    temperatures: Annotated[list[Annotated[float, Field(ge=0, le=2)]], *_AXIS, Field(min_length=1)] = [0.0]
    trials: int = Field(1, ge=1, lt=2**31)
    seed: int | None = None
    templates: str | None = None
    min_retention: Rate | None = None
    max_confabulation: Rate | None = None

    @property
    def key_places(self) -> list[str]:
        """The addresses and commands, which is where a user may have written a key."""
        lines = [line for entry in self.commands for line in entry.lines.values()]
        return [*(entry.base for entry in self.endpoints), *lines]

    def with_key_places(self, texts: Iterable[str]) -> Self:
        """A copy that has these texts as its `key_places`."""
        rest = iter(texts)
        endpoints = [entry.model_copy(update={"base": next(rest)}) for entry in self.endpoints]
        commands = [entry.model_copy(update={name: next(rest) for name in entry.lines}) for entry in self.commands]
        return self.model_copy(update={"endpoints": endpoints, "commands": commands})

    @model_validator(mode="after")
    def _subjects_are_distinct(self) -> Self:
        models = (model for endpoint in self.endpoints for model in endpoint.models)
        names = [stack_name(model, store) for model in models for store in self.stores]
        if not names and not self.commands:
            raise ValueError("`endpoints`: give at least one, or one of `commands`")
        if not names and self.stores != [NO_STORE]:
            raise ValueError("`stores` go with models; a command brings its own")
        if repeated := _repeated([*names, *(command.title for command in self.commands)]):
            raise ValueError(f'two subjects are called {repeated[0]}; name one with {{ model = "...", name = "..." }}')
        if self.stores != [NO_STORE] and not any(PROBES[probe].uses_store for probe in self.probes):
            users = ", ".join(name for name, probe in PROBES.items() if probe.uses_store)
            raise ValueError(f"none of the probes would use a store; those that do are {users}")
        return self
