"""The commands in a memory, and the folders in which each may be meant to run."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from memtend.checks.base import Break, Claim, Context
from memtend.checks.mentions import CITED, CodeSpan, Mentions, TextKind
from memtend.code.shell import Call, Command, Word, calls, commands
from memtend.git import Snapshot
from memtend.git.past import Loss
from memtend.git.paths import parent, upwards
from memtend.models import Edit, Finding, Form, Memory

_MAX_COMMAND_LENGTH = 1000

_ENGLISH = frozenset(
    "a an the sure it is are was to of that this these your you we and or with for in be has have not sense".split()
)
_CHOICE = re.compile(f"{CITED},? (?:or|/) {CITED}")
_OPERATORS = frozenset("= := == => -> → { :".split())
# "npm run serve" is never English. "Make" and "just" are, unless they are run and the name ends the phrase.
_UNQUOTED = re.compile(
    r"\b(?:npm|pnpm|yarn|bun|mise|uv) run [a-z][\w:-]*\w(?![\w/:-]|\.\w| -)"
    r"|(?<=\b[Rr]un )(?:make|just|task|pnpm|yarn) [a-z][\w:-]*\w(?=[.,;]?$|[.,;] | (?:before|after|first|to)\b)"
)


@dataclass(frozen=True)
class CommandClaim(Claim):
    """`text` is the command up to the name of its task or program."""

    call: Call
    folders: tuple[str, ...]  # where each `cd` on its own line went
    is_guess: bool  # plain prose, or one of several tries, so only history can count against it

    def respelling(self, word: Word, new: str | None) -> tuple[Edit, ...]:
        return (Edit(word.start, word.text, new),) if new else ()

    def removed(self, word: Word, noun: str, loss: Loss, new: str | None, context: Context) -> Finding:
        change = f"renamed to {new}" if new else "removed"
        detail = f"the {noun} {word.text} ({loss.path}) was {change} {loss.when}"
        claim = replace(self, text=self.memory.text[self.start : word.end])
        return context.weigh(claim, Break(detail, loss.commit, (loss.path,), self.respelling(word, new)))


def command_claims(mentions: Mentions) -> Iterator[CommandClaim]:
    memory = mentions.memory
    if memory.form in (Form.CODE, Form.ENTRY):
        return
    quoted = [span for span in mentions.code if _may_be_command(span, memory)]
    is_choice = bool(quoted and _CHOICE.search(mentions.prose))
    for span in (*quoted, *_unquoted(mentions)):
        for command in commands(span.text, span.start):
            program = command.words[0]
            for call in () if _is_sentence(command) else calls(command.words):
                text = memory.text[program.start : max(program.end, call.name.end)]
                is_guess = span.setting is TextKind.PROSE or "||" in span.text or is_choice
                yield CommandClaim("command", memory, program.start, text, call, command.folders, is_guess)


def working_folders(claim: CommandClaim, option: str | None, snapshot: Snapshot) -> list[str]:
    """Likeliest first. Empty if a `cd` or an option such as `-C` leads out of the repository's files."""
    homes = upwards(parent(str(claim.memory.path_in_repository or "")))
    own = [*claim.folders, *filter(None, [option])]
    earlier = [step for step in claim.memory.folders if step != snapshot.git.root.name or step in snapshot.paths]
    # Lists of commands often start each `cd` afresh, without going back first.
    routes = [[*earlier[n:], *own] for n in range(len(earlier) + bool(own or not earlier))]
    found = (posixpath.normpath(posixpath.join(home, *route)) for route in routes for home in homes)
    folders = [folder for path in found if (folder := re.sub(r"^\.$", "", path)) in snapshot.paths.folders]
    # Nor need a `cd` on an earlier line still be in force.
    return list(dict.fromkeys(folders + homes if folders and not own else folders))


def _unquoted(mentions: Mentions) -> list[CodeSpan]:
    """Commands in plain prose, unless a `cd` may have taken them elsewhere."""
    text = mentions.memory.text
    if "un " not in text or "cd " in text:
        return []
    return [CodeSpan(match.start(), match[0], TextKind.PROSE) for match in _UNQUOTED.finditer(mentions.prose)]


def _may_be_command(span: CodeSpan, memory: Memory) -> bool:
    """One word alone could name anything, unless it is listed as a command, is a built file or is to be run."""
    if span.setting is not TextKind.CODE or len(span.text) > _MAX_COMMAND_LENGTH:
        return False
    if " " in span.text or "bin/" in span.text or memory.form is Form.LINE:
        return True
    return memory.text[max(0, span.start - 5) : span.start].lower() == "run `"


def _is_sentence(command: Command) -> bool:
    """Or a statement, such as `server = start()`."""
    words = [word.text for word in command.words[1:4]]
    return not _ENGLISH.isdisjoint(words) or not _OPERATORS.isdisjoint(words[:1])
