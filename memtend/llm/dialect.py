"""The forms of request that servers accept, and how to get from a refused one to the next."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from memtend.llm.faults import Fault
from memtend.llm.messages import Message

_JSON_PARAMETERS = r"response.format|json.(schema|object|mode)|schema|grammar|structured.output"


@dataclass(frozen=True)
class Prompt:
    """What the caller asked for, whatever form it is sent in."""

    messages: Sequence[Message]
    max_tokens: int
    temperature: float
    schema: dict[str, Any] | None
    schema_name: str


@dataclass(frozen=True)
class Dialect:
    json_mode: Literal["json_schema", "json_object"] | None = "json_schema"
    limit_name: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    takes_temperature: bool = True

    def body(self, model: str, prompt: Prompt) -> dict[str, Any]:
        messages = prompt.messages
        body: dict[str, Any] = {"model": model, self.limit_name: prompt.max_tokens}
        if self.takes_temperature:
            body["temperature"] = prompt.temperature
        if prompt.schema is not None and self.json_mode == "json_schema":
            schema = {"name": prompt.schema_name, "strict": True, "schema": _closed(prompt.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif prompt.schema is not None:
            messages = _with_shape(messages, prompt.schema)
            if self.json_mode:
                body["response_format"] = {"type": self.json_mode}
        return body | {"messages": [{"role": each.role, "content": each.content} for each in messages]}

    def after(self, fault: Fault, prompt: Prompt) -> Self | None:
        """The dialect to try next, or None if another form would not help."""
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
        notes = []
        if not self.takes_temperature:
            notes.append(f"The server refused temperature {prompt.temperature:g} and used its own.")
        if prompt.schema is not None and self.json_mode != "json_schema":
            notes.append("The server refused the JSON schema, so it was only described in the prompt.")
        return tuple(notes)


def _closed(schema: Any) -> Any:
    """Strict mode wants every property required and no others allowed, at every depth."""
    if isinstance(schema, list):
        return [_closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    closed = {name: _closed(value) for name, value in schema.items()}
    if schema.get("type") == "object" and "properties" in schema:
        closed |= {"required": list(schema["properties"]), "additionalProperties": False}
    return closed


def _with_shape(messages: Sequence[Message], schema: dict[str, Any]) -> list[Message]:
    # Added to the first message, because many chat templates allow no second system message.
    first, *rest = messages
    shape = f"Reply with one JSON object that fits this schema: {json.dumps(_closed(schema))}"
    return [replace(first, content=f"{first.content}\n\n{shape}"), *rest]
