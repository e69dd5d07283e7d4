"""Finds the commands in a memory, and how firmly it asserts them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from memtend.checks.base import Claim
from memtend.checks.command.calls import Call, TaskCall, calls
from memtend.checks.command.shell import Command, Word, commands
from memtend.findings import Finding, Status
from memtend.memory import Edit, Form, Memory
from memtend.reading import Reading, Setting, Span, Stance, is_portable, stance_at
from memtend.repository.past import Loss

_MAX_COMMAND_LENGTH = 1000

_ENGLISH = frozenset(
    "a an the sure it is are was to of that this these your you we and or with for in be has have not sense".split()
)
_OPERATORS = frozenset("= := == => -> → { :".split())
# "npm run serve" is never English. "Make" and "just" are, unless they are run and the name ends the phrase.
_UNQUOTED = re.compile(
    r"\b(?:npm|pnpm|yarn|bun|mise|uv) run [a-z][\w:-]*\w(?![\w/:-]|\.\w| -)"
    r"|(?<=\b[Rr]un )(?:make|just|task|pnpm|yarn) [a-z][\w:-]*\w(?=[.,;]?$|[.,;] | (?:before|after|first|to)\b)"
)
_CHOICE = re.compile(r"\bor\b|\betc\b|\bequivalent|\bsimilar\b|\bwhichever\b|\bdepending\b|\ufffc ?/ ?\ufffc", re.I)
_HEDGE = re.compile(
    r"\bif (?:\w+ ){0,4}(?:available|present|exists?|defined|configured|applicable|has|have)\b"
    r"|\b(?:typically|usually)\b|\b(?:in|from) (?:the )?(?!this|the)\S+ (?:repo|repository)\b(?! root)"
    r"|\b(?:other|another|separate|sibling|upstream|downstream|their|your|generated|new|target|user's) "
    r"(?:\w+ )?(?:repo|repository|project|app)s?\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class CommandClaim(Claim):
    """`text` is the command up to the name of its task or program."""

    call: Call
    folders: tuple[str, ...]  # where each `cd` on its own line went
    tentative: bool  # an example, plain prose or one of several guesses, so only history can count against it

    def up_to(self, word: Word) -> "CommandClaim":
        return replace(self, text=self.memory.text[self.start : word.end])

    def respelling(self, word: Word, new: str | None) -> tuple[Edit, ...]:
        return (Edit(word.start, word.text, new),) if new else ()

    def removed(self, word: Word, noun: str, loss: Loss, new: str | None) -> Finding:
        change = f"renamed to {new}" if new else "removed"
        detail = f"the {noun} {word.text} ({loss.path}) was {change} {loss.when}"
        return self.up_to(word).finding(Status.STALE, detail, edits=self.respelling(word, new), **loss.evidence)


def command_claims(reading: Reading) -> Iterator[CommandClaim]:
    memory = reading.memory
    if memory.form in (Form.CODE, Form.ENTRY):
        return
    quoted = [span for span in reading.code if _may_be_command(span, memory)]
    for span in (*quoted, *_unquoted(reading)):
        for command in commands(span.text, span.start):
            if not _is_sentence(command):
                yield from _claims(reading, span, command)


def _unquoted(reading: Reading) -> list[Span]:
    """Commands in plain prose, unless a `cd` may have taken them elsewhere."""
    text = reading.memory.text
    if "un " not in text or "cd " in text:
        return []
    return [Span(match.start(), match[0], Setting.PROSE) for match in _UNQUOTED.finditer(reading.prose)]


def _may_be_command(span: Span, memory: Memory) -> bool:
    """One word alone could name anything, unless it is listed as a command, is a built file or is to be run."""
    if span.setting is not Setting.CODE or len(span.text) > _MAX_COMMAND_LENGTH:
        return False
    if " " in span.text or "bin/" in span.text or memory.form is Form.LINE:
        return True
    return memory.text[max(0, span.start - 5) : span.start].lower() == "run `"


def _is_sentence(command: Command) -> bool:
    """Or a statement, such as `server = start()`."""
    words = [word.text for word in command.words[1:4]]
    return not _ENGLISH.isdisjoint(words) or not _OPERATORS.isdisjoint(words[:1])


def _claims(reading: Reading, span: Span, command: Command) -> Iterator[CommandClaim]:
    memory, program = reading.memory, command.words[0]
    found = list(calls(command.words))
    if not found or (stance := stance_at(reading, span.start, span.end)) is Stance.ABSENT:
        return
    is_choice = "||" in span.text or _offers_choice(reading.prose)
    for call in found:
        if not (is_portable(memory) and is_choice and isinstance(call, TaskCall)):
            is_loose = stance is Stance.EXAMPLE or span.setting is Setting.PROSE
            tentative = is_loose or is_portable(memory) or is_choice or _is_hedged(reading)
            text = memory.text[program.start : max(program.end, call.name.end)]
            yield CommandClaim("command", memory, program.start, text, call, command.folders, tentative)


@lru_cache(maxsize=8)  # asked again for each command in a memory
def _offers_choice(prose: str) -> bool:
    return bool(_CHOICE.search(prose))


def _is_hedged(reading: Reading) -> bool:
    memory = reading.memory
    return any(_HEDGE.search(text[:500]) for text in (reading.prose, *memory.lead, *memory.headings[-1:]))
