"""Tools that do one job: which of them a sentence chooses or forbids, and which the repository uses."""

import posixpath
import re
import tomllib
from collections.abc import Set
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from memtend.checks.dependencies import RIVALS
from memtend.checks.products import products
from memtend.checks.wording import cues_of
from memtend.code.manifests import manifests_among, requirements
from memtend.git import Snapshot
from memtend.git.paths import name as last_segment
from memtend.git.paths import upwards

_MANAGER = "package manager like"
_OTHER_SPELLINGS = {"postgresql": "postgres", "pip3": "pip", "maven": "mvn", "vscode": "vs code"}
# Python's installers that have no lock file, and the files by which they are known.
_UNLOCKED = {"pip": r"requirements[\w.-]*\.txt|requirements", "conda": r"environment\.ya?ml"}

_CLAUSE_START = re.compile(r"[,;:(—–]| - |\b(?:but|use|prefer)\b(?<!not use)(?<!n't use)(?<!never use)(?<!avoid use)")
_CHOOSING = re.compile(r"\b(?:us(?:e|es|ing)|prefers?|only|always|(?:switched|moved|migrated) to|manager(?: is|:))\W*$")
_CHOSEN = re.compile(r"\W*(?:only\W*$|exclusively|is (?:the|our) (?:only )?package manager)")
_LEAVING = re.compile(
    r"\b(?:from|replaces?|replaced|dropped|removed|formerly|previously|used to use|no longer \w+)\W*$"
)
_NOT_A_PROJECT_COMMAND = re.compile(r" (?:\w+ )?(?:-g|--global|publish|view|login|version|pack|audit|tool)\b")
_CONDITION = re.compile(r"\b(?:if|when|unless|for|to|in|on|inside|outside|with|except|can|may|might|or|users?)\b")
_WHOLE_PROJECT = re.compile(
    r"\b(?:(?:for|to) (?:\w+ ){0,2}(?:dependenc\w+|deps|packages?|installs?|everything|tests|testing)"
    r"|(?:in|for) this (?:project|repo\w*))\b"
)


class Tool(NamedTuple):
    name: str
    job: str


@dataclass(frozen=True)
class Stance:
    """What a sentence says of tools that have rivals."""

    named: frozenset[Tool] = frozenset()  # and not forbidden
    chosen: frozenset[Tool] = frozenset()  # of those: "use pip"
    demanded: frozenset[Tool] = frozenset()  # of those, with no condition or purpose
    forbidden: frozenset[Tool] = frozenset()

    def opposes(self, other: "Stance") -> bool:
        """Return whether it forbids a tool that the other chooses, or chooses the rival of one that the other names."""
        if self.forbidden & other.chosen:
            return True
        for tool in self.chosen - other.named:
            if any(rival.job == tool.job for rival in other.named - self.named):
                return True
        return False

    def rules_out(self, other: "Stance") -> bool:
        """Return whether nobody could obey both. Only package managers count: a project may have two databases."""
        managers = {tool for tool in other.demanded - self.named if tool.job.startswith(_MANAGER)}
        return bool(rivals_of(managers) & (self.demanded - other.named))


def rivals_of(tools: Set[Tool]) -> set[Tool]:
    """Return the other tools that do the jobs of these."""
    return {rival for tool in tools for rival in _by_job()[tool.job]} - set(tools)


def stance_of(sentence: str) -> Stance:
    """Read what one sentence says of the tools that it names."""
    named, chosen, forbidden = set(), set(), set()
    text = sentence.replace("*", "").replace("’", "'")
    lower = text.lower()
    for match in _any_tool().finditer(lower):
        tool = _tools()[_OTHER_SPELLINGS.get(match[0], match[0])]
        before, after = lower[max(0, match.start() - 80) : match.start()], lower[match.end() :]
        if before.endswith("uv ") or _NOT_A_PROJECT_COMMAND.match(after):
            continue
        is_chosen = bool(_CHOOSING.search(before) or _CHOSEN.match(after))
        # "Black" and "Click" are tools, and "black" and "click" are words.
        product = products().get(match[0])
        if product and product.name not in text and not is_chosen and not before.endswith("`"):
            continue
        if cues_of("en").has("denial", _CLAUSE_START.split(before)[-1]) or _LEAVING.search(before):
            forbidden.add(tool)
        else:
            named.add(tool)
            chosen |= {tool} if is_chosen else set()
    is_unconditional = bool(chosen) and not _CONDITION.search(_WHOLE_PROJECT.sub("", lower))
    demanded = chosen if is_unconditional else set()
    return Stance(frozenset(named), frozenset(chosen), frozenset(demanded), frozenset(forbidden - named))


def proof_against(tool: Tool, rival: Tool, snapshot: Snapshot, package: str) -> str | None:
    """Return how the repository shows that a package uses the rival, if it has no sign of the tool anywhere."""
    if not tool.job.startswith(_MANAGER) and tool.name in products() and rival.name in products():
        declared = _declaring(rival, snapshot)
        spellings = {products()[tool.name].name, tool.name, *products()[tool.name].packages}
        if not declared or any(snapshot.sources.mentioning(spellings).values()):
            return None
        return f"{declared} requires {rival.name} while no code or configuration names {tool.name}"
    locks = [file for family in RIVALS for file, owner in family.items() if owner == rival.name]
    places = [posixpath.join(folder, lock) for folder in upwards(package.rstrip("/")) for lock in locks]
    lock = next((place for place in places if place in snapshot.paths), None)
    own = [re.escape(file) for family in RIVALS for file, owner in family.items() if owner == tool.name]
    sign = re.compile("|".join(own) or _UNLOCKED.get(tool.name, ""))
    everything = snapshot.paths.files | snapshot.paths.folders
    if lock is None or any(sign.fullmatch(last_segment(path)) for path in everything):
        return None
    return f"the repository has {lock} but no file of {tool.name}'s"


@cache
def topics() -> dict[str, Any]:
    """Return the tables of `data/topics.toml`."""
    return tomllib.loads((files("memtend.data") / "topics.toml").read_text(encoding="utf-8"))


def _declaring(tool: Tool, snapshot: Snapshot) -> str | None:
    """The first manifest that requires a product."""
    for manifest in manifests_among(snapshot.paths.files):
        for required in requirements(manifest, snapshot.read(manifest)) or ():
            if required.name in products()[tool.name].packages:
                return manifest
    return None


@cache
def _tools() -> dict[str, Tool]:
    """Every tool that has a rival, by each of its names in lower case."""
    tools: dict[str, Tool] = {}
    first_names: dict[str, Tool] = {}
    for name, product in products().items():
        if product.job:
            tools[name] = first_names.setdefault(product.packages[0], Tool(name, product.job))
    for family in RIVALS:
        managers = [*family.values(), *(_UNLOCKED if "uv.lock" in family else ())]
        tools |= {manager: Tool(manager, f"{_MANAGER} {managers[0]}") for manager in managers}
    for job, names in topics()["rivals"].items():
        tools |= {name: Tool(name, job) for name in names.split(", ")}
    return tools


@cache
def _by_job() -> dict[str, set[Tool]]:
    jobs: dict[str, set[Tool]] = {}
    for tool in _tools().values():
        jobs.setdefault(tool.job, set()).add(tool)
    return jobs


@cache
def _any_tool() -> re.Pattern[str]:
    names = sorted([*_tools(), *_OTHER_SPELLINGS], key=len, reverse=True)
    return re.compile(rf"(?<![\w./@-])(?:{'|'.join(map(re.escape, names))})(?![\w/-]|\.\w)")
