"""Makes cases of the user's own corrections: a memory as it was before a commit corrected it, and as it was after.

That a revised line was false is only a guess. Most revisions are rewordings, or come with the change of code that
made them needed. So a revision counts only if its commit changed no code and was not undone, and if it swaps a name
or a number that the source lacked for one that it had.
"""

import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from memtend.audit.calibrate.known import KnownCase, Pair
from memtend.audit.calibrate.revisions import Line, RevisedLine, is_docs_only, memory_commits, revised_lines
from memtend.checks.wording import is_in_journal
from memtend.code.languages import is_doc, is_test
from memtend.code.words import is_compound
from memtend.files import FileError, TextFile
from memtend.garden.models import Case
from memtend.git import Commit, Git, GitError, Snapshot
from memtend.git.mirror import Mirror
from memtend.models import Form, Memory
from memtend.search.due import find_due
from memtend.search.index import is_searched
from memtend.search.terms import terms_in
from memtend.secrets import masked
from memtend.stores.markdown.document import Document, TooLargeError

_NEWEST_COMMITS = 1000  # of those that changed a memory file
_MOST_FILES = 50  # a commit that changes more has installed or regenerated them
_MOST_FROM_A_COMMIT = 3
_LONGEST_LINE = 200
_MOST_WORDS = 4  # lost or gained; more is a rewording
_EXAMPLES = (Form.CODE, Form.LINE)  # mostly; and one example is as true as another

_WORD = re.compile(r"-{0,2}\w(?:[\w./:@-]*\w)?", re.ASCII)
_NUMBER = re.compile(r"v?\d+(\.\d+)*")
_SPELT_AS_CODE = re.compile(r"^--|\w/[\w.-]+/|\w\.[a-z]{1,5}$")
# These change without the line having been false: a place in a list, a date, an address.
_INCIDENTAL = re.compile(r"^[\s#>*|-]*(?:[A-Za-z]+ )?\d[\d.]*[.):]\s|\b20\d\d\b[\d/-]*|https?://\S+", re.MULTILINE)


class Swap(NamedTuple):
    """The words that an edit took out of a text, and those that it put in."""

    lost: frozenset[str]
    gained: frozenset[str]

    @classmethod
    def between(cls, old: str, new: str) -> "Swap":
        before, after = _words(old), _words(new)
        return cls(before - after, after - before)


@dataclass(frozen=True, kw_only=True)
class MinedCase(KnownCase):
    """One side of a correction."""

    fix: Commit
    before: str  # the memory's text
    after: str
    swap: Swap  # of its facts alone

    @property
    def kind(self) -> str:
        return "mined_true" if self.holds else "mined_false"

    @property
    def details(self) -> dict[str, object]:
        memory, above = self.case.memory, (*self.case.memory.headings, *self.case.memory.lead)
        return {
            "file": memory.file,
            "line": memory.line,
            "fix_commit": self.fix.sha,
            "fix_subject": self.fix.subject,
            "before": masked(self.before, above=above),
            "after": masked(self.after, above=above),
        }

    def is_put_right_by(self, replacement: str) -> bool | None:
        """An edit is right if it swaps what the user swapped. One that only drops the false words is not counted."""
        edit = Swap.between(self.case.memory.text, replacement)
        if self.holds or not self.swap.lost <= edit.lost:
            return False
        if self.swap.gained <= _words(replacement):
            return True
        return False if _facts(edit.gained, replacement) else None


def mined_pairs(git: Git, tip: str, rng: random.Random) -> Iterator[Pair]:
    """Yield the corrections in the history of a repository's memory files, in an order that `rng` decides."""
    today = Mirror(git, tip)
    commits = list(islice(memory_commits(today.history).items(), _NEWEST_COMMITS))
    rng.shuffle(commits)
    used: set[Swap] = set()  # one mistake is often corrected on many lines
    for commit, files in commits:
        if len(files) > _MOST_FILES or commit.subject.startswith("Revert") or not is_docs_only(git, commit):
            continue
        try:
            pairs = list(islice(_pairs_in(commit, files, today, used), _MOST_FROM_A_COMMIT))
        except GitError:
            if not git.is_partial:
                raise
            continue  # it lacks the old files
        yield from pairs


def _pairs_in(commit: Commit, files: list[str], today: Snapshot, used: set[Swap]) -> Iterator[Pair]:
    revisions = list(revised_lines(today.git, commit, files))
    successors = Counter((revised.file, revised.new) for revised in revisions)
    source = Mirror(today.git, commit.parents[0])
    for revised in revisions:
        # A line that seems to follow from several is likely to follow from none.
        if revised.new is None or successors[revised.file, revised.new] > 1:
            continue
        swap = _swap_of_facts(revised.old.text, revised.new.text)
        if (
            swap is None
            or swap in used
            or _is_undone(revised, today)
            or not _is_borne_out(swap, revised.new.text, source)
        ):
            continue
        if pair := _pair(revised, revised.new, swap, source):
            used.add(swap)
            yield pair


def _swap_of_facts(old: str, new: str) -> Swap | None:
    """The names or the number that a small revision swapped, if it did."""
    words = Swap.between(old, new)
    if max(len(words.lost), len(words.gained)) > _MOST_WORDS:
        return None
    facts = Swap(_facts(words.lost, old), _facts(words.gained, new))
    if not (facts.lost and facts.gained):
        return None
    if lost := _names(facts.lost):
        is_respelt = terms_in(" ".join(lost)) <= terms_in(new)
        return None if is_respelt else facts
    return facts if facts == words and not _names(facts.gained) else None


def _is_undone(revised: RevisedLine, today: Snapshot) -> bool:
    return revised.old.text.strip() in map(str.strip, today.read(revised.file).split("\n"))


def _is_borne_out(swap: Swap, text: str, source: Snapshot) -> bool:
    """Whether the source lacked one of the old names or numbers, and had all of the new."""
    lost, gained = _names(swap.lost), _names(swap.gained)
    if not lost:
        has_new = all(_is_stated(number, text, source) for number in swap.gained)
        return has_new and not all(_is_stated(number, text, source) for number in swap.lost)
    mentions = source.sources.mentioning(lost | gained)
    present = {name for name, files in mentions.items() if files or source.paths.ending_in(name)}
    return bool(gained) and gained <= present and not lost <= present


def _is_stated(number: str, text: str, source: Snapshot) -> bool:
    """Whether a line of code has the number beside words of the text. A version is rarer, and needs only one."""
    number = number.removeprefix("v")
    search = ("grep", "--no-recurse-submodules", "--no-textconv", "--no-color", "--no-line-number", "--no-column")
    spellings = ("-w", "-F", "-e", number, "-e", f"v{number}")
    found = source.git.run(*search, "-z", "-I", *spellings, source.tip or "HEAD", "--", ":!*.md", allow=(1,))
    wanted = {term for term in terms_in(text) if term.isalpha() and len(term) > 2}
    for hit in found.split("\n"):
        place, _, line = hit.partition("\0")
        path = place.partition(":")[2]
        is_code_line = len(line) <= _LONGEST_LINE and is_searched(path) and not is_doc(path) and not is_test(path)
        if is_code_line and len(wanted & terms_in(line)) >= (1 if "." in number else 2):
            return True
    return False


def _pair(revised: RevisedLine, new: Line, swap: Swap, source: Snapshot) -> Pair | None:
    fix, parent = revised.commit, source.history.find(revised.commit.parents[0])
    before = _memory_at(source.git, fix.parents[0], revised.file, revised.old)
    after = _memory_at(source.git, fix.sha, revised.file, new)
    if not (parent and before and after) or swap.lost & _words(after.text):
        return None
    doubts = find_due([before], source, {}, requested={before.id})
    if not doubts:
        return None

    def side(memory: Memory, *, holds: bool) -> MinedCase:
        # Both are judged just before the fix, which changed no code, and under the old one's doubt. The new one has
        # no changes behind it yet, and a judge could tell it by that.
        case = Case(memory, (replace(doubts[0], memory_id=memory.id),))
        return MinedCase(
            case=case, commit=parent, holds=holds, fix=fix, before=before.text, after=after.text, swap=swap
        )

    return side(before, holds=False), side(after, holds=True)


def _memory_at(git: Git, commit: str, file: str, line: Line) -> Memory | None:
    """The memory that holds a line, if it is a statement that the garden would review."""
    try:
        text = TextFile.from_bytes(git.blobs([f"{commit}:{file}"])[0], file)
        memories = Document(git.root / file, text, str(git.root)).memories
    except (FileError, TooLargeError):
        return None
    for memory in memories:
        if memory.line <= line.number <= memory.line_at(len(memory.text)):
            is_passed_over = memory.ignored or is_in_journal(memory) or memory.form in _EXAMPLES
            return None if is_passed_over else memory
    return None


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(_INCIDENTAL.sub(" ", text)))


def _facts(words: frozenset[str], text: str) -> frozenset[str]:
    """Those of a text's words that are numbers, are in a code span, or are spelt as only code is."""
    quoted = _words(" ".join(re.findall(r"`([^`]*)`", text)))
    return frozenset(
        word
        for word in words
        if word in quoted or _NUMBER.fullmatch(word) or is_compound(word) or _SPELT_AS_CODE.search(word)
    )


def _names(facts: frozenset[str]) -> set[str]:
    return {fact.lstrip("-") for fact in facts if not _NUMBER.fullmatch(fact)}
