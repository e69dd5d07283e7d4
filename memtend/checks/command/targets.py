"""What a manifest lets one run, and which of its names stands for another."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from fnmatch import fnmatchcase

_SIMILAR = 0.8


@dataclass(frozen=True)
class Targets:
    bodies: Mapping[str, str] = field(default_factory=dict)  # each name, and what it runs
    patterns: tuple[str, ...] = ()  # globs for the names that it may accept besides
    includes: tuple[str, ...] = ()

    def may_accept(self, name: str) -> bool:
        return name in self.bodies or any(fnmatchcase(name, pattern) for pattern in self.patterns)

    def __or__(self, other: "Targets") -> "Targets":
        return Targets({**other.bodies, **self.bodies}, self.patterns + other.patterns)


UNREADABLE = Targets(patterns=("*",))


def successor(name: str, before: Mapping[str, str], after: Mapping[str, str]) -> str | None:
    """The name that one change gave to the same definition, or to a similar one if no other name came or went."""
    added = after.keys() - before.keys()
    body = before.get(name, "").strip()
    same = [new for new in added if body and after[new].strip() == body]
    if len(same) == 1:
        return same[0]
    if body and len(added) == 1 == len(before.keys() - after.keys()):
        (new,) = added
        if SequenceMatcher(None, body[:500], after[new].strip()[:500], autojunk=False).ratio() >= _SIMILAR:
            return new
    return None


def near_miss(name: str, names: Collection[str]) -> str | None:
    """The only name that differs by punctuation, word order, or one letter added, dropped or transposed."""
    near = [real for real in names if _is_slip(name.lower(), real.lower())]
    return near[0] if len(near) == 1 else None


def _is_slip(written: str, real: str) -> bool:
    ours, theirs = re.split(r"[-_:]", written), re.split(r"[-_:]", real)
    if "".join(ours) == "".join(theirs) or sorted(ours) == sorted(theirs):
        return True
    shorter, longer = sorted((written, real), key=len)
    if len(shorter) < 4 or re.findall(r"\d", written) != re.findall(r"\d", real):
        return False
    dropped = (longer[:n] + longer[n + 1 :] for n in range(len(longer)))
    swapped = (longer[:n] + longer[n + 1] + longer[n] + longer[n + 2 :] for n in range(len(longer) - 1))
    return shorter in (*dropped, *swapped)
