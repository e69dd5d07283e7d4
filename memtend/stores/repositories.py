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
    """The `[repositories]` tables: `known` has each by name, and `urls` has each mirror's address by its root."""

    def __init__(self, home: Home, settings: Settings) -> None:
        self.known = {name: _known(name, entry, home, settings) for name, entry in settings.repositories.items()}
        self.urls = {self.known[name].root: entry.url for name, entry in settings.repositories.items() if entry.url}
        self._by_scope: dict[str, list[KnownRepository]] = defaultdict(list)
        self._by_spelling: dict[str, list[KnownRepository]] = defaultdict(list)
        for name, known in self.known.items():
            for scope in (f"repo:{name}", *settings.repositories[name].scopes):
                self._by_scope[scope].append(known)
            folders = tuple(prefix.rstrip("/") for prefix in known.prefixes)
            for spelling in known.names + folders:
                self._by_spelling[spelling.lower()].append(known)
        spellings = "|".join(map(re.escape, sorted(self._by_spelling, key=len, reverse=True))) or "(?!)"
        self._mention = re.compile(rf"(?<![\w.-])({spellings})(?![\w-]|\.(?!git\b)\w)")

    def require(self, name: str | None, origin: str) -> None:
        """Raise `UsageError` if a name is given and no repository has it."""
        if name is not None and name not in self.known:
            fix = suggestion(name, self.known) or "; add it, with its `path` or `url`"
            raise UsageError(f"{origin}: there is no [repositories.{name}]{fix}")

    def mentioned_in(self, record: Record, default: str | None) -> tuple[KnownRepository, ...]:
        """Return the repositories that a record speaks of.

        First come those of its scope, then its store's `default`, then those that its text names, in order.
        """
        found = list(self._by_scope.get(record.scope, ()))
        if default:
            found.append(self.known[default])
        text = f"{record.scope}\n{record.text}".lower()
        for match in self._mention.finditer(text):
            # A folder in some other path is no mention, but `owner/name` at the end of an address is.
            if "/" in match[1] or text[match.start() - 1 : match.start()] != "/":
                found += self._by_spelling[match[1]]
        return tuple(dict.fromkeys(found))


def _known(name: str, entry: RepositoryEntry, home: Home, settings: Settings) -> KnownRepository:
    root = Path(entry.path).expanduser().resolve() if entry.path else home.mirrors / name
    address = _OWNER_AND_NAME.match((entry.url or "").partition("?")[0])
    spellings = [name, *entry.aliases]
    if address:
        spellings.append(address[1])
    names = tuple(dict.fromkeys(spellings))
    prefixes = []
    for prefix in settings.path_prefixes:
        prefixes += [f"{prefix}{spelling}/" for spelling in names]
    if entry.path:
        prefixes += dict.fromkeys([f"{entry.path.rstrip('/')}/", f"{root.as_posix()}/"])
    return KnownRepository(str(root), names, tuple(prefixes))
