"""The matrix as the user writes it. A key in a command or an address is used, and never saved."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from itertools import product
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from memtend.audit.chat_history import DEFAULT_HISTORY_TOKENS, Policy
from memtend.audit.conversation import DEFAULT_GAPS
from memtend.audit.items import MAX_ITEMS
from memtend.audit.probes import DEFAULT_PROBES, PROBES
from memtend.clients.keys import without_keys
from memtend.clients.llm import Endpoint

NO_STORE = "none"
MAX_FILLER_TOKENS = 2_000_000

_LONG_KEYS = {"filler_tokens", "turns", "sessions", "positions", "histories", "history_tokens"}


# The validators come first, because the fields' annotations use them.
def _as_list(value: object) -> Iterable[object]:
    return value if isinstance(value, list | tuple) else [value]


def _as_models(value: object) -> object:
    return [{"model": entry} if isinstance(entry, str) else entry for entry in _as_list(value)]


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
_Parallel = Annotated[int, Field(ge=1, le=256)]  # above 1, the user says that each trial has a memory of its own
_Rate = Annotated[float, Field(ge=0, le=1)]
_Turns = Annotated[int, Field(ge=1, le=10_000)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class NamedModel(_Strict):
    """A model as its server knows it, and the name that the results give it."""

    model: str = Field(min_length=1)
    name: str | None = None


class MatrixEndpoint(_Strict):
    """One server, and the models to audit on it."""

    base: str
    models: Annotated[list[NamedModel], BeforeValidator(_as_models), Field(min_length=1)]
    api_key_env: str | None = Field(None, pattern=r"^[A-Za-z_]\w*$")
    concurrency: int = Field(4, ge=1, le=256)
    timeout_seconds: float = Field(300, gt=0)
    context_tokens: int = Field(4096, ge=256)
    max_tokens: int | None = Field(None, ge=1)
    system: str | None = None  # a system prompt

    def endpoint(self, named: NamedModel) -> Endpoint:
        return Endpoint(self.base, named.model, self.api_key_env or "", self.timeout_seconds, self.context_tokens)


class MatrixCommand(_Strict):
    """A command of the user's that takes a prompt on standard input and prints a reply."""

    command: str = Field(min_length=1)
    name: str | None = None
    setup: str | None = None  # before each trial
    reset: str | None = None  # after each trial
    compact: str | None = None  # after the filler of each session
    shell: bool = False
    parallel: _Parallel = 1
    timeout_seconds: float = Field(300, gt=0)
    max_reply_bytes: int = Field(1024 * 1024, ge=1, le=16 * 1024 * 1024)

    @property
    def lines(self) -> dict[str, str]:
        """The commands that it has, by their fields."""
        fields = {"command": self.command, "setup": self.setup, "reset": self.reset, "compact": self.compact}
        return {name: line for name, line in fields.items() if line}

    @property
    def title(self) -> str:
        """Its name, or else the start of the command without folders and keys."""
        words = without_keys(self.command).split()
        without_folders = " ".join(word.rpartition("/")[2] or word for word in words)
        return " ".join((self.name or without_folders[:60]).split())


class MatrixFunction(_Strict):
    """A Python function of the user's that takes a prompt and returns a reply. Only its name is saved."""

    function: Callable[..., object] | None = Field(None, exclude=True)
    name: str | None = None
    setup: Callable[..., object] | None = Field(None, exclude=True)
    reset: Callable[..., object] | None = Field(None, exclude=True)
    parallel: _Parallel = 1

    @property
    def title(self) -> str:
        return " ".join((self.name or "a function").split())

    @model_validator(mode="before")
    @classmethod
    def _named(cls, given: Any) -> Any:
        values = {"function": given} if callable(given) else given
        if isinstance(values, dict) and not values.get("name") and (function := values.get("function")):
            return values | {"name": getattr(function, "__name__", type(function).__name__)}
        return values


class MatrixJudge(_Strict):
    """The model that settles unsure verdicts. With `command`, it is the `judge_command` in the user's own settings."""

    base: str = ""
    model: str = ""
    command: bool = False
    api_key_env: str = Field("MEMTEND_JUDGE_API_KEY", pattern=r"^[A-Za-z_]\w*$")
    timeout_seconds: float = Field(300, gt=0)
    context_tokens: int = Field(4096, ge=1024)
    max_tokens: int | None = Field(None, ge=1)

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(self.base, self.model, self.api_key_env, self.timeout_seconds, self.context_tokens)

    @model_validator(mode="after")
    def _check_one_judge(self) -> Self:
        if (self.base or self.model) if self.command else not (self.base and self.model):
            raise ValueError("give both `base` and `model`, or only `command = true`")
        return self


class Matrix(_Strict):
    """The subjects and the axes of an audit, and its thresholds."""

    endpoints: list[MatrixEndpoint] = []
    commands: list[MatrixCommand] = []
    functions: Annotated[list[MatrixFunction], BeforeValidator(_as_list)] = []
    stores: Annotated[list[str], *_AXIS, Field(min_length=1)] = [NO_STORE]  # each is tried with each model
    gaps: int = Field(DEFAULT_GAPS, ge=1, le=50)  # of the relay
    probes: Annotated[list[Annotated[str, AfterValidator(_known_probe)]], *_AXIS, Field(min_length=1)] = list(
        DEFAULT_PROBES
    )
    pressures: Annotated[list[str], *_AXIS, Field(min_length=1)] = ["firm"]
    item_sets: Annotated[list[str], *_AXIS] = []
    item_counts: Annotated[list[Annotated[int, Field(ge=1, le=MAX_ITEMS)]], *_AXIS] = []
    sample: int | None = Field(None, ge=1, le=MAX_ITEMS)  # questions from each file of them
    temperatures: Annotated[list[Annotated[float, Field(ge=0, le=2)]], *_AXIS, Field(min_length=1)] = [0.0]
    filler_tokens: Annotated[list[Annotated[int, Field(ge=0, le=MAX_FILLER_TOKENS)]], *_AXIS, Field(min_length=1)] = [0]
    turns: Annotated[list[_Turns], *_AXIS] = []  # with none, the filler's length decides
    sessions: Annotated[list[_Turns], *_AXIS, Field(min_length=1)] = [1]
    positions: Annotated[list[_Rate], *_AXIS, Field(min_length=1)] = [0.0]
    histories: Annotated[list[Policy], *_AXIS, Field(min_length=1)] = ["full"]  # each is tried with each model
    history_tokens: int = Field(DEFAULT_HISTORY_TOKENS, ge=100)  # that the baselines keep
    trials: int = Field(1, ge=1, lt=2**31)
    seed: int | None = None
    templates: str | None = None
    judge: MatrixJudge | None = None
    min_retention: _Rate | None = None
    max_confabulation: _Rate | None = None
    max_lapse: _Rate | None = None

    @property
    def stacks(self) -> list[tuple[str, Policy]]:
        """The stores and histories that each model is tried with. A baseline takes the place of a store."""
        stacks: list[tuple[str, Policy]] = []
        for store in self.stores:
            stacks += [(store, history) for history in self.histories] if store == NO_STORE else [(store, "full")]
        return stacks

    @property
    def key_places(self) -> list[str]:
        """The addresses and commands, which is where a user may have written a key."""
        places = [entry.base for entry in self.endpoints]
        for entry in self.commands:
            places += entry.lines.values()
        return places

    def with_key_places(self, texts: Iterable[str]) -> Self:
        """Return a copy that has these texts as its `key_places`."""
        rest = iter(texts)
        endpoints = [entry.model_copy(update={"base": next(rest)}) for entry in self.endpoints]
        commands = []
        for entry in self.commands:
            lines = {name: next(rest) for name in entry.lines}
            commands.append(entry.model_copy(update=lines))
        return self.model_copy(update={"endpoints": endpoints, "commands": commands})

    @model_validator(mode="before")
    @classmethod
    def _choose_probes(cls, values: Any) -> Any:
        """Whoever asks for a long conversation, and names no probe, means the probe that holds one."""
        if not isinstance(values, dict) or "probes" in values:
            return values
        compacts = any(isinstance(entry, dict) and entry.get("compact") for entry in _as_list(values.get("commands")))
        if not compacts and not _LONG_KEYS & values.keys():
            return values
        has_store = any(store != NO_STORE for store in _as_list(values.get("stores", [])))
        return values | {"probes": ["long", "record"] if has_store else ["long"]}

    @model_validator(mode="after")
    def _check_filler(self) -> Self:
        if not any(self.filler_tokens) and (self.turns or any(self.positions)):
            raise ValueError("turns and positions are those of the filler, so give --filler-tokens too")
        if self.turns and min(self.turns) < max(self.sessions):
            raise ValueError(f"{max(self.sessions)} sessions need at least as many turns")
        limits_history = self.histories != ["full"] or self.history_tokens != DEFAULT_HISTORY_TOKENS
        if limits_history and not (self.endpoints and NO_STORE in self.stores):
            raise ValueError("`histories` and `history_tokens` go with bare models; a command keeps its own")
        if self.histories != ["full"] and not any(PROBES[probe].is_running for probe in self.probes):
            raise ValueError("`histories` go with the probe `long`; the others show a model no earlier turn")
        return self

    @model_validator(mode="after")
    def _check_subjects(self) -> Self:
        names = []
        for endpoint in self.endpoints:
            names += [stack_name(model, *stack) for model, stack in product(endpoint.models, self.stacks)]
        titles = [entry.title for entry in self.commands] + [entry.title for entry in self.functions]
        if not names and not titles:
            raise ValueError("`endpoints`: give at least one, or one of `commands`")
        if not names and self.stores != [NO_STORE]:
            raise ValueError("`stores` go with models; a command brings its own")
        if repeated := _repeated(names + titles):
            raise ValueError(f'two subjects are called {repeated[0]}; name one with {{ model = "...", name = "..." }}')
        if self.stores != [NO_STORE] and not any(PROBES[probe].uses_store for probe in self.probes):
            users = ", ".join(name for name, probe in PROBES.items() if probe.uses_store)
            raise ValueError(f"none of the probes would use a store; those that do are {users}")
        return self


def stack_name(model: NamedModel, store: str, history: Policy = "full") -> str:
    """Return the subject's name for a model with a store or a baseline, such as `qwen3 + mem0`."""
    name = model.name or model.model
    if history != "full":
        return f"{name} + {history}"
    return name if store == NO_STORE else f"{name} + {store}"
