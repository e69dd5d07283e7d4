"""Turns a chat completion into a reply, unless it only looks like one."""

import json

from pydantic import BaseModel, Field, ValidationError

from memtend.llm.dialect import Prompt
from memtend.llm.endpoint import Endpoint
from memtend.llm.errors import BadReply, NoAnswer
from memtend.llm.messages import Reply
from memtend.llm.quoting import quotable
from memtend.llm.reasoning import strip_reasoning
from memtend.llm.tokens import estimate_tokens, fewest_tokens
from memtend.llm.transport import Response

_SMALLEST_CONTEXT = 2048
_SMALLEST_DEFAULT_CONTEXT = 4096
_USUAL_CONTEXTS = frozenset(_SMALLEST_CONTEXT << doublings for doublings in range(10))


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    reasoning: object = None
    reasoning_content: object = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    usage: _Usage | None = None


def read_reply(response: Response, prompt: Prompt, endpoint: Endpoint, key: str) -> Reply:
    completion = _parse(response, endpoint, key)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    if usage.prompt_tokens and _was_truncated(prompt, usage.prompt_tokens, endpoint.context_tokens):
        raise BadReply(
            f"The server cut the prompt down to {usage.prompt_tokens} tokens. Shorten it, or give the model "
            "a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH)."
        )
    _require_finished(choice, prompt)
    text = _answer(choice.message, wants_json=prompt.schema is not None)
    if not text and choice.message.refusal:
        raise NoAnswer(f"The model declined: {quotable(choice.message.refusal, key)}")
    if not text:
        raise NoAnswer("The model's reply was empty, or held only reasoning.")
    return Reply(text, completion.model or endpoint.model, usage.prompt_tokens, usage.completion_tokens)


def _parse(response: Response, endpoint: Endpoint, key: str) -> _Completion:
    try:
        return _Completion.model_validate_json(response.text)
    except ValidationError:
        said = quotable(response.text, key) or "an empty body"
        raise BadReply(f"{endpoint.chat_url} did not send a chat reply, but: {said}") from None


def _was_truncated(prompt: Prompt, tokens_read: int, context_tokens: int) -> bool:
    """Ollama answers an over-long prompt with a 200, having dropped its start or whole turns."""
    text = "\n".join(message.content for message in prompt.messages)
    estimate = estimate_tokens(text)
    if estimate < _SMALLEST_CONTEXT:
        return False
    if tokens_read == context_tokens or (tokens_read in _USUAL_CONTEXTS and tokens_read < estimate):
        return True
    # A low count for a prompt that fits is only a server that counts badly.
    might_not_fit = estimate > min(context_tokens, _SMALLEST_DEFAULT_CONTEXT)
    return might_not_fit and tokens_read < fewest_tokens(text)


def _require_finished(choice: _Choice, prompt: Prompt) -> None:
    if choice.finish_reason == "length":
        raise NoAnswer(
            f"The reply was cut off by the limit of {prompt.max_tokens} tokens, which reasoning counts "
            "against, or by the end of the model's context."
        )
    if choice.finish_reason in ("content_filter", "error", "abort"):
        raise BadReply(f"The reply was cut off by the server ({choice.finish_reason}).")


def _answer(message: _Message, *, wants_json: bool) -> str:
    text = message.text.strip()
    if wants_json:
        # Whole JSON is kept as it is, since it may quote a think tag. LM Studio files it under reasoning.
        for candidate in [text] if text else [message.reasoning_content, message.reasoning]:
            if isinstance(candidate, str) and _is_json_object(candidate):
                return candidate.strip()
    return strip_reasoning(text)


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
