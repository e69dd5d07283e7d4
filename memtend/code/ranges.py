"""The versions that a manifest's requirement admits, in Python's notation or in npm's and its relatives'."""

import re
from collections.abc import Callable
from functools import lru_cache

Version = tuple[int, ...]

_NUMBER = re.compile(r"\d{1,9}(?:\.\d{1,9}){0,2}")
_LONGEST = 200


class Range:
    """The versions that a requirement such as `>=3.11` or `^18.2` admits.

    What cannot be read, such as `latest`, admits every version and has no lowest one.
    """

    def __init__(self, requirement: str) -> None:
        self._contains = _reader(requirement)
        # A range begins at a version that it names, or just after one.
        edges: set[Version] = {(0, 0, 0)}
        for number in _NUMBER.findall(requirement[:_LONGEST]):
            edges.update(_edges(parse_version(number)))
        self._edges = sorted(edges)

    def admits(self, version: Version) -> bool:
        """Return whether it has any release of `version`: 3.11 stands for every 3.11.x."""
        releases = [edge for edge in self._edges if edge[: len(version)] == version]
        return self._contains(_padded(version)) or any(map(self._contains, releases))

    @property
    def lowest(self) -> Version:
        """The lowest version that it admits; empty if it has no lower limit."""
        first = next(filter(self._contains, self._edges), (0, 0, 0))
        return first if any(first) else ()

    def starts_after(self, version: Version) -> bool:
        """Return whether every release of `version` is too old for it."""
        return self.lowest[: len(version)] > version


def parse_version(text: str) -> Version:
    """Return the first three numbers of a version such as 3.11.4."""
    return tuple(int(part) for part in text.split(".")[:3])


def _edges(version: Version) -> list[Version]:
    following = (*version[:-1], version[-1] + 1)
    major, minor, patch = _padded(version)
    return [(major, minor, patch), (major, minor, patch + 1), _padded(following)]


def _padded(version: Version) -> Version:
    return version + (0,) * (3 - len(version))


@lru_cache(maxsize=512)
def _reader(requirement: str) -> Callable[[Version], bool]:
    """A function that tells whether a full version meets the requirement."""
    if len(requirement) > _LONGEST or not re.match(r"[\s<>=!~^v]*\d", requirement):
        return lambda _: True
    # Bundler's and Terraform's `~> 1.2` is Python's `~= 1.2`.
    if re.search(r"==|!=|~=|~>", requirement):
        from packaging.specifiers import InvalidSpecifier, SpecifierSet

        clauses = re.sub(r"~> *(\d+)(?![\d.])", r"==\1.*", requirement).replace("~>", "~=")
        try:
            specifiers = SpecifierSet(clauses)
        except InvalidSpecifier:
            return lambda _: True
        return lambda version: specifiers.contains(".".join(map(str, version)))
    import nodesemver  # slow to import

    try:
        admitted = nodesemver.make_range(re.sub(r"\|+", "||", requirement.replace(",", " ")), loose=True)
    except ValueError:
        return lambda _: True
    return lambda version: bool(admitted.test(".".join(map(str, version))))
