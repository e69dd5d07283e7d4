"""A Python function as the subject of an audit. It is treated as a command is, in the caller's own process."""

import asyncio
import inspect
import secrets
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from threading import Event, Lock, Thread

from memtend.audit.conversation import Ask
from memtend.audit.matrix import MatrixFunction
from memtend.audit.models import Cell, Turn
from memtend.audit.steps import Place, Step
from memtend.audit.subjects import Harness, ResetError, with_cost
from memtend.clients.command import CommandError
from memtend.clients.llm import strip_reasoning
from memtend.errors import UsageError
from memtend.secrets import masked

_QUOTED_CHARACTERS = 300
_starting_loop = Lock()


@dataclass(frozen=True)
class FunctionSubject:
    """The user's own function. Whatever it remembers between calls is what is being audited."""

    entry: MatrixFunction
    server = Harness.server
    store = None
    has_own_memory = True

    @property
    def name(self) -> str:
        return self.entry.title

    @property
    def concurrency(self) -> int:
        return self.entry.parallel

    def check(self) -> None:
        """Raise UsageError unless each function can be called with what it will be given."""
        if self.entry.function is None:
            raise UsageError(f"{self.name} has no `function`")
        self._check("function", self.entry.function, ("prompt",), trial="", step="", session=1, turn=1, user="")
        for key, function in (("setup", self.entry.setup), ("reset", self.entry.reset)):
            if function:
                self._check(key, function, (), trial="")

    @contextmanager
    def trial(self, cell: Cell, stopping: Event) -> Iterator[Ask]:
        trial = secrets.token_hex(8)
        place = Place()

        def ask(step: str, prompt: str) -> Turn:
            nonlocal place
            if stopping.is_set():
                raise CommandError("the function was interrupted")
            place = place.at(Step.parse(step))
            return self._converse(trial, place, step, prompt)

        try:
            _call("the set-up function", self.entry.setup, trial=trial)
            yield ask
        finally:
            try:
                _call("the reset function", self.entry.reset, trial=trial)
            except CommandError as error:
                raise ResetError(str(error)) from error

    def _converse(self, trial: str, place: Place, step: str, prompt: str) -> Turn:
        offered = {"trial": trial, "step": step, "session": place.session, "turn": place.turn}
        offered["user"] = Step.parse(step).user
        started = time.monotonic()
        reply = _call("the function", self.entry.function, prompt, **offered)
        if not isinstance(reply, str | None):
            raise CommandError(f"the function returned {type(reply).__name__}, and must return its reply as a str")
        return with_cost(Turn(step, prompt, strip_reasoning(reply or "")), started, prompt)

    def _check(self, key: str, function: Callable[..., object], given: tuple[str, ...], **offered: object) -> None:
        try:
            if signature := _signature(function):
                signature.bind(*given, **_wanted(function, offered))
        except TypeError as error:
            takes = "the prompt" if given else "nothing"
            raise UsageError(
                f"the `{key}` of {self.name} must take {takes}, and may take {', '.join(offered)} by name: {error}"
            ) from None


def _call(what: str, function: Callable[..., object] | None, *given: str, **offered: object) -> object:
    """Call a function, if there is one, with those of the offered keywords that it names."""
    if function is None:
        return None
    try:
        result = function(*given, **_wanted(function, offered))
        return _awaited(result) if inspect.isawaitable(result) else result
    except (Exception, SystemExit) as error:  # whatever it is, it fails one trial and not the audit
        said = " ".join(masked(str(error)).split())[:_QUOTED_CHARACTERS]
        raise CommandError(f"{what} raised {type(error).__name__}{': ' if said else ''}{said}") from None


def _wanted(function: Callable[..., object], offered: dict[str, object]) -> dict[str, object]:
    """A function with only `**keywords` is given none, since it may pass them on to a model's client."""
    signature = _signature(function)
    return {name: value for name, value in offered.items() if signature and name in signature.parameters}


def _signature(function: Callable[..., object]) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except ValueError:  # some built-in ones have none, such as a dict's `clear`
        return None


def _awaited(result: Awaitable[object]) -> object:
    async def wait() -> object:
        return await result

    with _starting_loop:
        loop = _event_loop()
    return asyncio.run_coroutine_threadsafe(wait(), loop).result()


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One loop serves every call, since an asynchronous client cannot move from one to another."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="memtend-functions", daemon=True).start()
    return loop
