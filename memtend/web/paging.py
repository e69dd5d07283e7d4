"""A long list, a page at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

PAGE_SIZE = 40

Item = TypeVar("Item")


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: Sequence[Item]
    number: int
    last: int


def page_of(items: Sequence[Item], query: Mapping[str, str], name: Callable[[Item], str]) -> Page[Item]:
    """The page with the item named by `at`, else the nearest to `page`."""
    last = max((len(items) - 1) // PAGE_SIZE + 1, 1)
    try:
        number = min(max(int(query.get("page", 1)), 1), last)
    except ValueError:
        number = 1
    number = next((index // PAGE_SIZE + 1 for index, item in enumerate(items) if name(item) == query.get("at")), number)
    return Page(items[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, last)
