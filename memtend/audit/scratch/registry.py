"""Gives each trial a scope of its own, and sees that each is cleaned, if not now then by a later process."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pkgutil import resolve_name
from typing import Any, Protocol, Self

from memtend.audit.scratch.base import ScopeLease, Scratch, abandoned_leases, new_lease
from memtend.errors import MemtendError, UsageError
from memtend.home import Home
from memtend.settings import Settings, user_file
from memtend.stores.base import MARKDOWN
from memtend.validation import suggestion

# By name, so that a kind's libraries load only when it is used.
_KINDS = {
    MARKDOWN: "markdown:MarkdownScopes",
    "mcp-memory": "mcp_memory:McpMemoryScopes",
    "mem0": "mem0:Mem0Scopes",
    "wayminder": "wayminder:WayminderScopes",
}
_IN_OUR_HOME = (MARKDOWN, "mcp-memory")  # these go with the lease's folder, whatever the settings say by then


class Scopes(Protocol):
    """What the trials on one store share. It is made from the store's name and options, and connects when used."""

    def scratch(self, lease: ScopeLease) -> Scratch: ...

    def close(self) -> None: ...


class Scratches:
    """The scratch scopes of all the user's stores. Entering it cleans what earlier runs left behind."""

    # Not a dataclass, which Prefect would copy on the way to a task.
    def __init__(self, home: Home, settings: Settings) -> None:
        self._root = home.path / "scratch"
        self._stores: dict[str, Mapping[str, Any]] = {**settings.stores, MARKDOWN: {"kind": MARKDOWN}}
        self._open: dict[str, Scopes] = {}
        self._opening = threading.Lock()
        self._is_entered = False

    def __enter__(self) -> Self:
        self._is_entered = True
        self.clean_leftovers()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_entered = False
        self._close()

    def check(self, name: str) -> None:
        """Raise UsageError unless an audit can use the store of that name."""
        if name not in self._stores:
            raise UsageError(
                f"{user_file()} has no [stores.{name}]; name one of {', '.join(sorted(self._stores))}"
                f"{suggestion(name, self._stores)}"
            )
        if (kind := self._stores[name]["kind"]) not in _KINDS:
            raise UsageError(f"stores.{name} is of the kind {kind!r}, and an audit can use only {', '.join(_KINDS)}")
        self._scopes(name)  # finds bad options

    @contextmanager
    def opened(self, name: str) -> Iterator[Scratch]:
        """Yield a new scope in the named store, and clean it afterwards."""
        self.check(name)
        with new_lease(self._root) as lease:
            lease.write(name, self._stores[name]["kind"])
            scratch = self._scopes(name).scratch(lease)
            try:
                yield scratch
            finally:
                with suppress(MemtendError):  # the lease stays, for `clean_leftovers`
                    scratch.clean_up()
                    lease.delete()

    def clean_leftovers(self) -> list[str]:
        """Clean every scope that no live trial holds, and return a problem for each that remains."""
        problems: list[str] = []
        faults: dict[tuple[str, str], str] = {}
        try:
            for lease in abandoned_leases(self._root):
                try:
                    name, kind = lease.read()
                except MemtendError as error:
                    problems.append(str(error))
                    continue
                # A store that is down is waited for once, not once for each scope.
                fault = faults.get((name, kind)) or self._clean(lease, name, kind)
                if fault:
                    faults[name, kind] = fault
                    problems.append(f"the scratch scope {lease.scope} may still be in {name}: {fault}")
        except MemtendError as error:
            problems.append(f"scratch scopes were not cleaned: {error}")
        finally:
            if not self._is_entered:
                self._close()
        return problems

    def _clean(self, lease: ScopeLease, name: str, kind: str) -> str | None:
        """Clean one scope. Return None, or why that failed."""
        try:
            if kind not in _IN_OUR_HOME:
                if kind not in _KINDS or self._stores.get(name, {}).get("kind") != kind:
                    return (
                        f"{user_file()} no longer has that {kind} store. "
                        f"Put it back, or delete the scope yourself and then its record in {self._root}"
                    )
                self._scopes(name).scratch(lease).clean_up()
            lease.delete()
        except MemtendError as error:
            return str(error)
        return None

    def _scopes(self, name: str) -> Scopes:
        with self._opening:
            if name not in self._open:
                options = dict(self._stores[name])
                options.pop("repository", None)
                kind = options.pop("kind")
                scopes_class = resolve_name(f"{__package__}.{_KINDS[kind]}")
                self._open[name] = scopes_class(name, options)
            return self._open[name]

    def _close(self) -> None:
        with self._opening, ExitStack() as closing:
            for scopes in self._open.values():
                closing.callback(scopes.close)
