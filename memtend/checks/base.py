"""What every checker works with.

A `Checker` takes each `Claim` of its kind from a memory. Where history shows that the claim's witness is gone, it
describes that as a `Break`, and `Context.weigh` turns the two into a finding.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeVar

from memtend.checks.anchors import Anchors
from memtend.checks.mentions import Mentions
from memtend.checks.skills import Origin, Skills, is_portable
from memtend.checks.wording import Wording
from memtend.code.words import words_of
from memtend.git import Commit, Snapshot
from memtend.git.paths import name, parent, upwards
from memtend.models import Edit, Finding, Memory, Status
from memtend.settings import Settings

MAX_EVIDENCE_COMMITS = 30

_AGENT_FOLDER = re.compile(r"(^|/)(\.[\w-]+|memory-bank)(/.*)?$")


@dataclass(frozen=True)
class Claim:
    """Something in a memory that can be checked. `text` stands at `start` in the memory's text."""

    kind: str
    memory: Memory
    start: int
    text: str

    @property
    def is_tentative(self) -> bool:
        """Whether it is only a word or a number that the repository may turn out to know. Totals leave these out."""
        return False

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def finding(self, status: Status, detail: str, **evidence: Any) -> Finding:
        """Return a finding about this claim, with a status that the checker has chosen.

        `evidence` sets its other fields.
        """
        line = self.memory.line_at(self.start)
        return Finding(self.memory.id, self.kind, status, self.text, line, detail, **evidence)

    def warning(self, detail: str, **evidence: Any) -> Finding:
        """Return a finding that proves nothing false, and that the user should see all the same."""
        return self.finding(Status.DOUBTFUL, detail, is_warning=True, **evidence)

    def edit(self, replacement: str) -> Edit:
        """Return the edit that puts `replacement` in place of the claim's text."""
        return Edit(self.start, self.text, replacement)


@dataclass(frozen=True)
class Break:
    """The change that took away a claim's witness, or made it say something else."""

    detail: str  # for the user, such as "renamed to src/db.py in 1a2b3c4"
    commit: Commit | None  # None when the change is not committed
    paths: tuple[str, ...]  # the files that show it, at least one, with the witness's own first
    edits: tuple[Edit, ...] = ()  # the repair, if git proves one
    is_weak: bool = False  # the witness may be a coincidence, so it counts only if the line was written before
    name: str = ""  # the part of the claim that the witness had, if not all of it
    is_of_path: bool = False  # the witness is the first of `paths`, which is gone, and the second is its successor


ClaimType = TypeVar("ClaimType", bound=Claim)


class Checker(Protocol[ClaimType]):
    """One kind of claim that a repository can settle."""

    kind: str  # what findings call it, such as "path"; every claim that `extract` gives must have this kind

    def extract(self, mentions: Mentions) -> Iterable[ClaimType]:
        """Return the claims in one memory, from its text alone."""

    def check(self, claims: Sequence[ClaimType], context: "Context") -> Iterable[Finding]:
        """Return findings for the claims that do not plainly hold. All come at once, so that git can be asked once.

        A `GitError` is left to the caller, which reports that the claims could not be checked.
        """


@dataclass(frozen=True)
class Context:
    """The repository that claims are checked against, and the three ways to make a finding.

    Use `weigh` when history broke a claim, `contradict` when the present source rules it out, and `unverified` when
    there is no evidence either way. Each allows for the words around the claim, so a checker need not.
    """

    snapshot: Snapshot
    anchors: Anchors
    settings: Settings
    stale_only: bool = False  # lets a checker skip the work behind findings that are neither stale nor warnings

    @cached_property
    def skills(self) -> Skills:
        return Skills(self.snapshot)

    def wording(self, claim: Claim) -> Wording:
        """Return what the words around a claim say of it."""
        memory = claim.memory
        document = self.snapshot.read(memory.file) if memory.path_in_repository else ""
        return Wording(memory, claim.start, claim.end, document)

    def is_own(self, claim: Claim) -> bool:
        """Return whether a claim is in the project's own notes, and not in a skill that was written for any project."""
        return self.skills.origin(claim.memory) is Origin.OWN

    def is_private(self, claim: Claim) -> bool:
        """Return whether a claim is in a file that git does not share, and so was written on this machine."""
        memory = claim.memory
        return not memory.record and (not memory.path_in_repository or memory.file not in self.snapshot.committed)

    def written_at(self, claim: Claim) -> int:
        """Return the position in the history at which a claim was written. Later edits to its line do not count."""
        memory = claim.memory
        position = self.anchors.position(self.anchors.written(memory))
        if memory.path_in_repository is None:
            return position
        return self.snapshot.past.first_with(memory.file, _phrase(claim), position)

    def weigh(self, claim: Claim, broken: Break) -> Finding:
        """Return the finding for a claim whose witness is gone or has changed.

        Time comes before wording. A line from before the change is stale in any language, unless it is history or
        forbids the thing. One from after it may be telling of the change, so more of its words can lower the finding.
        Only a stale finding keeps its repair.
        """
        status = self._status(claim, broken)
        sha = broken.commit.sha if broken.commit else None
        return claim.finding(
            status,
            broken.detail,
            commit=sha,
            commits=(sha,) if sha else (),
            paths=broken.paths,
            edits=broken.edits if status is Status.STALE else (),
            folders=_moved_folder(broken.paths, self.snapshot) if broken.is_of_path else (),
        )

    def contradict(self, claim: Claim, detail: str, path: str, edits: tuple[Edit, ...] = ()) -> Finding:
        """Return the finding for a claim that never held as far as history shows, and that a file now rules out."""
        wording = self.wording(claim)
        is_excused = wording.is_history or wording.is_example or _may_still_be_true(claim, wording)
        if wording.is_understood and not is_excused and self.is_own(claim):
            return claim.finding(Status.STALE, detail, paths=(path,), edits=edits)
        return claim.finding(Status.UNVERIFIED, detail, paths=(path,))

    def unverified(self, claim: Claim, detail: str) -> Iterator[Finding]:
        """Yield the finding for a claim with no witness at all, unless the line does not say that there is one."""
        wording = self.wording(claim)
        if not (wording.is_history or wording.is_rejected or wording.is_example):
            yield claim.finding(Status.UNVERIFIED, detail)

    def _status(self, claim: Claim, broken: Break) -> Status:
        wording = self.wording(claim)
        if wording.is_history or self.snapshot.in_submodule(broken.paths[0]):  # it may live on in there
            return Status.UNVERIFIED
        if not self.anchors.predates(claim.memory, broken.commit):
            return self._status_if_written_later(claim, broken, wording)
        if self._is_good_witness(claim, broken, wording):
            return Status.DOUBTFUL if wording.is_rejected else Status.STALE
        return Status.UNVERIFIED if self.skills.origin(claim.memory) is Origin.INSTALLED else Status.DOUBTFUL

    def _status_if_written_later(self, claim: Claim, broken: Break, wording: Wording) -> Status:
        """For a line that was written or edited after the change, and so may be telling of it."""
        if _may_still_be_true(claim, wording) or not self._is_good_witness(claim, broken, wording):
            return Status.UNVERIFIED
        if not (self.is_own(claim) or self._is_skills_file(claim, broken)):
            return Status.UNVERIFIED
        if broken.is_weak or claim.kind in ("symbol", "value"):
            is_claim_older = bool(broken.commit and broken.commit.position < self.written_at(claim))
            if broken.is_weak and not is_claim_older:
                return Status.UNVERIFIED
            # Whoever writes of a thing after it has gone mostly knows that, or means another of the same name.
            if not is_claim_older and (wording.touches_on_past or not _is_unmistakable(claim, broken)):
                return Status.DOUBTFUL
        return Status.STALE if wording.is_understood else Status.DOUBTFUL

    def _is_good_witness(self, claim: Claim, broken: Break, wording: Wording) -> bool:
        """Whether the witness is surely what the line meant. An example or a stranger's skill needs a better one."""
        origin = self.skills.origin(claim.memory)
        if self._is_skills_file(claim, broken):
            return True
        if origin is Origin.INSTALLED or (origin is Origin.SHIPPED and claim.kind in ("path", "glob")):
            return False
        if broken.is_weak:
            return origin is Origin.OWN and not wording.is_example
        if claim.kind == "command" or "/" in claim.text.strip("/") or len(words_of(broken.name or claim.text)) > 2:
            return True  # too specific to match by chance
        return origin is Origin.OWN and not (wording.is_example and is_portable(claim.memory))

    def _is_skills_file(self, claim: Claim, broken: Break) -> bool:
        """Whether a skill cites a file of its own folder. If that has gone, the skill is wrong, whoever wrote it."""
        folder = self.skills.folder(claim.memory.file) if claim.kind == "path" else None
        return bool(folder) and broken.paths[0].startswith(f"{folder}/")


def project_folder(memory: Memory) -> str:
    """Return the folder that a memory speaks for: `web/` for `web/.cursor/rules/style.mdc`, or empty for the root."""
    folder = _AGENT_FOLDER.sub("", parent(str(memory.path_in_repository or "")))
    return f"{folder}/" if folder else ""


def _may_still_be_true(claim: Claim, wording: Wording) -> bool:
    """Whether the line may be true although its witness is gone. A number is not a thing that is yet to be made."""
    return wording.may_be_gone or (wording.may_be_made and not claim.text[0].isdigit())


def _moved_folder(paths: tuple[str, ...], snapshot: Snapshot) -> tuple[str, ...]:
    """The highest folder that went along with a path, and the folder that it became. Empty if there is none."""
    history = snapshot.history
    old = paths[0]
    new = paths[1] if len(paths) > 1 else None
    for folder in reversed(upwards(old)):
        if folder not in history.paths.folders or folder in snapshot.paths:
            continue
        if new is None:
            return (folder,) if history.removal(folder) == history.removal(old) else ()
        inside = old.removeprefix(folder)
        if f"/{new}".endswith(inside):
            return folder, f"/{new}".removesuffix(inside).lstrip("/")
    if new is not None and parent(old) and name(old) == name(new):  # its neighbours may have gone with it
        return parent(old), parent(new)
    return ()


def _is_unmistakable(claim: Claim, broken: Break) -> bool:
    """Whether only the witness could be meant: the name is long, or its file or its successor is known."""
    file = name(broken.paths[0]).partition(".")[0]
    is_long = len(words_of(broken.name or claim.text)) > 2 or claim.text.count(".") > 1
    return is_long or file in claim.memory.text or (claim.kind == "value" and bool(broken.edits))


def _phrase(claim: Claim) -> str:
    """The claim with enough of its line to tell it from the same word or number elsewhere in the file."""
    text = claim.memory.text
    reach = 2 if len(claim.text) > 12 else 7
    before = text[max(0, claim.start - reach) : claim.start].rpartition("\n")[2]
    onwards = claim.text + text[claim.end : claim.end + reach]
    return before + onwards.partition("\n")[0]
