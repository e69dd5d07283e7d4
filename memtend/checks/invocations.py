"""The commands in a memory, and the folders in which each may be meant to run."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from memtend.checks.base import Break, Claim, Context
from memtend.checks.mentions import CITED, Mention, Mentions, TextKind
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
    """One reading of a command in a memory. `text` is the command up to the name of its task or program."""

    call: Call
    folders: tuple[str, ...]  # where each `cd` on its own line went
    is_guess: bool  # plain prose, or one of several tries, so only history can count against it

    def repair(self, word: Word, new: str | None) -> tuple[Edit, ...]:
        """Return the edit that puts `new` in place of one word, or no edit if there is no `new`."""
        return (Edit(word.start, word.text, new),) if new else ()

    def removed(self, word: Word, noun: str, loss: Loss, new: str | None, context: Context) -> Finding:
        """Return the finding for a word of the command that a change removed, or renamed to `new`.

        `noun` says what the word was: a task, a flag, a program.
        """
        change = f"renamed to {new}" if new else "removed"
        detail = f"the {noun} {word.text} ({loss.path}) was {change} {loss.when}"
        claim = replace(self, text=self.memory.text[self.start : word.end])
        return context.weigh(claim, Break(detail, loss.commit, (loss.path,), self.repair(word, new)))


def command_claims(mentions: Mentions) -> Iterator[CommandClaim]:
    """Yield a claim for each reading of each command, in backticks or in plain prose."""
    memory = mentions.memory
    if memory.form in (Form.CODE, Form.ENTRY):
        return
    quoted = [span for span in mentions.code if _may_be_command(span, memory)]
    is_choice = bool(quoted and _CHOICE.search(mentions.prose))
    for span in (*quoted, *_unquoted(mentions)):
        for command in commands(span.text, span.start):
            if _is_sentence(command):
                continue
            program = command.words[0]
            for call in calls(command.words):
                text = memory.text[program.start : max(program.end, call.name.end)]
                is_guess = span.text_kind is TextKind.PROSE or "||" in span.text or is_choice
                yield CommandClaim("command", memory, program.start, text, call, command.folders, is_guess)


def working_folders(claim: CommandClaim, option: str | None, snapshot: Snapshot) -> list[str]:
    """Return the folders in which a command may be meant to run, likeliest first.

    `option` is the folder that an option such as `-C` gives. If that or a `cd` leads out of the repository's files,
    there are none.
    """
    homes = upwards(parent(str(claim.memory.path_in_repository or "")))
    own = [*claim.folders, option] if option else list(claim.folders)
    earlier = [step for step in claim.memory.folders if step != snapshot.git.root.name or step in snapshot.paths]
    # Lists of commands often start each `cd` afresh, without going back first.
    routes = [earlier[start:] + own for start in range(len(earlier))]
    if own or not earlier:
        routes.append(own)
    folders = []
    for route in routes:
        for home in homes:
            path = posixpath.normpath(posixpath.join(home, *route))
            folder = "" if path == "." else path
            if folder in snapshot.paths.folders:
                folders.append(folder)
    if folders and not own:
        folders += homes  # nor need a `cd` on an earlier line still be in force
    return list(dict.fromkeys(folders))


def _unquoted(mentions: Mentions) -> list[Mention]:
    """Commands in plain prose, unless a `cd` may have taken them elsewhere."""
    text = mentions.memory.text
    if "un " not in text or "cd " in text:
        return []
    return [Mention(match.start(), match[0], TextKind.PROSE) for match in _UNQUOTED.finditer(mentions.prose)]


def _may_be_command(span: Mention, memory: Memory) -> bool:
    """Whether a code span may be a command.

    One word alone could name anything, unless it is listed as a command, is a built file or is to be run.
    """
    if span.text_kind is not TextKind.CODE or len(span.text) > _MAX_COMMAND_LENGTH:
        return False
    if " " in span.text or "bin/" in span.text or memory.form is Form.LINE:
        return True
    return memory.text[max(0, span.start - 5) : span.start].lower() == "run `"


def _is_sentence(command: Command) -> bool:
    """Whether the words are English, or a statement such as `server = start()`."""
    words = [word.text for word in command.words[1:4]]
    return not _ENGLISH.isdisjoint(words) or not _OPERATORS.isdisjoint(words[:1])
