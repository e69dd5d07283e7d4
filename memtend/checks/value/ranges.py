"""The versions that a manifest's requirement admits, in the notations of npm, pip, Cargo and Bundler."""

import re
from typing import NamedTuple

Version = tuple[int, ...]

_CLAUSE = re.compile(r"(>=|<=|===?|!=|~=|~>|[<>^~=]|) *v?(\d{1,9}(?:\.\d{1,9})*)[\w.*+-]*[ ,]*")


class Range(NamedTuple):
    lowest: Version = ()
    below: Version | None = None

    def admits(self, version: Version) -> bool:
        """Whether it has any release of `version`: 3.11 stands for every 3.11.x."""
        return not self.starts_after(version) and (self.below is None or _padded(version) < _padded(self.below))

    def starts_after(self, version: Version) -> bool:
        return self.lowest[: len(version)] > version


def parse_version(text: str) -> Version:
    return tuple(int(part) for part in text.split("."))


def parse_ranges(requirement: str) -> list[Range]:
    """One for each alternative. What cannot be read, such as `latest`, admits everything."""
    return [_range(alternative.strip()) for alternative in requirement.split("||")]


def _range(text: str) -> Range:
    if _CLAUSE.sub("", text) or re.search(r"\d +v?\d", text):
        return Range()
    clauses = [_clause(operator, parse_version(number)) for operator, number in _CLAUSE.findall(text)]
    limits = [clause.below for clause in clauses if clause.below]
    return Range(max((clause.lowest for clause in clauses), default=()), min(limits, default=None))


def _clause(operator: str, version: Version) -> Range:
    match operator:
        case ">=" | ">":
            return Range(version)
        case "<":
            return Range(below=version)
        case "<=":
            return Range(below=_next(version))
        case "!=":
            return Range()
        case "^":
            significant = next((index for index, part in enumerate(version) if part), len(version))
            return Range(version, _next(version[: significant + 1]))
        case "~":
            return Range(version, _next(version[:2]))
        case "~=" | "~>":
            return Range(version, _next(version[:-1] or version))
    return Range(version, _next(version))


def _next(version: Version) -> Version:
    return (*version[:-1], version[-1] + 1)


def _padded(version: Version) -> Version:
    return version + (0,) * (4 - len(version))
