"""Claims that a set has these members.

    Note:     The locales in `i18n/` are `en` and `de`.
    Change:   `i18n/fr.json` is added beside `en.json` and `de.json`.
    Finding:  stale: i18n also has fr, changed in 1a2b3c4

The witness is a folder, or a collection in code, that had exactly those members when the memory was written. A list
that gave only some members is stale only if one of them has left.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple

from memtend.checks.base import Break, Claim, Context
from memtend.checks.mentions import Mentions
from memtend.checks.places import cited
from memtend.checks.sets import Folder, collection_now, entries, things
from memtend.code.languages import is_foreign, is_sample, is_test
from memtend.code.syntax import Members, collections_with
from memtend.code.words import kebab, spellings, stems
from memtend.git.history import describe_when
from memtend.git.paths import name, parent
from memtend.models import Finding, Form

_QUOTED = r"""`[\w./@-]{1,60}`|"[\w-]{1,40}"|'[\w-]{1,40}'"""
_PLAIN = r"(?:(?<![\w`.-])|(?<=[ (])/)[A-Za-z][\w-]{0,40}+(?!\.\w)"
_ITEM = rf"(?:\*\*)?(?:{_QUOTED}|{_PLAIN})(?:\*\*)?"
_REMARK = r"(?: ?[(（][^()（）\n]{0,120}[)）])?"
_SEPARATOR = r"(?:,? (?:and|or|und|oder|et|ou|y|e|&) | ?[,/、，·+] ?| ?\\\| ?| ?[和与及と] ?|,\n\s*)"
_LIST = re.compile(rf"{_ITEM}{_REMARK}(?:{_SEPARATOR}{_ITEM}{_REMARK}){{1,60}}+", re.ASCII)
_PART = re.compile(rf"(?:^|{_SEPARATOR})({_ITEM})({_REMARK})", re.ASCII)
# How a member stands in code: in quotes, as a symbol, or at the start of a line.
_MEMBER = re.compile(r"""["':]([A-Za-z][\w-]{1,40})(?=["',\] ])|\n[ \t]*+(?:case |- )?(\w{2,40}+)(?= ?[,:=({\n])""")
_PICTURES = (".png", ".gif", ".jpg", ".svg", ".webp")  # these illustrate a set, and are not it
_MAX_FILES = 2
_CHARACTERS_A_MEMBER = 400


@dataclass(frozen=True)
class ListClaim(Claim):
    """A run of words with commas, slashes or "and" between them."""

    items: tuple[str, ...]  # each as `kebab` spells it

    @property
    def is_specific(self) -> bool:
        """Whether it is unlike "build, test and deploy", whose words stand side by side in half the code."""
        is_set_off = self.memory.text[: self.start].rstrip(" *").endswith((":", "(", "：", "（", "|"))
        return len(self.items) >= (3 if is_set_off or re.search("[`/\"']", self.text) else 5)

    @property
    def is_tentative(self) -> bool:
        return True


class ListChecker:
    kind = "list"

    def extract(self, mentions: Mentions) -> Iterator[ListClaim]:
        if mentions.memory.form is not Form.SCOPE:
            yield from self._lists(mentions, 0, len(mentions.memory.text))

    def _lists(self, mentions: Mentions, start: int, end: int) -> Iterator[ListClaim]:
        text = mentions.memory.text
        for match in _LIST.finditer(text, start, end):
            parts = list(_PART.finditer(match[0]))
            items = tuple(dict.fromkeys(_item_name(part[1]) for part in parts))
            is_path = text[match.end() : match.end() + 1] in ("/", ".") and re.fullmatch(r"[\w/-]+", match[0])
            is_marked_pair = len(items) == 2 and ("`" in match[0] or "/" in match[0])
            if (len(items) > 2 or is_marked_pair) and not is_path:
                yield ListClaim(self.kind, mentions.memory, match.start(), match[0], items)
            for part in parts:
                if part[2]:  # a remark in brackets may hold a list of its own
                    yield from self._lists(mentions, match.start() + part.start(2), match.start() + part.end(2))

    def check(self, claims: Sequence[ListClaim], context: Context) -> Iterator[Finding]:
        claims = list(filter(context.is_own, claims))
        sets = _ListedSets(context, claims)
        for claim in claims:
            if broken := sets.in_folder(claim) or sets.in_code(claim):
                yield context.weigh(claim, broken)


class _Shape(NamedTuple):
    """A folder whose entries are named after a list's items, as `ark_backend.py` and `grok_backend.py` are."""

    folder: str
    prefix: str
    suffix: str

    def members(self, items: tuple[str, ...], files: list[str]) -> set[str]:
        """What stands between the prefix and the suffix of each entry. Scaffolding counts only if it is an item."""
        pattern = re.compile(f"{re.escape(self.prefix)}(.+){re.escape(self.suffix)}")
        kept = things(files)
        members = set()
        for entry in entries(files):
            match = pattern.fullmatch(_entry_name(entry))
            if match and (entry in kept or match[1] in items):
                members.add(match[1])
        return members


class _ListedSets:
    """Finds the set that a list gave, in a folder or in code, and how it has changed."""

    def __init__(self, context: Context, claims: Sequence[ListClaim]) -> None:
        self._context = context
        self._snapshot = context.snapshot
        self._claims = claims
        self._members_in = cache(self._find_members)

    def in_folder(self, claim: ListClaim) -> Break | None:
        """The change to a folder whose entries the list gave. None if any likely folder still fits it."""
        items = set(claim.items)
        breaks = []
        for shape, matched in self._likely_shapes(claim):
            path = shape.folder
            folder, measure = Folder(path, self._snapshot), partial(shape.members, claim.items)
            now = folder.now(measure)
            if now <= items and len(now) == matched:
                return None
            if path not in self._snapshot.paths.folders or not now:
                continue
            position = self._context.written_at(claim)
            then = folder.at(position, measure)
            # Some of the words of a loose list are in some folder by chance.
            is_tied = then <= items or "`" in claim.text or path in self._cited(claim) or len(items) > 4
            if is_tied and (change := self._change(claim, then, now)):
                commit = folder.first_change(position, measure)
                detail = f"{path or 'the root'} {change}, changed {describe_when(commit)}"
                breaks.append(Break(detail, commit, (path,), is_weak=True))
        return breaks[0] if breaks else None

    def in_code(self, claim: ListClaim) -> Break | None:
        """The change to a collection in code whose members the list gave. None if any likely one still fits it."""
        is_of_paths = re.search(r"\w/\w*`|\w/\w+/?`", claim.text)
        if not claim.is_specific or is_of_paths:
            return None
        items = set(map(_letters, claim.items))
        first = None
        for file, member in self._files_with(claim)[:_MAX_FILES]:
            for now in collections_with(file, self._snapshot.read(file), member):
                if set(map(_letters, now.names)) == items:
                    return None
                if _may_be_meant(claim, file, now):
                    broken = self._collection_change(claim, file, now)
                    first = first or broken
                    break
        return first

    def _likely_shapes(self, claim: ListClaim) -> list[tuple[_Shape, int]]:
        """The folders that ever had enough of the items, each with how many. None, if so many do that it is chance."""
        matched: Counter[_Shape] = Counter()
        for item in claim.items:
            matched.update(self._shapes.get(item, ()))
        shapes = sorted(shape for shape in matched if matched[shape] >= _enough(claim))
        is_locale = all(len(item) == 2 for item in claim.items)
        if shapes and len(claim.items) == 2 and not is_locale:  # any two words are side by side in some folder
            named = self._cited(claim)
            shapes = [shape for shape in shapes if shape.folder in named]
        return [(shape, matched[shape]) for shape in shapes[:8]] if len(shapes) <= 20 else []

    def _cited(self, claim: ListClaim) -> list[str]:
        return [path for _, path in cited(claim.memory, self._snapshot)]

    def _collection_change(self, claim: ListClaim, file: str, now: Members) -> Break | None:
        past = self._snapshot.past
        then = collection_now(now, file, past.at(file, self._context.written_at(claim))) or []
        items = set(map(_letters, claim.items))
        lost = items.intersection(map(_letters, then)).difference(map(_letters, now.names))
        if lost.intersection(self._members_in(file)):
            return None  # it has only gone to another part of the file
        change = self._change(claim, set(map(kebab, then)), set(map(kebab, now.names)))
        if not change:
            return None
        loss = past.loss(file, lambda text: collection_now(now, file, text) == then)
        return Break(f"{file} {change}, changed {loss.when}", loss.commit, (file,), is_weak=True) if loss else None

    def _change(self, claim: ListClaim, then: set[str], now: set[str]) -> str | None:
        """How the set has changed, if that makes the list wrong."""
        items = set(map(_letters, claim.items))
        before, after = set(map(_letters, then)), set(map(_letters, now))
        if len(items & before) < _enough(claim):
            return None
        lost = sorted(member for member in then if _letters(member) in items - after)
        if lost:
            is_most = len(items & after) >= 2 or before <= items
            return f"no longer has {', '.join(lost[:5])}" if is_most else None
        said = _letters(claim.memory.text)
        gained = sorted(member for member in now if _letters(member) not in before and _letters(member) not in said)
        if before <= items and gained and not self._is_partial(claim):
            return f"also has {', '.join(gained[:5])}"
        return None

    def _is_partial(self, claim: ListClaim) -> bool:
        """Whether the line says that it gives only some members, as with "such as" or "etc."."""
        wording = self._context.wording(claim)
        before = " ".join(wording.before.split()[-4:])
        is_open = re.match(r"\W{0,4}(?:etc|\.\.\.|…|等|など|등|and more|usw)", claim.memory.text[claim.end :])
        is_choice = re.search(r"e\.g|such as|\blike\b|example|例|如", before)
        if is_open or is_choice or claim.items[-1] in ("etc", "more", "others"):
            return True
        return wording.cues.has("partial", before)

    def _files_with(self, claim: ListClaim) -> list[tuple[str, str]]:
        """The files in which all of the items but one stand close together, tightest first, each with one of them."""
        needed = max(3, len(claim.items) - 1 - len(claim.items) // 6)
        files: Counter[str] = Counter()
        for item in claim.items:
            files.update(self._files_by_item[item])
        found = []
        for file, present in files.items():
            if present >= needed:
                found += [(spread, file, item) for spread, item in self._clusters(claim, file, needed)]
        # A file takes its rank from its widest cluster, and its item from its tightest.
        by_file = {file: item for _, file, item in sorted(found, reverse=True)}
        return list(reversed(by_file.items()))

    def _clusters(self, claim: ListClaim, file: str, size: int) -> Iterator[tuple[int, str]]:
        """Each place where so many different items stand close together: its width, and its first item."""
        members = self._members_in(file)
        places = []
        for item in claim.items:
            places += [(place, item) for place in members.get(_letters(item), ())]
        places.sort()
        for start in range(len(places) - size + 1):
            offsets, items = zip(*places[start : start + size], strict=True)
            spread = offsets[-1] - offsets[0]
            if spread <= size * _CHARACTERS_A_MEMBER and len(set(items)) == size:
                yield spread, items[0]

    def _find_members(self, file: str) -> dict[str, list[int]]:
        places = defaultdict(list)
        for match in _MEMBER.finditer(self._snapshot.read(file)):
            places[_letters(match[1] or match[2])].append(match.start())
        return places

    @cached_property
    def _files_by_item(self) -> dict[str, set[str]]:
        words = {}
        for claim in self._claims:
            if claim.is_specific:
                words.update({item: spellings(item) for item in claim.items})
        files = self._snapshot.sources.mentioning(set().union(*words.values()))
        found: dict[str, set[str]] = {item: set() for item in words}
        for item in words:
            for word in words[item]:
                found[item].update(file for file in files[word] if not is_test(file) and not is_sample(file))
        return found

    @cached_property
    def _shapes(self) -> dict[str, set[_Shape]]:
        """For each item: the folders that ever had an entry named after it."""
        items: set[str] = set()
        for claim in self._claims:
            items.update(claim.items)
        found = defaultdict(set)
        known = self._snapshot.history.paths
        for path in known.files | known.folders:
            entry = _entry_name(name(path))
            for item in items.intersection(_partial_names(entry)):
                if not is_foreign(f"{path}/") and not is_test(path) and not path.endswith(_PICTURES):
                    prefix, suffix = re.split(rf"(?<![a-z0-9]){re.escape(item)}(?![a-z0-9])", entry, maxsplit=1)
                    found[item].add(_Shape(parent(path), prefix, suffix))
        return found


def _may_be_meant(claim: ListClaim, file: str, collection: Members) -> bool:
    """Whether a collection has most of the list's items. Three words also need something else in the line to agree."""
    items = set(map(_letters, claim.items))
    if len(items.intersection(map(_letters, collection.names))) < max(3, 0.7 * len(items)):
        return False
    other_words = stems(claim.memory.text) - stems(claim.text)
    return len(items) != 3 or bool(other_words & stems(f"{collection.owner} {name(file)}"))


def _enough(claim: ListClaim) -> int:
    """How many of its items a set must have had. A longer list may name one in a word of its own."""
    return len(claim.items) - len(claim.items) // 4


def _item_name(item: str) -> str:
    """An item without its markup, folder and extension."""
    return kebab(name(item.strip("*`\"'/")).partition(".")[0]) or item


def _letters(member: str) -> str:
    return member.lower().replace("-", "").replace("_", "")


def _entry_name(entry: str) -> str:
    """An entry's name in one spelling. A file and a folder of one name are alike."""
    return kebab(entry.replace(".", "-") if entry.startswith("Dockerfile") else entry.partition(".")[0])


def _partial_names(entry: str) -> list[str]:
    """The name, and what is left of it without up to two of its first words and two of its last."""
    words = entry.split("-")
    if len(words) == 1:
        return words
    names = []
    for start in range(min(3, len(words))):
        for end in range(max(start + 1, len(words) - 2), len(words) + 1):
            names.append("-".join(words[start:end]))
    return names
