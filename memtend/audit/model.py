"""A model as a subject: bare, or with a store."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from threading import Event

from memtend import llm
from memtend.audit.keys import hide_in_error, keys_in
from memtend.audit.talk import Ask
from memtend.audit.transcript import Cell, Turn
from memtend.errors import MemtendError

_LEAST_REPLY_TOKENS = 1024
_TOKENS_AN_ITEM = 40


@dataclass(frozen=True)
class ModelSubject:
    """A model behind an OpenAI-compatible endpoint."""

    name: str
    endpoint: llm.Endpoint
    concurrency: int = 1  # shared with the other subjects on its server
    max_tokens: int | None = None
    store: str | None = None
    has_own_memory = False

    @property
    def server(self) -> str:
        return self.endpoint.chat_url

    def trial(self, cell: Cell, stopping: Event) -> AbstractContextManager[Ask]:
        return nullcontext(partial(self.converse, cell))

    def converse(self, cell: Cell, step: str, prompt: str) -> Turn:
        limit = self.max_tokens or max(_LEAST_REPLY_TOKENS, _TOKENS_AN_ITEM * len(cell.items))
        messages = [llm.Message("user", prompt)]
        try:
            reply = llm.chat(self.endpoint, messages, max_tokens=limit, temperature=cell.temperature)
        except MemtendError as fault:  # its words name the address, and are saved
            fault.args = (hide_in_error(str(fault), keys_in(self.endpoint.base)),)
            raise fault from None
        substitute = () if _is_named(self.endpoint.model, reply.model) else (f"the server answered as {reply.model}",)
        return Turn(step, prompt, reply.text, reply.model, reply.notes + substitute)


def _is_named(wanted: str, model: str) -> bool:
    """Whether the two differ by no more than a provider, a folder, a file ending or the default tag."""
    asked, answered = (
        name.casefold().rpartition("/")[2].removesuffix(":latest").removesuffix(".gguf") for name in (wanted, model)
    )
    return not model or asked == answered
