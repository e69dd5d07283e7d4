"""The messages that a bare model is sent: all of its history, or what one of the two baselines keeps of it."""

from collections.abc import Callable, Sequence
from typing import Literal

from memtend.audit.conversation import Templates
from memtend.audit.filler import Exchange, count_tokens
from memtend.audit.interlude import Interlude, with_cost_of
from memtend.audit.models import Turn
from memtend.audit.steps import SUMMARY, Step
from memtend.clients.llm import Message

Policy = Literal["full", "truncate", "summary"]
Send = Callable[[str, str, Sequence[Message]], Turn]  # one call, given the step, the prompt and the messages before it

DEFAULT_HISTORY_TOKENS = 2000

_NEW_SESSION = "(A new session begins.)\n\n"
_TOKENS_PER_SUMMARY_WORD = 6  # so that a summary takes about a quarter of the history
_MAX_SUMMARY_WORDS = 400  # which fit the least limit on a reply


class ChatHistory:
    """One trial's conversation with a model. Filler costs no call, since its replies are written for it."""

    def __init__(
        self,
        send: Send,
        interlude: Interlude,
        templates: Templates,
        *,
        is_running: bool,
        policy: Policy = "full",
        tokens: int = DEFAULT_HISTORY_TOKENS,
    ) -> None:
        self._send = send
        self._interlude = interlude
        self._templates = templates
        self._is_running = is_running  # if not, each prompt starts afresh, after nothing but the filler
        self._policy = policy
        self._tokens = tokens
        self._exchanges: list[Exchange] = []
        self._conversation = ""
        self._summary = ""

    def ask(self, name: str, prompt: str) -> Turn:
        """Take the next turn."""
        step = Step.parse(name)
        if self._is_running and self._conversation not in ("", step.conversation):
            prompt = _NEW_SESSION + prompt
        self._conversation = step.conversation
        if step.is_filler:
            turn = Turn(name, prompt, self._interlude.reply_to(step))
        else:
            turn = self._send(name, prompt, self._messages())
        if step.is_question or not (step.is_filler or self._is_running):
            return turn
        self._exchanges.append(Exchange(prompt, turn.reply))
        while self._policy == "truncate" and self._is_too_long():
            del self._exchanges[0]
        calls = [turn]
        if self._policy == "summary" and self._is_too_long():
            calls.append(self._summarise(Step(step.conversation, f"{SUMMARY}_after_{step.action}")))
        if self._summary and step.is_filler:  # for the transcript, which keeps the filler's last reply
            turn = Turn(name, prompt, f"[the summary so far]\n{self._summary}")
        return with_cost_of(turn, calls)

    def _is_too_long(self) -> bool:
        return sum(count_tokens(prompt + reply) for prompt, reply in self._exchanges) > self._tokens

    def _summarise(self, step: Step) -> Turn:
        text = "\n\n".join(f"{message.role.capitalize()}: {message.content}" for message in self._messages())
        words = min(self._tokens // _TOKENS_PER_SUMMARY_WORD, _MAX_SUMMARY_WORDS)
        turn = self._send(step.name, self._templates.render("summarise", {"history": text, "count": str(words)}), ())
        self._summary = turn.reply
        self._exchanges = [Exchange(f"This is a summary of our conversation so far:\n\n{turn.reply}", "Understood.")]
        return turn

    def _messages(self) -> list[Message]:
        messages = []
        for prompt, reply in self._exchanges:
            messages += [Message("user", prompt), Message("assistant", reply)]
        return messages
