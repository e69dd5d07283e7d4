"""Package managers and build tools that the project has left for another, which the files that they keep show."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from memtend.checks.base import Break, Claim, Context
from memtend.checks.invocations import CommandClaim
from memtend.code.languages import is_sample, is_test
from memtend.code.shell import ToolCall
from memtend.code.words import words_of
from memtend.git import Snapshot
from memtend.git.paths import parent
from memtend.models import Finding

# Tools that do one job, and the file by which each is known.
_RIVALS = (
    {"package-lock.json": "npm", "yarn.lock": "yarn", "pnpm-lock.yaml": "pnpm", "bun.lock": "bun", "bun.lockb": "bun"},
    {"poetry.lock": "poetry", "Pipfile.lock": "pipenv", "pdm.lock": "pdm", "uv.lock": "uv"},
    {"pom.xml": "mvn", "build.gradle": "gradle", "build.gradle.kts": "gradle", "build.sbt": "sbt"},
    {"Package.swift": "swift", "Project.swift": "tuist"},
)
MANAGERS = frozenset(tool for family in _RIVALS for tool in family.values())
# These have nothing to do with the project that they are run in.
_GLOBAL = frozenset(
    "-g --global global dlx x create init publish view info login whoami version pack tool link".split()
)


def check_managers(uses: Sequence[tuple[CommandClaim, ToolCall]], context: Context) -> Iterator[Finding]:
    switch_from = cache(partial(switch, snapshot=context.snapshot))
    for claim, call in uses:
        tool = call.name.text.removeprefix("./").removesuffix("w")
        is_local = call.arguments and _GLOBAL.isdisjoint(word.text for word in call.arguments)
        is_of_a_package = len(call.arguments) > 1 and call.arguments[0].text in ("install", "i", "add")
        if tool in MANAGERS and is_local and not is_of_a_package and (switched := switch_from(tool)):
            yield from left(replace(claim, kind="dependency"), *switched, context)


def left(claim: Claim, successor: str, broken: Break, context: Context) -> Iterator[Finding]:
    """A memory that names both tools is comparing them."""
    if successor not in words_of(" ".join([claim.memory.text, *claim.memory.lead[-1:]]).lower()):
        yield context.weigh(claim, broken)


def switch(manager: str, snapshot: Snapshot) -> tuple[str, Break] | None:
    """The one rival whose file stands where its own did, unless it still has a file beside or above any other."""
    family = next(family for family in _RIVALS if manager in family.values())
    own = [file for file, owner in family.items() if owner == manager]
    kept = [path for file in own for path in snapshot.paths.named(file)]
    if any(not is_sample(path) and not is_test(path) and not path.startswith("Tuist/") for path in kept):
        return None
    for old in sorted((path for file in own for path in snapshot.history.paths.named(file)), key=len)[:1]:
        rivals = {rival for file, rival in family.items() if posixpath.join(parent(old), file) in snapshot.paths}
        if len(rivals) == 1 and manager not in rivals:
            fate, rival = snapshot.renames.fate(old), rivals.pop()
            return rival, Break(
                f"the project uses {rival}: {old} was {fate.description}", fate.commit, (old,), is_weak=True
            )
    return None
