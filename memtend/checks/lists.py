"""Lists that gave a whole set, which has changed since.

    The locales in `i18n/` are `en` and `de`.       stale once `i18n/fr.json` is added

The witness is a folder, or a collection in code, that had exactly those members when the memory was written. A list
that gave only some members is stale only if one of them has left.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from memtend.checks.base import Break, Claim, Context
from memtend.checks.mentions import Mentions
from memtend.checks.places import cited
from memtend.checks.sets import Folder, collection_now, entries, things
from memtend.code.languages import is_foreign, is_sample, is_test
from memtend.code.syntax import collections_with
from memtend.code.words import kebab, spellings, stems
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
            items = tuple(dict.fromkeys(_spelt(part[1]) for part in parts))
            is_path = text[match.end() : match.end() + 1] in ("/", ".") and re.fullmatch(r"[\w/-]+", match[0])
            if (len(items) > 2 or (len(items) == 2 and ("`" in match[0] or "/" in match[0]))) and not is_path:
                yield ListClaim(self.kind, mentions.memory, match.start(), match[0], items)
            for part in parts:
                if part[2]:
                    yield from self._lists(mentions, match.start() + part.start(2), match.start() + part.end(2))

    def check(self, claims: Sequence[ListClaim], context: Context) -> Iterator[Finding]:
        claims = list(filter(context.is_own, claims))
        sets = _Sets(context, claims)
        for claim in claims:
            if broken := sets.in_folder(claim) or sets.in_code(claim):
                yield context.weigh(claim, broken)


def _enough(claim: ListClaim) -> int:
    """How many of its items a set must have had. A longer list may name one in a word of its own."""
    return len(claim.items) - len(claim.items) // 4


def _spelt(item: str) -> str:
    """Without its markup, folder and extension."""
    return kebab(name(item.strip("*`\"'/")).partition(".")[0]) or item


def _letters(member: str) -> str:
    return member.lower().replace("-", "").replace("_", "")


class _Sets:
    def __init__(self, context: Context, claims: Sequence[ListClaim]) -> None:
        self._context = context
        self._snapshot = context.snapshot
        self._claims = claims
        self._members_in = cache(self._find_members)

    def in_folder(self, claim: ListClaim) -> Break | None:
        """Entries may share a beginning or an ending, as `ark` and `grok` do in `ark_backend.py`, `grok_backend.py`."""
        shapes = Counter(shape for item in claim.items for shape in self._shapes.get(item, ()))
        whole = sorted(shape for shape, found in shapes.items() if found >= _enough(claim))
        if len(claim.items) == 2:  # any two words are side by side in some folder
            named = self._named(claim) if whole else []
            is_locale = all(len(item) == 2 for item in claim.items)
            whole = [shape for shape in whole if shape[0] in named or is_locale]
        breaks = []
        for path, start, end in whole[:8] if len(whole) <= 20 else ():
            folder, fits = Folder(path, self._snapshot), re.compile(f"{re.escape(start)}(.+){re.escape(end)}")

            def measure(files: list[str], fits: re.Pattern[str] = fits) -> set[str]:
                kept = things(files)
                stems = {entry: fits.fullmatch(_shape_of(entry)) for entry in entries(files)}
                return {m[1] for entry, m in stems.items() if m and (entry in kept or m[1] in claim.items)}

            now = folder.now(measure)
            if now <= set(claim.items) and len(now) == shapes[path, start, end]:
                return None
            if path not in self._snapshot.paths.folders or not now:
                continue
            position = self._context.written_at(claim)
            then = folder.at(position, measure)
            # Some of the words of a loose list are in some folder by chance.
            is_tied = (
                then <= set(claim.items) or "`" in claim.text or path in self._named(claim) or len(claim.items) > 4
            )
            if is_tied and (change := self._change(claim, then, now)):
                commit = folder.first_change(position, measure)
                when = f"in {commit.short}" if commit else "in the working tree (not committed)"
                breaks.append(Break(f"{path or 'the root'} {change}, changed {when}", commit, (path,), is_weak=True))
        return breaks[0] if breaks else None

    def _named(self, claim: ListClaim) -> list[str]:
        return [path for _, path in cited(claim.memory, self._snapshot)]

    def in_code(self, claim: ListClaim) -> Break | None:
        snapshot, items = self._snapshot, {_letters(item) for item in claim.items}
        if not claim.is_specific or re.search(
            r"\w/\w*`|\w/\w+/?`", claim.text
        ):  # a list of paths is not one of members
            return None
        breaks = []
        for file, member in self._files_with(claim)[:_MAX_FILES]:
            for now in collections_with(file, snapshot.read(file), member):
                present = set(map(_letters, now.names))
                if present == items:
                    return None
                if len(items & present) < max(3, 0.7 * len(items)):
                    continue
                if len(items) == 3 and not stems(f"{now.owner} {name(file)}") & stems(claim.memory.text) - stems(
                    claim.text
                ):
                    continue  # three words need something else in the line to tie them to this collection
                then = collection_now(now, file, snapshot.past.at(file, self._context.written_at(claim))) or []
                lost = items.intersection(map(_letters, then)) - present
                if lost.intersection(self._members_in(file)):
                    break  # it has only gone to another part of the file
                if change := self._change(claim, set(map(kebab, then)), set(map(kebab, now.names))):
                    loss = snapshot.past.loss(file, lambda text: collection_now(now, file, text) == then)  # noqa: B023
                    if loss:
                        breaks.append(
                            Break(f"{file} {change}, changed {loss.when}", loss.commit, (file,), is_weak=True)
                        )
                break
        return breaks[0] if breaks else None

    def _change(self, claim: ListClaim, then: set[str], now: set[str]) -> str | None:
        """How the set has changed, if that makes the list wrong."""
        items, before, after = (set(map(_letters, names)) for names in (claim.items, then, now))
        if len(items & before) < _enough(claim):
            return None
        if lost := sorted(member for member in then if _letters(member) in items - after):
            is_most = len(items & after) >= 2 or before <= items
            return f"no longer has {', '.join(lost[:5])}" if is_most else None
        said = _letters(claim.memory.text)
        gained = sorted(member for member in now if _letters(member) not in before and _letters(member) not in said)
        if before <= items and gained and not self._is_partial(claim):
            return f"also has {', '.join(gained[:5])}"
        return None

    def _is_partial(self, claim: ListClaim) -> bool:
        wording, text = self._context.wording(claim), claim.memory.text
        before = " ".join(wording.before.split()[-4:])
        is_open = re.match(r"\W{0,4}(?:etc|\.\.\.|…|等|など|등|and more|usw)", text[claim.end :]) or claim.items[
            -1
        ] in ("etc", "more", "others")
        is_choice = re.search(r"e\.g|such as|\blike\b|example|例|如", before)
        return bool(is_open or is_choice) or wording.cues.has("partial", before)

    def _files_with(self, claim: ListClaim) -> list[tuple[str, str]]:
        """The files in which all of the items but one stand close together, tightest first, each with one of them."""
        needed = max(3, len(claim.items) - 1 - len(claim.items) // 6)
        files = Counter(file for item in claim.items for file in self._files_by_item[item])
        found = []
        for file in (file for file, present in files.items() if present >= needed):
            members = self._members_in(file)
            places = sorted((place, item) for item in claim.items for place in members.get(_letters(item), ()))
            for run in (places[start : start + needed] for start in range(len(places) - needed + 1)):
                spread = run[-1][0] - run[0][0]
                if spread <= needed * _CHARACTERS_A_MEMBER and len({item for _, item in run}) == needed:
                    found.append((spread, file, run[0][1]))
        return list({file: item for _, file, item in sorted(found, reverse=True)}.items())[::-1]

    def _find_members(self, file: str) -> dict[str, list[int]]:
        places = defaultdict(list)
        for match in _MEMBER.finditer(self._snapshot.read(file)):
            places[_letters(match[1] or match[2])].append(match.start())
        return places

    @cached_property
    def _files_by_item(self) -> dict[str, set[str]]:
        items = {item for claim in self._claims if claim.is_specific for item in claim.items}
        files = self._snapshot.sources.mentioning({word for item in items for word in spellings(item)})
        return {
            item: {f for word in spellings(item) for f in files[word] if not is_test(f) and not is_sample(f)}
            for item in items
        }

    @cached_property
    def _shapes(self) -> dict[str, set[tuple[str, str, str]]]:
        """For each item: the folders that ever had an entry named after it, and what stood before and after it."""
        items = {item for claim in self._claims for item in claim.items}
        found = defaultdict(set)
        known = self._snapshot.history.paths
        for path in known.files | known.folders:
            shape = _shape_of(name(path))
            for item in items.intersection(_runs(shape)):
                if not is_foreign(f"{path}/") and not is_test(path) and not path.endswith(_PICTURES):
                    start, _, end = re.split(rf"(?<![a-z0-9])({re.escape(item)})(?![a-z0-9])", shape, maxsplit=1)
                    found[item].add((parent(path), start, end))
        return found


def _shape_of(entry: str) -> str:
    """Its name in one spelling. A file and a folder of one name are alike."""
    return kebab(entry.replace(".", "-") if entry.startswith("Dockerfile") else entry.partition(".")[0])


def _runs(shape: str) -> list[str]:
    """The name, and what is left of it without its first or last words."""
    parts = shape.split("-")
    if len(parts) == 1:
        return parts
    return [
        "-".join(parts[start:end])
        for start in range(min(3, len(parts)))
        for end in range(max(start + 1, len(parts) - 2), len(parts) + 1)
    ]
