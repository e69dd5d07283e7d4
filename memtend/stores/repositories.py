"""The repositories in the user's settings, and which of them a record speaks of."""

import re
from collections import defaultdict
from pathlib import Path

from memtend.errors import UsageError
from memtend.home import Home
from memtend.models import KnownRepository, Record
from memtend.settings import RepositoryEntry, Settings
from memtend.validation import suggestion

_OWNER_AND_NAME = re.compile(r"^(?:(?!file:)[a-z+]+://[^/]+/|[^/:]+:(?!//))(?:.*/)?([\w.-]+/[\w.-]+?)(?:\.git)?/*$")


class Repositories:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.known = {name: _known(name, entry, home, settings) for name, entry in settings.repositories.items()}
        self.urls = {self.known[name].root: entry.url for name, entry in settings.repositories.items() if entry.url}
        self._by_scope: dict[str, list[KnownRepository]] = defaultdict(list)
        self._by_spelling: dict[str, list[KnownRepository]] = defaultdict(list)
        for name, known in self.known.items():
            for scope in (f"repo:{name}", *settings.repositories[name].scopes):
                self._by_scope[scope].append(known)
            for spelling in (*known.names, *(prefix.rstrip("/") for prefix in known.prefixes)):
                self._by_spelling[spelling.lower()].append(known)
        spellings = "|".join(map(re.escape, sorted(self._by_spelling, key=len, reverse=True))) or "(?!)"
        self._mention = re.compile(rf"(?<![\w.-])({spellings})(?![\w-]|\.(?!git\b)\w)")

    def require(self, name: str | None, origin: str) -> None:
        if name is not None and name not in self.known:
            fix = suggestion(name, self.known) or "; add it, with its `path` or `url`"
            raise UsageError(f"{origin}: there is no [repositories.{name}]{fix}")

    def spoken_of(self, record: Record, default: str | None) -> tuple[KnownRepository, ...]:
        """By its scope, then by its store, then in the order of its text."""
        found = [*self._by_scope.get(record.scope, ()), *([self.known[default]] if default else ())]
        text = f"{record.scope}\n{record.text}".lower()
        for match in self._mention.finditer(text):
            # A folder in some other path is no mention, but `owner/name` at the end of an address is.
            if "/" in match[1] or text[match.start() - 1 : match.start()] != "/":
                found += self._by_spelling[match[1]]
        return tuple(dict.fromkeys(found))


def _known(name: str, entry: RepositoryEntry, home: Home, settings: Settings) -> KnownRepository:
    root = Path(entry.path).expanduser().resolve() if entry.path else home.mirrors / name
    address = _OWNER_AND_NAME.match((entry.url or "").partition("?")[0])
    names = tuple(dict.fromkeys([name, *entry.aliases, *(address.groups() if address else ())]))
    prefixes = [f"{prefix}{spelling}/" for prefix in settings.path_prefixes for spelling in names]
    if entry.path:
        prefixes += dict.fromkeys([f"{entry.path.rstrip('/')}/", f"{root.as_posix()}/"])
    return KnownRepository(str(root), names, tuple(prefixes))
