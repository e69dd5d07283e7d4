"""Which subcommand belongs to which, as far as the declarations tell."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from memtend.checks.command.declarations import Declaration
from memtend.checks.command.spellings import kebab

ROOT = "<root>"
ANYWHERE = "<anywhere>"


class Tree:
    """A place in it is ROOT, a command's handle, or ANYWHERE when the declarations do not tell."""

    def __init__(self, declarations: Iterable[Declaration]) -> None:
        commands = [found for found in declarations if not found.is_flag]
        self._names: dict[str, set[str]] = defaultdict(set)
        for command in commands:
            if command.name and command.handle:
                self._names[command.handle].add(command.name)
        mounts = Counter(handle for _, handle in {(c.parent, c.handle) for c in commands if c.parent and c.handle})
        self._mounted = mounts.keys()
        # A handle that several commands share, such as `app` or `cmd`, places nothing.
        self._shared = {handle for handle, count in mounts.items() if count > 1}
        self._shared |= {handle for handle, names in self._names.items() if len(names) > 2}
        self._shared |= {command.handle for command in commands if command.handle == command.parent}
        self._roots = {command.parent for command in commands if command.parent and command.parent not in mounts}
        self._children: dict[str, dict[str, str]] = defaultdict(dict)
        self._open: set[str] = set()
        for command in commands:
            self._add(command)

    def step(self, place: str, word: str) -> str | None:
        """Where a word leads; None if no command of that name can be there."""
        for searched in self._children if place == ANYWHERE else (place, ANYWHERE):
            if found := self._children.get(searched, {}).get(kebab(word)):
                return found if searched == place else ANYWHERE
        return None

    def is_leaf(self, place: str) -> bool:
        """Whether what follows is an argument."""
        return place not in (ROOT, ANYWHERE) and place not in self._children and place not in self._open

    def is_complete(self, place: str) -> bool:
        return place != ANYWHERE and place in self._children and not self._open & {place, ANYWHERE}

    def declares(self, declaration: Declaration, place: str, word: str) -> bool:
        """Whether a declaration, perhaps an old one, would put the word at that place."""
        if kebab(word) not in map(kebab, self._names_of(declaration)):
            return False
        return place == ANYWHERE or self._place(declaration.parent) in (place, ANYWHERE)

    def _add(self, command: Declaration) -> None:
        if not command.parent and command.handle in self._mounted:
            return  # the declaration that attaches it places it
        place, names = self._place(command.parent), self._names_of(command)
        if not names:
            self._open.add(place)
        for name in names:
            is_known = command.handle and command.handle not in self._shared
            self._children[place][kebab(name)] = command.handle if is_known else ANYWHERE

    def _names_of(self, declaration: Declaration) -> set[str]:
        return {declaration.name} if declaration.name else self._names.get(declaration.handle, set())

    def _place(self, handle: str) -> str:
        if self._roots == {handle}:
            return ROOT
        return handle if handle in self._mounted and handle not in self._shared else ANYWHERE
