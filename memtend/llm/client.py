"""The one call."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from memtend.llm.completion import read_reply
from memtend.llm.dialect import Dialect, Prompt
from memtend.llm.endpoint import Endpoint
from memtend.llm.faults import find_fault
from memtend.llm.messages import Message, Reply
from memtend.llm.transport import Response, post
from memtend.llm.truncation import require_whole_prompt

# Threads that race here each store a dialect that worked, so it needs no lock.
_accepted_dialects: dict[Endpoint, Dialect] = {}


def chat(
    endpoint: Endpoint,
    messages: Sequence[Message],
    *,
    max_tokens: int,
    temperature: float = 0,
    schema: dict[str, Any] | None = None,
    schema_name: str = "reply",
) -> Reply:
    """Ask the model once, from any thread. Raises ModelDown, ModelRefused or BadReply.

    Some servers ignore `schema` without a word, so say what you want in the prompt too and validate the text.
    """
    prompt = Prompt(messages, max_tokens, temperature, schema, schema_name)
    key = endpoint.read_key()
    dialect, response = _negotiate(endpoint, key, prompt)
    require_whole_prompt(response, prompt, dialect, endpoint, key)
    return replace(read_reply(response, prompt, endpoint, key), notes=dialect.notes(prompt))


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
