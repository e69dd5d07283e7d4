"""Finds out that a server answered a prompt of which it had dropped a part.

Ollama answers an over-long prompt with a 200. It drops whole turns, and then keeps the end of what is left: a
context's worth in older versions, and half of one in newer. Only its count of the prompt's tokens shows this.
"""

from dataclasses import replace

from memtend.llm.dialect import Dialect, Prompt
from memtend.llm.endpoint import Endpoint
from memtend.llm.errors import BadReplyError
from memtend.llm.faults import find_fault
from memtend.llm.tokens import estimate_tokens, fewest_tokens
from memtend.llm.transport import Response, post

_SMALLEST_CONTEXT = 2048
_SMALLEST_DEFAULT_CONTEXT = 4096
_USUAL_CONTEXTS = frozenset(_SMALLEST_CONTEXT << doublings for doublings in range(10))
_SMALLEST_CUT = 128
_MAX_KEPT_START = 32  # Ollama's `num_keep`, which is added to the context before it is halved
_PADDING = "\n\n" + "and so on, " * 4


def require_whole_prompt(response: Response, prompt: Prompt, dialect: Dialect, endpoint: Endpoint, key: str) -> None:
    read = _tokens_read(response)
    if not read:
        return
    text = "\n".join(message.content for message in prompt.messages)
    is_ollama = response.json().get("system_fingerprint") == "fp_ollama"
    if _is_plainly_cut(text, read, endpoint.context_tokens) or (
        _may_be_cut(text, read, endpoint.context_tokens, is_ollama=is_ollama)
        and _tokens_read_of_longer(prompt, dialect, endpoint, key) == read
    ):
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
    return might_not_fit and read < fewest_tokens(text)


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
    longer = replace(prompt, messages=[*earlier, replace(last, content=last.content + _PADDING)], max_tokens=1)
    response = post(endpoint, key, dialect.body(endpoint.model, longer))
    if (fault := find_fault(response)) and fault.is_passing:
        raise fault.as_error(endpoint, key)
    return _tokens_read(response)
