"""Hands each command to whatever can settle it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from memtend.checks.base import Context
from memtend.checks.command.calls import ProgramCall, TaskCall
from memtend.checks.command.folders import working_folders
from memtend.checks.command.interface import Interface
from memtend.checks.command.manifests import FORMATS
from memtend.checks.command.mentions import CommandClaim, command_claims
from memtend.checks.command.programs import Program, Programs
from memtend.checks.command.shell import Words
from memtend.checks.command.targets import near_miss
from memtend.checks.command.tasks import Tasks
from memtend.findings import Finding, Status
from memtend.reading import Reading
from memtend.repository import Snapshot

_Use = tuple[CommandClaim, ProgramCall]
_NOT_FROM_THE_BUILD = ("module", "npx", "bunx", "uvx")  # these run source files, or fetch what is missing


class CommandChecker:
    kind = "command"

    def extract(self, reading: Reading) -> Iterator[CommandClaim]:
        return command_claims(reading)

    def check(self, claims: Sequence[CommandClaim], context: Context) -> Iterator[Finding]:
        snapshot = context.snapshot
        tasks = {runner: Tasks(runner, snapshot) for runner in FORMATS}
        uses: list[_Use] = []
        for claim in claims:
            if isinstance(claim.call, TaskCall):
                yield from tasks[claim.call.runner].check(claim, claim.call)
            elif working_folders(claim, None, snapshot):
                uses.append((claim, claim.call))
        yield from _check_programs(uses, snapshot) if uses else ()


def _check_programs(uses: list[_Use], snapshot: Snapshot) -> Iterator[Finding]:
    programs = Programs(snapshot)
    known: dict[Program, list[tuple[CommandClaim, Words]]] = defaultdict(list)
    unknown: list[_Use] = []
    for claim, call in uses:
        if program := programs.current.get(call.name.text) if call.name.text else programs.only("rust"):
            known[program].append((claim, call.arguments))
        elif call.name.text and call.launcher not in _NOT_FROM_THE_BUILD:
            unknown.append((claim, call))
    for program, arguments in known.items():
        yield from Interface(program, programs.current.values(), snapshot).check(arguments)
    yield from _check_unknown(unknown, programs)


def _check_unknown(uses: list[_Use], programs: Programs) -> Iterator[Finding]:
    removals = programs.removals({call.name.text for _, call in uses})
    for claim, call in uses:
        if removal := removals.get(call.name.text):
            if removal.successor or _is_unmistakable(call):
                yield claim.removed(call.name, "program", *removal)
        elif call.launcher == "cargo" and programs.knows_all_crates and not claim.tentative:
            real = near_miss(call.name.text, programs.current)
            detail = f"no crate has a binary {call.name.text}" + (f"; there is {real}" if real else "")
            yield claim.finding(Status.STALE, detail, paths=("Cargo.toml",), edits=claim.respelling(call.name, real))


def _is_unmistakable(call: ProgramCall) -> bool:
    """A program called `server` is gone, but "server started" never ran it."""
    return bool(call.launcher) or "-" in call.name.text or any(word.text.startswith("-") for word in call.arguments)
