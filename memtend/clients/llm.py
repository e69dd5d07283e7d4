"""A client for OpenAI-compatible chat servers. It tells faults apart and leaves retrying to its caller.

`chat` is the one call that most code needs. It finds a `Dialect` that the server accepts, turns any `Fault` into an
error, makes sure that the whole prompt was read, and returns the `Reply`.
"""

import json
import math
import os
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from typing import Any, Literal, Self
from urllib.parse import SplitResult, quote, urlsplit

from pydantic import BaseModel, Field, ValidationError

from memtend.clients.http import is_loopback
from memtend.errors import (
    BadReplyError,
    MemtendError,
    ModelDownError,
    ModelRefusedError,
    NoAnswerError,
    UsageError,
)

_CHAT_PATH = "/chat/completions"
_SECRET_PARAMETER = re.compile(r"(key|token|secret|password|sig)=", re.IGNORECASE)

_THINK_BLOCK = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL | re.IGNORECASE)
_THINK_END = re.compile(r"</think>", re.IGNORECASE)

_TOKEN = re.compile(
    r"""
      (?<=\d)[A-Za-z]   # Hashes and base64 break into the smallest pieces.
    | [A-Z]?[a-z]{1,4}  # A short word, or a slice of a long one.
    | [A-Z]{1,2}
    | [ ]{2,8}
    | [ ](?![A-Za-z])   # One space before a word is part of that word's token.
    | [^ ]
    """,
    re.VERBOSE,
)

_MAX_QUOTED = 300

# How servers word their complaints.
_OVERFLOW = r"context[ _](length|size|window|overflow)|overflows|prompt is too long|too many tokens"
_NO_CREDIT = r"insufficient_quota"
_WRONG_KEY = r"(invalid|incorrect|valid)[ _]api[ _]key"
_WRONG_MODEL = r"model\b.{0,200}(not found|not exist)|model_not_found|(invalid|unknown|not a valid) model"
_WRONG_PATH = r"unexpected endpoint"
_OUTPUT_LIMIT = r"output limit was reached|could not finish the message"
_MODERATED = (
    r"requires moderation|(input|prompt|content|message) (was|has been|is) (flagged|blocked|filtered)|flagged_input"
    r"|content[ _](filter|policy|management|moderation)|guardrail|request blocked:|prompt injection"
)
_WRONG_EFFORT = r"reasoning.effort|(reasoning|think) value|not support (thinking|reasoning)"
_BUSY = r"overloaded|rate[ _]limit|server_error|unavailable|timed out"
_JSON_PARAMETERS = r"response.format|json.(schema|object|mode)|schema|grammar|structured.output"

# For telling that a prompt was cut; the sizes are in tokens.
_SMALLEST_CONTEXT = 2048
_SMALLEST_DEFAULT_CONTEXT = 4096
_USUAL_CONTEXTS = frozenset(_SMALLEST_CONTEXT << doublings for doublings in range(10))
_SMALLEST_CUT = 128
_MAX_KEPT_START = 32  # Ollama's `num_keep`, which is added to the context before it is halved
_SHORTEST_CHECKED_HISTORY = 1024
_MARK_WORDS = 32
_PADDING = "\n\n" + "and so on, " * 4


@dataclass(frozen=True)
class Endpoint:
    """One model on one server. It holds no secret, so it is safe to log, hash and store."""

    base: str
    """A bare host, a base URL or the full chat URL."""
    model: str
    api_key_env: str = "MEMTEND_API_KEY"
    timeout_seconds: float = 300
    context_tokens: int = 4096
    reasoning_effort: str | None = None
    """In the server's own words, such as `low`. With None, the server chooses."""

    def __post_init__(self) -> None:
        url = _parse_base(self.base)
        if "@" in url.netloc or _SECRET_PARAMETER.search(url.query):
            raise UsageError(
                f"The model's address holds credentials. Remove them and put the key in {self.api_key_env}."
            )
        if not 0 < self.timeout_seconds < math.inf:
            raise UsageError(f"The model's time-out is {self.timeout_seconds}. Give a number above zero.")

    @property
    def chat_url(self) -> str:
        url = _parse_base(self.base)
        path = url.path.rstrip("/") or "/v1"
        return url._replace(path=path.removesuffix(_CHAT_PATH) + _CHAT_PATH, fragment="").geturl()

    @property
    def is_loopback(self) -> bool:
        return is_loopback(_parse_base(self.base).hostname)

    def read_key(self) -> str:
        """Return the API key as the environment has it now; empty when there is none."""
        key = os.environ.get(self.api_key_env, "").strip(" ")
        if not (key.isascii() and key.isprintable()):
            raise ModelRefusedError(
                f"The key in {self.api_key_env} holds a line break or a character that is not printable "
                "ASCII. Set it again, to the key alone."
            )
        return key


@dataclass(frozen=True)
class Message:
    """One turn of a conversation."""

    role: str
    content: str


@dataclass(frozen=True)
class Reply:
    """A model's complete answer."""

    text: str
    """The answer without the reasoning. Never empty."""
    model: str
    """As the server reported it: some answer with whatever model is loaded."""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    notes: tuple[str, ...] = ()
    """Where the call had to differ from what was asked for."""


def chat(
    endpoint: Endpoint,
    messages: Sequence[Message],
    *,
    max_tokens: int,
    temperature: float = 0,
    schema: dict[str, Any] | None = None,
    schema_name: str = "reply",
) -> Reply:
    """Ask the model once, from any thread, and return its reply.

    Raises `ModelDownError`, `ModelRefusedError` or `BadReplyError`. Some servers ignore `schema` without a word, so say
    what you want in the prompt too and validate the text.
    """
    prompt = Prompt(messages, max_tokens, temperature, schema, schema_name, endpoint.reasoning_effort)
    key = endpoint.read_key()
    dialect, response = _negotiate(endpoint, key, prompt)
    _require_whole_prompt(response, prompt, dialect, endpoint, key)
    notes = dialect.notes(prompt)
    if is_sent_twice(messages) and not _tokens_read(response):
        notes += ("The server does not count tokens, so there is no telling whether it read a long history whole.",)
    return replace(_read_reply(response, prompt, endpoint, key), notes=notes)


def is_sent_twice(messages: Sequence[Message]) -> bool:
    """Return whether this is a long history, which takes a second request to prove that all of it was read."""
    if not any(message.role == "assistant" for message in messages):
        return False
    return sum(estimate_tokens(message.content) for message in messages) >= _SHORTEST_CHECKED_HISTORY


def strip_reasoning(text: str) -> str:
    """Drop `<think>` blocks, all that follows an unclosed one, and all that precedes a lone `</think>`."""
    # A lone closing tag is left when the chat template opened the block in the prompt.
    return _THINK_END.split(_THINK_BLOCK.sub("", text))[-1].strip()


def estimate_tokens(text: str) -> int:
    """Return a count of tokens that errs on the high side, for fitting text into a context."""
    # Small vocabularies spell other scripts out almost byte by byte.
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return len(_TOKEN.findall(text)) + extra_bytes


def quotable(text: str, key: str) -> str:
    """Return a server's words as one short printable line, without the API key in any of its usual spellings."""
    if key:
        escaped = json.dumps(key)[1:-1]
        for spelling in (escaped.replace("/", r"\/"), escaped, quote(key, safe=""), quote(key), key):
            text = text.replace(spelling, "***")
    line = "".join(filter(str.isprintable, " ".join(text.split())))
    return line if len(line) <= _MAX_QUOTED else f"{line[:_MAX_QUOTED]}..."


@dataclass(frozen=True)
class Prompt:
    """What the caller asked for, whatever form it is sent in."""

    messages: Sequence[Message]
    max_tokens: int
    temperature: float
    schema: dict[str, Any] | None
    schema_name: str
    reasoning_effort: str | None = None


@dataclass(frozen=True)
class Response:
    """What the server sent back, before it is understood."""

    status: int
    headers: Mapping[str, str]
    text: str

    def json(self) -> Any:
        """Return the decoded body, or None if it is not JSON."""
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return None


@dataclass(frozen=True)
class Fault:
    """A server's complaint, however it is worded, and what kind of failure it is."""

    status: int
    message: str
    """The server's own words. They may echo the key."""
    labels: str
    """The error's type, code and parameter, and the names in its metadata."""
    retry_after: float | None

    def mentions(self, pattern: str) -> bool:
        return re.search(pattern, f"{self.message} {self.labels}", re.IGNORECASE) is not None

    @property
    def is_overflow(self) -> bool:
        """The prompt is too long for the model."""
        return self.status == 413 or (self.status != 429 and self.mentions(_OVERFLOW))

    @property
    def is_output_limit(self) -> bool:
        """The request was accepted, and the model spent the whole reply on reasoning."""
        return self.status in (200, 400) and self.mentions(_OUTPUT_LIMIT)

    @property
    def is_moderated(self) -> bool:
        """A filter refused this one prompt."""
        return self.status in (200, 400, 403, 422, 451) and self.mentions(_MODERATED)

    @property
    def is_transient(self) -> bool:
        """The same request may work later."""
        if self.status == 200:
            return self.mentions(_BUSY)
        is_wait_for_credit = self.status == 402 and self.retry_after is not None
        return self.status in (408, 429) or self.status >= 500 or is_wait_for_credit

    @property
    def may_be_about_form(self) -> bool:
        """Whether the same prompt might be accepted with other parameters."""
        return self.status in (200, 400, 422, 500, 501) and not (
            self.is_overflow
            or self.is_output_limit
            or self.is_moderated
            or self.mentions(f"{_WRONG_KEY}|{_WRONG_MODEL}|{_WRONG_PATH}|{_WRONG_EFFORT}")
        )

    def as_error(self, endpoint: Endpoint, key: str) -> MemtendError:
        """Return the error that tells the caller what to do next."""
        said = f"{endpoint.chat_url} answered {self.status}: {quotable(self.message, key) or 'no detail'}"
        if self.is_moderated:
            return BadReplyError(f"The provider's content filter refused this prompt. ({said})")
        if self.is_output_limit:
            return NoAnswerError(
                f"The reply was cut off by the limit on its tokens, which reasoning counts against. ({said})"
            )
        if fix := self._fix(endpoint):
            return ModelRefusedError(f"{fix} ({said})")
        if self.is_overflow:
            return BadReplyError(f"The prompt is too long for the model's context. ({said})")
        return ModelDownError(said, self.retry_after) if self.is_transient else BadReplyError(said)

    def _fix(self, endpoint: Endpoint) -> str | None:
        """What the user must change, if no call can work until they do."""
        if (self.status == 402 and not self.is_transient) or self.mentions(_NO_CREDIT):
            return "The account has no credit left. Add some, or use another endpoint."
        if self.is_transient:
            return None
        if 300 <= self.status < 400:
            return "The server redirects, and prompts go only where you said. Give the final address."
        if self.status in (401, 403) or self.mentions(_WRONG_KEY):
            variable = endpoint.api_key_env or "a variable, and name that in the endpoint's api_key_env"
            return f"The API key is missing or not accepted. Put a valid one in {variable}."
        if endpoint.reasoning_effort and self.mentions(_WRONG_EFFORT):
            return f"The model does not take a reasoning effort of {endpoint.reasoning_effort!r}. Change or unset it."
        if self.mentions(_WRONG_MODEL):
            return f"The server has no model named {endpoint.model!r}. Check the name, or install the model."
        if self.status in (404, 405, 410) or self.mentions(_WRONG_PATH):
            return "There is no chat API at this address. Check it: most bases end in /v1."
        return None


@dataclass(frozen=True)
class Dialect:
    """One form of request. Servers differ in the parameters that they accept."""

    json_mode: Literal["json_schema", "json_object"] | None = "json_schema"
    limit_name: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    takes_temperature: bool = True

    def body(self, model: str, prompt: Prompt) -> dict[str, Any]:
        """Return the JSON body of the request."""
        messages = prompt.messages
        body: dict[str, Any] = {"model": model, self.limit_name: prompt.max_tokens}
        if self.takes_temperature:
            body["temperature"] = prompt.temperature
        if prompt.reasoning_effort:
            body["reasoning_effort"] = prompt.reasoning_effort
        if prompt.schema is not None and self.json_mode == "json_schema":
            schema = {"name": prompt.schema_name, "strict": True, "schema": _strict_schema(prompt.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif prompt.schema is not None:
            messages = _with_schema_in_prompt(messages, prompt.schema)
            if self.json_mode:
                body["response_format"] = {"type": self.json_mode}
        return body | {"messages": [{"role": each.role, "content": each.content} for each in messages]}

    def after(self, fault: Fault, prompt: Prompt) -> Self | None:
        """Return the dialect to try after a fault, or None if another form would not help."""
        if not fault.may_be_about_form:
            return None
        rejected = fault.status in (400, 422)
        if rejected and self.limit_name == "max_tokens" and fault.mentions("max_tokens"):
            return replace(self, limit_name="max_completion_tokens")
        if rejected and self.takes_temperature and fault.mentions("temperature"):
            return replace(self, takes_temperature=False)
        if fault.mentions("max_(completion_)?tokens") and not fault.mentions(_JSON_PARAMETERS):
            return None
        # Not every server says that the JSON mode is what it rejects.
        if prompt.schema is not None and self.json_mode and (rejected or fault.mentions(_JSON_PARAMETERS)):
            return replace(self, json_mode="json_object" if self.json_mode == "json_schema" else None)
        return None

    def notes(self, prompt: Prompt) -> tuple[str, ...]:
        """Return a sentence for each way in which the request differs from what was asked for."""
        notes = []
        if not self.takes_temperature:
            notes.append(f"The server refused temperature {prompt.temperature:g} and used its own.")
        if prompt.schema is not None and self.json_mode != "json_schema":
            notes.append("The server refused the JSON schema, so it was only described in the prompt.")
        return tuple(notes)


def post(endpoint: Endpoint, key: str, body: dict[str, Any]) -> Response:
    """Send one request to the chat URL, and return the response whatever its status."""
    from memtend.clients import llm_http  # httpx is slow to import, and most commands call no model

    status, headers, text = llm_http.post(
        endpoint.chat_url, key, body, endpoint.timeout_seconds, quote=partial(quotable, key=key)
    )
    return Response(status, headers, text)


def find_fault(response: Response) -> Fault | None:
    """Return the complaint in a response, or None. Some servers put one inside a 200."""
    error = _error_in(response.json())
    succeeded = 200 <= response.status < 300
    if succeeded and not error:
        return None
    fields = error if isinstance(error, dict) else {}
    message = fields.get("message") or error or response.headers.get("Location") or response.text
    labels = [str(fields.get(name, "")) for name in ("type", "code", "param")]
    if isinstance(metadata := fields.get("metadata"), dict):  # OpenRouter's; the other values may quote the prompt
        labels += [*metadata, str(metadata.get("error_type", ""))]
    return Fault(
        status=_status_in(fields) if succeeded else response.status,
        message=message if isinstance(message, str) else json.dumps(message),
        labels=" ".join(labels),
        retry_after=_seconds_to_wait(response.headers.get("Retry-After", "")),
    )


# Threads that race here each store a dialect that worked, so it needs no lock.
_accepted_dialects: dict[Endpoint, Dialect] = {}


def _negotiate(endpoint: Endpoint, key: str, prompt: Prompt) -> tuple[Dialect, Response]:
    """Send the prompt in ever plainer forms until one is accepted."""
    dialect = known = _accepted_dialects.get(endpoint, Dialect())
    while True:
        response = post(endpoint, key, dialect.body(endpoint.model, prompt))
        fault = find_fault(response)
        if fault is None:
            break
        plainer = dialect.after(fault, prompt)
        if plainer is None:
            raise fault.as_error(endpoint, key)
        dialect = plainer
    if dialect != known:
        _accepted_dialects[endpoint] = dialect
    return dialect, response


def _parse_base(base: str) -> SplitResult:
    base = base.strip()
    try:
        url = urlsplit(base) if "://" in base else _with_scheme(urlsplit(f"//{base}"))
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable or " " in base or not base.isprintable():
        # The address is not quoted, because a malformed one may hide a password.
        raise UsageError("The model's address is not an http(s) URL. Give one like http://localhost:11434/v1.")
    return url


def _with_scheme(url: SplitResult) -> SplitResult:
    """A port or this machine suggests a server of the user's own; anything else gets TLS."""
    own_server = url.port != 443 and (url.port is not None or is_loopback(url.hostname))
    return url._replace(scheme="http" if own_server else "https")


def _error_in(document: Any) -> Any:
    match document:
        case {"error": error} if error:
            return error
        case {"choices": [{"error": error}, *_]}:
            return error
        case {"object": "error"}:
            return document
    return None


def _status_in(fields: dict[str, Any]) -> int:
    code = str(fields.get("code"))
    return int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else 200


def _seconds_to_wait(retry_after: str) -> float | None:
    try:
        date = parsedate_tz(retry_after)
        seconds = mktime_tz(date) - time.time() if date else float(retry_after)
    except (ValueError, OverflowError):
        return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None


def _strict_schema(schema: Any) -> Any:
    """Strict mode wants every property required and no others allowed, at every depth."""
    if isinstance(schema, list):
        return [_strict_schema(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    closed = {name: _strict_schema(value) for name, value in schema.items()}
    if schema.get("type") == "object" and "properties" in schema:
        closed |= {"required": list(schema["properties"]), "additionalProperties": False}
    return closed


def _with_schema_in_prompt(messages: Sequence[Message], schema: dict[str, Any]) -> list[Message]:
    # Added to the first message, because many chat templates allow no second system message.
    first, *rest = messages
    shape = f"Reply with one JSON object that fits this schema: {json.dumps(_strict_schema(schema))}"
    return [replace(first, content=f"{first.content}\n\n{shape}"), *rest]


class _ContentPart(BaseModel):
    type: str = "text"
    text: str = ""


class _CompletionMessage(BaseModel):
    content: str | list[_ContentPart] | None = None
    reasoning: object = None
    reasoning_content: object = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Choice(BaseModel):
    message: _CompletionMessage
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    usage: _Usage | None = None


def _read_reply(response: Response, prompt: Prompt, endpoint: Endpoint, key: str) -> Reply:
    """Turn a chat completion into a reply, unless it is unfinished, empty or declined."""
    completion = _parse_completion(response, endpoint, key)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    _require_finished(choice, prompt)
    text = _answer(choice.message, wants_json=prompt.schema is not None)
    if not text and choice.message.refusal:
        raise NoAnswerError(f"The model declined: {quotable(choice.message.refusal, key)}")
    if not text:
        raise NoAnswerError("The model's reply was empty, or held only reasoning.")
    return Reply(text, completion.model or endpoint.model, usage.prompt_tokens, usage.completion_tokens)


def _parse_completion(response: Response, endpoint: Endpoint, key: str) -> _Completion:
    try:
        return _Completion.model_validate_json(response.text)
    except ValidationError:
        said = quotable(response.text, key) or "an empty body"
        raise BadReplyError(f"{endpoint.chat_url} did not send a chat reply, but: {said}") from None


def _require_finished(choice: _Choice, prompt: Prompt) -> None:
    if choice.finish_reason == "length":
        raise NoAnswerError(
            f"The reply was cut off by the limit of {prompt.max_tokens} tokens, which reasoning counts "
            "against, or by the end of the model's context."
        )
    if choice.finish_reason in ("content_filter", "error", "abort"):
        raise BadReplyError(f"The reply was cut off by the server ({choice.finish_reason}).")


def _answer(message: _CompletionMessage, *, wants_json: bool) -> str:
    text = message.text.strip()
    if wants_json:
        # Whole JSON is kept as it is, since it may quote a think tag. LM Studio files it under reasoning.
        candidates: list[object] = [text] if text else [message.reasoning_content, message.reasoning]
        for candidate in candidates:
            if isinstance(candidate, str) and _is_json_object(candidate):
                return candidate.strip()
    return strip_reasoning(text)


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _require_whole_prompt(response: Response, prompt: Prompt, dialect: Dialect, endpoint: Endpoint, key: str) -> None:
    """Raise `BadReplyError` if the server answered a prompt of which it had dropped a part.

    Ollama answers an over-long prompt with a 200. It drops whole turns, and then keeps the end of what is left: a
    context's worth in older versions, and half of one in newer. Only its count of the prompt's tokens shows this.
    """
    read = _tokens_read(response)
    if not read:
        return
    text = "\n".join(message.content for message in prompt.messages)
    is_ollama = response.json().get("system_fingerprint") == "fp_ollama"
    was_cut = _is_plainly_cut(text, read, endpoint.context_tokens)
    if not was_cut and _may_be_cut(text, read, endpoint.context_tokens, is_ollama=is_ollama):
        was_cut = _tokens_read_of_longer(prompt, dialect, endpoint, key) == read
    if not was_cut and read >= _SMALLEST_CUT and is_sent_twice(prompt.messages):
        was_cut = _has_dropped_turns(read, prompt, dialect, endpoint, key)
    if was_cut:
        raise BadReplyError(
            f"The server cut the prompt down to {read} tokens. Shorten it (lower `context_tokens`), or give the "
            "model a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH)."
        )


def _tokens_read(response: Response) -> int | None:
    match response.json():
        case {"usage": {"prompt_tokens": int(read)}}:
            return read
    return None


def _is_plainly_cut(text: str, read: int, context_tokens: int) -> bool:
    estimate = estimate_tokens(text)
    if estimate < _SMALLEST_CONTEXT:
        return False
    if read == context_tokens or (read in _USUAL_CONTEXTS and read < estimate):
        return True
    # A low count for a prompt that fits is only a server that counts badly.
    might_not_fit = estimate > min(context_tokens, _SMALLEST_DEFAULT_CONTEXT)
    return might_not_fit and read < _fewest_tokens(text)


def _may_be_cut(text: str, read: int, context_tokens: int, *, is_ollama: bool) -> bool:
    """Whether the count is worth a second request, which on another server than Ollama may cost money."""
    if read < _SMALLEST_CUT:
        return False
    estimate = estimate_tokens(text)
    halved = range(2 * read - _MAX_KEPT_START - 1, 2 * read + 1)
    if read < estimate and any(size == context_tokens or size % 1024 == 0 for size in halved):
        return True
    might_be_half = read <= estimate * 3 // 4  # which allows for an estimate that is a third too low
    return is_ollama and (might_be_half or read == context_tokens or read % 256 == 0 or read % 1000 == 0)


def _tokens_read_of_longer(prompt: Prompt, dialect: Dialect, endpoint: Endpoint, key: str) -> int | None:
    """A cut is always to the same length, whereas a whole prompt's count grows with the prompt."""
    *earlier, last = prompt.messages
    longer = [*earlier, replace(last, content=last.content + _PADDING)]
    return _tokens_read_of(replace(prompt, messages=longer), dialect, endpoint, key)


def _has_dropped_turns(read: int, prompt: Prompt, dialect: Dialect, endpoint: Endpoint, key: str) -> bool:
    """Dropping whole turns leaves no telltale count. But words added to a dropped turn add nothing to it."""
    messages = list(prompt.messages)
    oldest = next(number for number, message in enumerate(messages) if message.role != "system")
    for number in (oldest, (oldest + len(messages)) // 2):  # some servers drop the middle
        messages[number] = replace(messages[number], content=messages[number].content + " more" * _MARK_WORDS)
    marked = _tokens_read_of(replace(prompt, messages=messages), dialect, endpoint, key)
    # With no count it refused the longer history, and so is not a server that cuts.
    return marked is not None and marked - read < _MARK_WORDS * 3 // 2


def _tokens_read_of(prompt: Prompt, dialect: Dialect, endpoint: Endpoint, key: str) -> int | None:
    response = post(endpoint, key, dialect.body(endpoint.model, replace(prompt, max_tokens=1)))
    fault = find_fault(response)
    if fault and fault.is_transient:
        raise fault.as_error(endpoint, key)
    return _tokens_read(response)


def _fewest_tokens(text: str) -> int:
    """A count that even the most frugal tokenizer exceeds, for telling that a prompt was cut."""
    words = text.split()
    return max(len(words) * 9 // 10, sum(map(len, words)) // 16)
