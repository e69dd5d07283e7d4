"""Claims that a command can be run.

Run `make seed`.        stale once the Makefile drops that target
Run `shop sync --all`.  stale once the project's own program drops the subcommand or the flag
Run `rake seed`.        stale once the tool's own files, whatever the tool, no longer have the word
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from posixpath import basename

from memtend.checks.base import Context
from memtend.checks.invocations import CommandClaim, command_claims, working_folders
from memtend.checks.lost_names import replacement_in_line
from memtend.checks.managers import check_managers
from memtend.checks.mentions import Mentions
from memtend.checks.programs import Interface, Program, Programs
from memtend.checks.tasks import Tasks
from memtend.code.languages import is_source, is_test, lines_with, without_prose
from memtend.code.runners import FORMATS, near_miss
from memtend.code.shell import ProgramCall, TaskCall, ToolCall, Word, Words, has_reader
from memtend.code.words import spellings, whole
from memtend.models import Finding

_Use = tuple[CommandClaim, ProgramCall]
_NOT_FROM_THE_BUILD = ("module", "npx", "bunx", "uvx")  # these run source files, or fetch what is missing
_ARGUMENT = re.compile(r"(?:--)?[A-Za-z][\w:-]{2,}")
_MAX_CHANGES_READ = 6


class CommandChecker:
    kind = "command"

    def extract(self, mentions: Mentions) -> Iterator[CommandClaim]:
        return command_claims(mentions)

    def check(self, claims: Sequence[CommandClaim], context: Context) -> Iterator[Finding]:
        tasks = {runner: Tasks(runner, context) for runner in FORMATS}
        programs: list[_Use] = []
        tools: list[tuple[CommandClaim, ToolCall]] = []
        for claim in claims:
            if isinstance(claim.call, TaskCall):
                yield from tasks[claim.call.runner].check(claim, claim.call)
            elif not working_folders(claim, None, context.snapshot):
                continue
            elif isinstance(claim.call, ToolCall):
                tools.append((claim, claim.call))
            else:
                programs.append((claim, claim.call))
        yield from _check_programs(programs, context) if programs else ()
        yield from check_managers(tools, context)
        yield from _check_tools([(claim, call) for claim, call in tools if not has_reader(call.name.text)], context)


def _check_programs(uses: list[_Use], context: Context) -> Iterator[Finding]:
    programs = Programs(context.snapshot)
    known: dict[Program, list[tuple[CommandClaim, Words]]] = defaultdict(list)
    unknown: list[_Use] = []
    for claim, call in uses:
        if program := programs.current.get(call.name.text) if call.name.text else programs.only("rust"):
            known[program].append((claim, call.arguments))
        elif call.name.text and call.launcher not in _NOT_FROM_THE_BUILD:
            unknown.append((claim, call))
    for program, arguments in known.items():
        yield from Interface(program, programs.current.values(), context).check(arguments)
    removals = programs.removals({call.name.text for _, call in unknown})
    for claim, call in unknown:
        if removal := removals.get(call.name.text):
            if removal.successor or _is_unmistakable(call):
                yield claim.removed(call.name, "program", removal.loss, removal.successor, context)
        elif call.launcher == "cargo" and programs.knows_all_crates and not claim.is_guess:
            real = near_miss(call.name.text, programs.current)
            detail = f"no crate has a binary {call.name.text}" + (f"; there is {real}" if real else "")
            yield context.contradict(claim, detail, "Cargo.toml", claim.respelling(call.name, real))


def _is_unmistakable(call: ProgramCall) -> bool:
    """A program called `server` is gone, but "server started" never ran it."""
    return bool(call.launcher) or "-" in call.name.text or any(word.text.startswith("-") for word in call.arguments)


def _check_tools(uses: list[tuple[CommandClaim, ToolCall]], context: Context) -> Iterator[Finding]:
    """For a tool with no reader: an argument that the tool's own files once declared, and no longer mention."""
    snapshot = context.snapshot
    own = [file for file in snapshot.history.paths.files if is_source(file) and not is_test(file)] if uses else []
    files_of = cache(partial(_files_of, known=own))
    for claim, call in uses:
        files = files_of(call.name.text) if call.arguments else frozenset()
        present = [file for file in files if file in snapshot.paths.files]
        for word in _arguments(call) if present else ():
            name = word.text.rpartition(":")[2]
            if any(spelling in snapshot.read(file) for file in present for spelling in spellings(name)):
                continue
            changes = snapshot.index.removals([name], files.__contains__).get(name, [])
            for loss in map(snapshot.past.around, changes[:_MAX_CHANGES_READ]):
                if _declares(word.text, loss.path, loss.before) or _declares(name, loss.path, loss.before):
                    new = replacement_in_line(word.text, loss)
                    is_current = new and any(whole(new).search(snapshot.read(file)) for file in present)
                    noun = "flag" if name.startswith("-") else "task"
                    yield claim.removed(word, noun, loss, new if is_current else None, context)
                    break


def _arguments(call: ToolCall) -> list[Word]:
    """Its first word that could name a task and, for a script, its flags."""
    words = [word for word in call.arguments if _ARGUMENT.fullmatch(word.text)]
    tasks = [word for word in words if not word.text.startswith("-") and word.text != "run"]
    return tasks[:1] + [word for word in words if word.text.startswith("-") and "/" in call.name.text]


def _files_of(tool: str, known: list[str]) -> frozenset[str]:
    """The files, past or present, that are named after a tool: `Rakefile`, `build.gradle`, `tox.ini`, or a script."""
    if "/" in tool and not tool.endswith("w"):
        return frozenset(file for file in known if f"/{file}".endswith(f"/{tool.removeprefix('./')}"))
    stem = basename(tool).removesuffix("w")  # a wrapper, such as `gradlew`
    word = re.escape(stem)
    own = rf"(?:^|/)\.?{word}(?:file(?:\.\w+)?|\.(?:jsonc?|toml|ini|exs)|/Fastfile)$"
    named = rf"(?i){own}|\.{word}(?:\.kts)?$|^\.?{word}(?:-config)?\.ya?ml$"  # deeper YAML is mostly workflows
    return frozenset(file for file in known if stem[1:] in file and re.search(named, file))


def _declares(word: str, path: str, text: str) -> bool:
    """Whether a line gives the word as a key, a label, a function or the first argument of a call."""
    word = re.escape(word)
    declaring = re.compile(
        rf"""^\s*(?:[\w-]+\|)*["']?{word}["']?(?:\|[\w-]+)*\s*(?:[:=)]|\(\))"""
        rf"""|(?:task|lane|def|function|register\S*?|\[\w+)[ (:.]+["']?{word}(?![\w-])"""
    )
    return any(declaring.search(line) for line in lines_with(word.replace("\\", ""), without_prose(path, text)))
