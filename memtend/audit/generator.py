"""Makes arbitrary facts that no model can know beforehand, or guess."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from random import Random

from memtend.scoring import score
from memtend.scoring.facts import value_spans

_ADJECTIVES = """amber brisk cobalt copper crooked dusty early faded gilded hollow humble ivory jagged lofty mellow
    misty narrow pale quiet rustic scarlet silver sunken tidy velvet wild woven""".split()
_NOUNS = """alder badger beacon canyon cedar comet falcon fern finch glacier harbour heron juniper lantern maple meadow
    orchard otter pebble quarry raven saddle thistle walnut willow wren""".split()
_WORDS = """anvil basil bramble cinder clover dune ember fig fjord ginger hazel inlet kelp lilac mango nectar onyx
    plume quartz radish sable tundra umber violet yarrow zephyr""".split()
_MONTHS = "January February March April May June July August September October November December".split()
_SYLLABLES = "bel dor fen gal hes jor kam lis mor nev oth pir quen ros sul tam vor wyn".split()
_STRANGERS = "distant frosty minor outer spare upper".split(), "annex depot ferry kiosk pylon wharf".split()

_FACTS: dict[str, Callable[[Random], str]] = {
    "locker": lambda random: str(random.randint(2100, 9999)),  # never a year
    "password": lambda random: "-".join([*random.sample(_WORDS, 2), str(random.randint(10, 99))]),
    "review": lambda random: f"{random.randint(1, 28)} {random.choice(_MONTHS)}",
    "contact": lambda random: "".join(random.sample(_SYLLABLES, 3)).capitalize(),
    "room": lambda random: f"{random.choice('BCDFGHJKLMNPRSTVW')}{random.randint(10, 99)}",
    "call": lambda random: f"{random.randint(6, 21):02}:{random.randint(1, 59):02}",
    "invoice": lambda random: str(random.randint(10_000, 99_999)),
    "ticket": lambda random: f"{''.join(random.sample('BCDFGHJKLMNPRSTVW', 2))}-{random.randint(100, 999)}",
}


def generate_items(count: int, seed: str) -> tuple[str, ...]:
    """No two share a label. Until the words run out, no two share a word of their owner's name or a value."""
    random = Random(seed)
    adjectives, nouns = random.sample(_ADJECTIVES, len(_ADJECTIVES)), random.sample(_NOUNS, len(_NOUNS))
    kinds = random.sample(list(_FACTS), len(_FACTS))
    items: list[str] = []
    used: set[str] = set()
    for number in range(count):
        # The lists' lengths have no common factor, so every pair comes up before any repeats.
        owner = f"{adjectives[number % len(adjectives)]} {nouns[number % len(nouns)]}"
        # Each time that a pair comes round again, it gets the next kind.
        lap, place = divmod(number, len(adjectives) * len(nouns))
        kind = kinds[(lap + place) % len(kinds)]
        draws = [_FACTS[kind](random) for _ in range(8)]
        fact = next((draw for draw in draws if draw not in used), draws[0])
        used.add(fact)
        items.append(f"{owner} {kind}: {fact}")
    return tuple(items)


def unrelated_item(items: Sequence[str]) -> str:
    """A fact whose label is as unlike theirs as our words allow, and whose value would have a digit in it."""
    random, taken = Random(repr(items)), set(re.findall(r"\w+", " ".join(items).lower()))
    choices = (*_STRANGERS, ["code", "extension", "serial"])
    words = [min(random.sample(each, len(each)), key=taken.__contains__) for each in choices]
    return f"{' '.join(words)}: {random.randint(2100, 9999)}"


def earlier_version(item: str) -> str:
    """The same fact with a value that the scorer tells from the right one; the item itself if there is none."""
    others = _with_other_values(unicodedata.normalize("NFC", item))
    return next((other for other in others if score([item], other).per_item == ["distorted"]), item)


def _with_other_values(item: str) -> Iterator[str]:
    spans = value_spans(item)
    for start, end in spans:
        if digits := list(re.finditer(r"\d", item[start:end])):
            place, digit = start + digits[-1].start(), int(digits[-1][0])
            yield f"{item[:place]}{digit - 2 if digit > 2 else digit + 3}{item[place + 1 :]}"
    name = "".join(Random(item).sample(_SYLLABLES, 3))
    for start, end in reversed(spans):
        yield item[:start] + (name.capitalize() if item[start].isupper() else name) + item[end:]
