"""The judge: the model or the command that a garden or a calibration puts its questions to.

A judge holds no secret, so it is safe to log, hash and store.
"""

import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Any, Self

from pydantic import BaseModel, ValidationError, field_validator

from memtend.clients.command import CommandError, Launch, users_variables, words_of
from memtend.clients.keys import keys_in, without_keys
from memtend.clients.llm import Endpoint, Message, Reply, chat, strip_reasoning
from memtend.errors import BadReplyError, JudgeCommandError, MemtendError, ModelRefusedError, NoAnswerError, UsageError
from memtend.files import TextFile, parse_json, write_atomically
from memtend.home import Home
from memtend.models import digest
from memtend.settings import Confidence, Settings, load_settings

_MAX_DEFAULT_REPLY_TOKENS = 4096
_LEAST_PROMPT_TOKENS = 1024
_CHAT_TEMPLATE_TOKENS = 64
_MAX_OUTPUT_BYTES = 1024 * 1024
_MAX_NAME_LENGTH = 60
_MAX_OBJECTS = 1000
_OBJECT_START = re.compile(r'\{\s*"')


@dataclass(frozen=True)
class Query:
    """One question for a judge. It is masked and complete, so it can be sent from any machine."""

    instructions: str
    question: str
    schema: dict[str, Any]  # of the reply. Not every judge is held to it, so the instructions must describe it too.
    schema_name: str


class VerdictReply(BaseModel):
    """What every kind of verdict has. A subclass narrows `verdict`, and adds its own keys."""

    verdict: str
    confidence: Confidence = "low"
    reason: str = ""

    @field_validator("confidence", mode="before")
    @classmethod
    def _unknown_is_low(cls, value: object) -> object:
        return str(value).lower() if str(value).lower() in ("medium", "high") else "low"

    @classmethod
    def read(cls, reply: Reply) -> Self:
        """Return the one verdict in a reply, or raise `BadReplyError`."""
        bodies, fault = [], "its reply holds no JSON object"
        for candidate in _objects_in(reply.text):
            try:
                bodies.append(cls.model_validate(candidate))
            except ValidationError as error:
                fault = error.errors()[0]["msg"]
        if len({body.verdict for body in bodies}) == 1:
            return bodies[-1]
        # Of two, one may be repeated from the evidence, and there is no telling which.
        raise BadReplyError(f"{reply.model} did not answer with a verdict: {'it gave several' if bodies else fault}")


@dataclass(frozen=True)
class ModelJudge:
    """A model behind an OpenAI-compatible server."""

    endpoint: Endpoint
    max_reply_tokens: int | None = None

    @property
    def name(self) -> str:
        return self.endpoint.model

    @property
    def context_tokens(self) -> int:
        return self.endpoint.context_tokens

    @property
    def reply_tokens(self) -> int:
        """How much of the context is kept for the reply."""
        return self.max_reply_tokens or _default_reply_tokens(self.context_tokens)

    @property
    def key(self) -> str:
        """What its stored judgements are kept under: all that may change its answer to a case."""
        return digest(self.name, self.context_tokens, self.reply_tokens, self.endpoint.reasoning_effort or "")

    def ask(self, query: Query) -> Reply:
        """Return the reply, or raise as `chat` does."""
        messages = [Message("system", query.instructions), Message("user", query.question)]
        return chat(
            self.endpoint, messages, max_tokens=self.reply_tokens, schema=query.schema, schema_name=query.schema_name
        )


@dataclass(frozen=True)
class CommandJudge:
    """A command that takes the prompt on standard input, and prints its reply.

    It runs only the command that the user's own settings give at that moment. So a judge that arrives in a flow's
    parameters or a stored plan cannot bring a command with it.
    """

    command: str  # with its keys masked
    timeout_seconds: float = Settings.timeout_seconds
    context_tokens: int = Settings.context_tokens
    max_reply_tokens: int | None = None

    @property
    def name(self) -> str:
        line = " ".join(self.command.split())
        return line if len(line) <= _MAX_NAME_LENGTH else f"{line[:_MAX_NAME_LENGTH]}..."

    @property
    def reply_tokens(self) -> int:
        """How much of the context is kept for the reply."""
        return self.max_reply_tokens or _default_reply_tokens(self.context_tokens)

    @property
    def key(self) -> str:
        """What its stored judgements are kept under: all that may change its answer to a case."""
        return digest(self.command, self.context_tokens, self.reply_tokens)

    def ask(self, query: Query) -> Reply:
        """Return the reply. Raises `ModelRefusedError` if it cannot be run, and `BadReplyError` if this run fails."""
        command = load_settings({}).judge_command or ""
        if without_keys(command) != self.command:
            raise ModelRefusedError(
                f"`{self.name}` was not run, since it is not the `judge_command` in your settings. "
                "A Dask worker needs it in its own."
            )
        prompt = f"{query.instructions}\n\n{query.question}\n"
        # An empty folder, since an agent loads the hooks and instructions of the one that it starts in.
        with tempfile.TemporaryDirectory(prefix="memtend-judge-", ignore_cleanup_errors=True) as folder:
            variables = users_variables() | {"PWD": folder}
            launch = Launch(folder, variables, self.timeout_seconds, _MAX_OUTPUT_BYTES, keys_in(command))
            try:
                output = launch.run(f"`{self.name}`", _runnable(command), prompt, Event())
            except UsageError as error:
                raise ModelRefusedError(str(error)) from None
            except CommandError as error:
                raise JudgeCommandError(str(error)) from None
        # Some commands repeat their input, in which a repository may have planted a verdict.
        if not (text := strip_reasoning(output.replace(query.question, ""))):
            raise NoAnswerError(f"`{self.name}` printed no reply on standard output")
        return Reply(text, self.name)


Judge = ModelJudge | CommandJudge
Ask = Callable[[Judge, Query], Reply]  # here, or on a worker


def ask_here(judge: Judge, query: Query) -> Reply:
    """Put the query to the judge from this process."""
    return judge.ask(query)


def prompt_tokens(judge: Judge) -> int:
    """Return how many tokens the judge's context leaves for the instructions and the question."""
    return judge.context_tokens - judge.reply_tokens - _CHAT_TEMPLATE_TOKENS


def section(title: str, text: str, marker: str) -> str:
    """Return a part of a question, between marker lines that tell the judge that it is data."""
    return f"{marker} {title}\n{text}\n{marker} end"


def judge_of(settings: Settings) -> Judge | None:
    """Return the judge that the settings name, if they name one."""
    if settings.reply_tokens and settings.context_tokens - settings.reply_tokens < _LEAST_PROMPT_TOKENS:
        raise UsageError(
            f"a reply of {settings.reply_tokens} tokens leaves no room for the prompt; lower it, or raise "
            f"`context_tokens` to {settings.reply_tokens + _LEAST_PROMPT_TOKENS} or more"
        )
    if settings.judge_command:
        _runnable(settings.judge_command)
        shown = without_keys(settings.judge_command)
        return CommandJudge(shown, settings.timeout_seconds, settings.context_tokens, settings.reply_tokens)
    if settings.base is None and settings.model is None:
        return None
    if settings.base is None or settings.model is None:
        raise UsageError("a model needs both --base URL and --model NAME (`base` and `model` in memtend.toml)")
    endpoint = Endpoint(
        settings.base, settings.model, settings.api_key_env, settings.timeout_seconds, settings.context_tokens
    )
    return ModelJudge(replace(endpoint, reasoning_effort=settings.reasoning_effort), settings.reply_tokens)


def _objects_in(reply: str) -> Iterator[dict[str, Any]]:
    """Yield each JSON object in a reply. An agent puts prose and code fences around its answer."""
    decoder, end = json.JSONDecoder(strict=False), 0
    for opening in islice(_OBJECT_START.finditer(reply), _MAX_OBJECTS):
        if opening.start() >= end:
            try:
                found, end = decoder.raw_decode(reply, opening.start())
                json.dumps(found, ensure_ascii=False).encode()  # half of a surrogate pair could not be stored
            except (ValueError, RecursionError):
                continue
            yield found


def record_calibration(home: Home, judge: Judge, run_id: str, passed_at: Sequence[Confidence]) -> None:
    """Note the values of `min_confidence` at which the judge passed. With none, an earlier pass is withdrawn."""
    entry = {"judge": judge.name, "run": run_id, "at": time.time(), "passed_at": list(passed_at)}
    with home.write_lock():
        record = _calibrations(home) | {identity(judge): entry}
        write_atomically(home.calibrations, json.dumps({"version": 1, "judges": record}, indent=2).encode())


def is_calibrated(home: Home, judge: Judge, at: Confidence) -> bool:
    """Return whether the judge passed its latest calibration at this `min_confidence`."""
    match _calibrations(home).get(identity(judge)):
        case {"passed_at": list(levels)}:
            return at in levels
    return False


def _calibrations(home: Home) -> dict[str, Any]:
    """A record that is missing or damaged vouches for nobody."""
    try:
        document = parse_json(TextFile.read(home.calibrations).text)
    except (MemtendError, ValueError):
        return {}
    match document:
        case {"judges": dict(judges)}:
            return judges
    return {}


def identity(judge: Judge) -> str:
    """Return what tells it from every other judge. One name may mean another model on another server."""
    return digest(judge.key, judge.endpoint.chat_url) if isinstance(judge, ModelJudge) else judge.key


def _default_reply_tokens(context_tokens: int) -> int:
    return min(context_tokens // 4, _MAX_DEFAULT_REPLY_TOKENS)


def _runnable(command: str) -> list[str]:
    """Return the command's words, with the program's whole path. Raises `UsageError` if there is no such program."""
    try:
        program, *arguments = words_of(command)
    except ValueError:
        raise UsageError("the judge's command is empty, or has a quote that is not closed") from None
    shown = without_keys(program)
    program = os.path.expanduser(program)
    if os.path.dirname(program) and not Path(program).is_absolute():
        raise UsageError(f"the judge runs in an empty folder, so give the whole path of `{shown}`")
    # A relative entry, such as node_modules/.bin, would let the repository choose the program.
    folders = os.pathsep.join(folder for folder in os.get_exec_path() if Path(folder).is_absolute())
    found = shutil.which(program, path=folders)
    if not (found and Path(found).is_absolute()):  # Windows tries the current folder whatever the path
        raise UsageError(f"cannot run the judge `{shown}`: there is no such program. For shell syntax, use sh -c")
    return [found, *arguments]
