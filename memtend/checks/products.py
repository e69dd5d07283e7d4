"""Libraries and tools that people call by a product's name, from `data/products.toml`."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from memtend.code.manifests import canonical
from memtend.code.words import stem


class Product(NamedTuple):
    """A library or a tool, and the packages in which it comes."""

    name: str
    packages: tuple[str, ...]
    job: str  # products with the same job replace one another; empty if it has no rivals here


@cache
def products() -> dict[str, Product]:
    """Return every known product, by its name in lower case."""
    found = {}
    for job, entries in _data()["jobs"].items():
        for entry in entries.split(", "):
            name, _, packages = entry.partition("=")
            spellings = tuple(canonical(packages or name).split("+"))
            found[name.lower()] = Product(name, spellings, "" if job == "other" else job)
    return found


def packages_called(name: str) -> tuple[str, ...]:
    """Return the packages or tools that a name may stand for. Of "The React", only the last word counts."""
    for spelling in (name.lower(), name.lower().rpartition(" ")[2]):
        if known := products().get(spelling):
            return known.packages
    word = canonical(name.rpartition(" ")[2]).removesuffix(".js")
    return (_data()["aliases"].get(word, word),)


def with_aliases(words: set[str]) -> set[str]:
    """Return the same stems, with one spelling for each thing that has several."""
    aliases = _stemmed_aliases()
    return {aliases.get(word, word) for word in words}


@cache
def _stemmed_aliases() -> dict[str, str]:
    return {stem(word): stem(usual) for word, usual in _data()["aliases"].items()}


@cache
def _data() -> dict[str, dict[str, str]]:
    return tomllib.loads((files("memtend.data") / "products.toml").read_text(encoding="utf-8"))
