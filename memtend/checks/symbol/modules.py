"""Dotted module paths, such as `shop.storage.db` or `crate::cli::list`, checked as the files that they name."""

from collections.abc import Iterator

from memtend.checks.symbol.definitions import defines
from memtend.checks.symbol.mentions import SymbolClaim
from memtend.findings import Finding, Status
from memtend.memory import Edit
from memtend.repository import Snapshot
from memtend.repository.languages import is_foreign, is_test
from memtend.repository.paths import PathSet, parent

_ENDINGS = {".": (".py", "/__init__.py", ".java", ".kt"), "::": (".rs", "/mod.rs")}


def moved_module(claim: SymbolClaim, snapshot: Snapshot) -> Finding | None:
    """A finding if the longest start of the name that was ever a module no longer is one."""
    separator = "::" if "::" in claim.text else "."
    parts = claim.text.split(separator)
    for length in range(len(parts), 1, -1):
        tail = "/".join(parts[:length]).replace("crate/", "src/", parts[0] == "crate")
        if snapshot.paths.ending_in(tail) or any(_modules(tail, separator, snapshot.paths)):
            return None
        for file, root in _modules(tail, separator, snapshot.history.paths):
            if _is_importable(root, tail, snapshot) and not _lives_in_parent(file, parts[length - 1], snapshot):
                return _finding(claim, separator.join(parts[:length]), file, root, snapshot)
    return None


def _modules(tail: str, separator: str, paths: PathSet) -> Iterator[tuple[str, str]]:
    """Each file that the name could mean, and the folder that the name starts from."""
    for ending in _ENDINGS[separator]:
        for file in paths.ending_in(tail + ending):
            if not is_foreign(file) and (not is_test(file) or is_test(tail + ending)):
                yield file, file.removesuffix(tail + ending)


def _is_importable(root: str, tail: str, snapshot: Snapshot) -> bool:
    """`utils.cache` is as likely a variable's attribute as the end of `shop.utils.cache`."""
    return f"{root}__init__.py" not in snapshot.history.paths or tail.count("/") >= 2


def _lives_in_parent(file: str, name: str, snapshot: Snapshot) -> bool:
    """A module that became a name in its package is imported as before."""
    package = parent(file.removesuffix("/__init__.py").removesuffix("/mod.rs"))
    homes = (f"{package}/__init__.py", f"{package}.py", f"{package}/mod.rs", f"{package}.rs", f"{package}/lib.rs")
    return any(defines(home, text := snapshot.read(home), name) or f"import {name}" in text for home in homes)


def _finding(claim: SymbolClaim, module: str, file: str, root: str, snapshot: Snapshot) -> Finding:
    fate, separator = snapshot.renames.fate(file), "::" if "::" in module else "."
    edits: tuple[Edit, ...] = ()
    if fate.successor and fate.successor.startswith(root) and fate.successor.endswith(_ENDINGS[separator]):
        path = fate.successor.removeprefix(root).rpartition(".")[0].removesuffix("/__init__").removesuffix("/mod")
        path = path.replace("src/", "crate/", module.startswith("crate::"))
        edits = (Edit(claim.start, module, path.replace("/", separator)),)
    paths = (file, fate.successor) if fate.successor else (file,)
    return claim.finding(Status.STALE, f"{file} was {fate.description}", paths=paths, edits=edits, **fate.evidence)
