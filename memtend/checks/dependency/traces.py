"""Signs that a package is still in use although no manifest names it."""

import re
from collections.abc import Collection

from memtend.checks.products import ORDINARY, Product
from memtend.repository import Snapshot
from memtend.repository.languages import extension, is_code, is_foreign
from memtend.repository.paths import name

_LOCK_FILES = (
    "package-lock.json pnpm-lock.yaml yarn.lock bun.lock uv.lock poetry.lock pdm.lock Cargo.lock Gemfile.lock go.mod"
).split()
_IN_A_STANDARD_LIBRARY = frozenset(
    "argparse asyncio bigdecimal configparser csv dataclasses fetch json logger minitest mock pathlib sqlite3 "
    "statistics typing uuid golang.org/x/exp golang.org/x/net".split()
)
_CARRIED_BY = {
    "jest": {"react-scripts", "jest-expo"},
    "pydantic": {"fastapi", "sqlmodel", "pydantic-settings"},
    "sqlalchemy": {"sqlmodel", "flask-sqlalchemy", "alembic"},
    "starlette": {"fastapi"},
    "click": {"typer", "flask"},
    "numpy": {"pandas", "scipy"},
    "vite": {"astro", "nuxt", "vitepress", "vite-plus", "rolldown-vite"},
    "vitest": {"vite-plus"},
    "vue": {"nuxt", "vitepress"},
    "webpack": {"next", "react-scripts"},
    "express": {"@nestjs/platform-express"},
}


def is_provided(product: Product, declared: Collection[str]) -> bool:
    """By the language itself, or by a package that is known to bring it along."""
    return any(
        package in _IN_A_STANDARD_LIBRARY or not _CARRIED_BY.get(package, set()).isdisjoint(declared)
        for package in product.packages
    )


def may_be_indirect(product: Product, declared: Collection[str], snapshot: Snapshot) -> bool:
    """Whether it is still installed for another package's sake, or lives on in a package of a longer name."""
    if any(word in package for word in _words(product) for package in declared):
        return True
    packages = "|".join(re.escape(package).replace(r"\-", "[-_]") for package in product.packages)
    entry = re.compile(rf"(?<![\w@.-])(?:{packages})(?![\w.-])", re.IGNORECASE)
    return any(entry.search(snapshot.read(file)) for lock in _LOCK_FILES for file in snapshot.paths.named(lock))


def still_used(products: Collection[Product], snapshot: Snapshot) -> set[Product]:
    """Those that have a file of their own, or that code imports or a script runs."""
    used = {product for product in products if _has_own_file(product, snapshot)}
    spellings = {product: _spellings(product) for product in products if product not in used}
    files = snapshot.sources.mentioning({word for words in spellings.values() for word in words})
    return used | {
        product
        for product, words in spellings.items()
        if any(_uses(file, snapshot.sources.code(file), word) for word in words for file in files.get(word, ()))
    }


def _words(product: Product) -> set[str]:
    return {*product.packages, product.name.lower()}


def _spellings(product: Product) -> set[str]:
    """As a package, as a module to import, and as Ruby's constant."""
    modules = {re.sub(r"^python-|^py(?=\w{3})|-(?:py|python|rs|rails)$", "", word) for word in _words(product)}
    words = _words(product) | modules
    return {*words, *(w.replace("-", "_") for w in words), *(w.title().replace("-", "") for w in words), product.name}


def _has_own_file(product: Product, snapshot: Snapshot) -> bool:
    """Its configuration, such as `jest.config.js`, or a copy of it kept in the repository."""
    words = "|".join(re.escape(name(word)).replace(r"\-", "[-_]") for word in _words(product))
    own = re.compile(rf"\.?(?:{words})(?:rc(?:\.\w+)?|\.conf\w*\.\w+|\.(?:jsonc?|toml|ya?ml|ini|cfg|min\.js))?")
    files = (file for file in snapshot.paths.files if not is_foreign(file) or file.endswith(".min.js"))
    folders = () if product.name.lower() in ORDINARY or product.job else snapshot.paths.folders
    return any(own.fullmatch(name(path)) for path in (*files, *folders))


def _uses(file: str, code: str, word: str) -> bool:
    alone = rf"(?<![\w-]){re.escape(word)}(?![\w-])"
    if not is_code(file) or extension(file) in ("sh", "bash", "zsh", "ps1"):
        # The name of its old configuration, left in some list of files, is no use of it.
        return bool(re.search(rf"{alone}(?!\.(?:jsonc?|toml|ya?ml|config)\b)", code))
    ways = [rf"\b(?:import|from|require|use|extern crate)\b[^\n]{{0,200}}{alone}", f"{alone}::"]
    if word.lower() not in ORDINARY:
        ways.append(rf"""["'](?:npm:|node:)?{re.escape(word)}(?:[/@][^"'\s]*)?["']""")
    if extension(file) == "rb" and word[0].isupper():
        ways.append(rf"{alone}\.\w")
    return bool(re.search("|".join(ways), code))
