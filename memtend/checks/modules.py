"""Modules, such as `shop.storage.db`, `crate::cli::list` or `:lib:cart`, checked as the paths that they stand for."""

import re
from collections.abc import Iterator

from memtend.checks.base import Break, Claim
from memtend.code.languages import is_foreign, is_test
from memtend.code.manifests import manifests_among
from memtend.code.syntax import defines
from memtend.git import Snapshot
from memtend.git.paths import PathSet, parent
from memtend.models import Edit

# For each separator: what follows a module's path to make the path of its file.
_ENDINGS = {
    "::": (".rs", "/mod.rs"),
    ":": ("/build.gradle.kts", "/build.gradle"),
    ".": (".py", "/__init__.py", ".java", ".kt", ".scala", ".lua"),
}
_MAX_FOLDERS = 2  # a name that more folders have had is a convention, not one package


def moved_module(claim: Claim, snapshot: Snapshot) -> Break | None:
    """What became of the longest start of the name that was ever a module, if it no longer is one."""
    separator = next((separator for separator in _ENDINGS if separator in claim.text), None)
    if separator is None:
        return None
    parts = claim.text.removeprefix(":").split(separator)
    for length in range(len(parts), 0 if claim.text.startswith(":") else 1, -1):
        tail = re.sub(r"^crate/", "src/", "/".join(parts[:length]))
        if snapshot.paths.ending_in(tail) or any(_modules(tail, separator, snapshot.paths)):
            return None
        for file, root in _modules(tail, separator, snapshot.history.paths):
            if _is_importable(root, tail, snapshot) and not _lives_in_parent(file, parts[length - 1], snapshot):
                return _moved(claim, separator.join(parts[:length]), separator, file, root, snapshot)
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


def _moved(claim: Claim, module: str, separator: str, file: str, root: str, snapshot: Snapshot) -> Break:
    fate = snapshot.renames.fate(file)
    detail = f"{file} was {fate.description}"
    if fate.successor is None:
        return Break(detail, fate.commit, (file,), is_of_path=True)
    edits: tuple[Edit, ...] = ()
    endings = [ending for ending in _ENDINGS[separator] if fate.successor.endswith(ending)]
    if endings and fate.successor.startswith(root):
        path = fate.successor.removeprefix(root).removesuffix(max(endings, key=len))
        path = path.replace("src/", "crate/", module.startswith("crate::"))
        edits = (Edit(claim.start + claim.text.index(module), module, path.replace("/", separator)),)
    return Break(detail, fate.commit, (file, fate.successor), edits, is_of_path=True)


def removed_package(claim: Claim, snapshot: Snapshot) -> Break | None:
    """For a name that no code has: the folder that was called exactly that, as a crate, a project or a skill is."""
    folders = [path for path in snapshot.history.paths.named(claim.text) if path in snapshot.history.paths.folders]
    text = claim.memory.text
    is_set_off = text[: claim.start].endswith(("`", "**")) and not text.startswith("/", claim.end)
    if not (is_set_off and re.search(r"\w[-._]\w", claim.text) and 0 < len(folders) <= _MAX_FOLDERS):
        return None
    if snapshot.paths.named(claim.text) or any(is_foreign(f"{path}/") or is_test(f"{path}/") for path in folders):
        return None
    if manifests_among(snapshot.sources.mentioning([claim.text])[claim.text]):  # it is a dependency now
        return None
    fates = {path: snapshot.renames.fate(path) for path in folders}
    path = min(folders, key=lambda path: commit.position if (commit := fates[path].commit) else -1)
    return Break(f"{path} was {fates[path].description}", fates[path].commit, (path,), is_weak=True)
