"""Turns a chat completion into a reply, unless it only looks like one."""

import json

from pydantic import BaseModel, Field, ValidationError

from memtend.llm.dialect import Prompt
from memtend.llm.endpoint import Endpoint
from memtend.llm.errors import BadReplyError, NoAnswerError
from memtend.llm.messages import Reply
from memtend.llm.quoting import quotable
from memtend.llm.reasoning import strip_reasoning
from memtend.llm.transport import Response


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
