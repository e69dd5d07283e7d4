"""What every checker works with: claims, and the weighing of what history says against them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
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
        line = self.memory.line_at(self.start)
        return Finding(self.memory.id, self.kind, status, self.text, line, detail, **evidence)

    def edit(self, replacement: str) -> Edit:
        return Edit(self.start, self.text, replacement)


@dataclass(frozen=True)
class Break:
    """What history says became of a claim's witness."""

    detail: str
    commit: Commit | None  # None when the change is not committed
    paths: tuple[str, ...]
    edits: tuple[Edit, ...] = ()
    is_weak: bool = False  # the witness may be a coincidence, so it counts only if the line was written before
    name: str = ""  # the part of the claim that the witness had, if not all of it
    is_of_path: bool = False  # the witness is the first of `paths`, which is gone, and the second is its successor


@dataclass(frozen=True)
class Context:
    snapshot: Snapshot
    anchors: Anchors
    settings: Settings
    stale_only: bool = False  # lets a checker skip the work behind the other findings

    @cached_property
    def skills(self) -> Skills:
        return Skills(self.snapshot)

    def wording(self, claim: Claim) -> Wording:
        memory = claim.memory
        document = self.snapshot.read(memory.file) if memory.path_in_repository else ""
        return Wording(memory, claim.start, claim.end, document)

    def is_own(self, claim: Claim) -> bool:
        """Whether it is in the project's own notes. A weak witness proves nothing against a skill's words."""
        return self.skills.origin(claim.memory) is Origin.OWN

    def written_at(self, claim: Claim) -> int:
        """The position in the history at which the claim was written, though its line may have been edited since."""
        memory = claim.memory
        position = self.anchors.position(self.anchors.written(memory))
        if memory.path_in_repository is None:
            return position
        return self.snapshot.past.first_with(memory.file, _phrase(claim), position)

    def weigh(self, claim: Claim, broken: Break) -> Finding:
        """The finding for a claim whose witness is gone or has changed. Time comes before wording."""
        status = self._status(claim, broken)
        shas = (broken.commit.sha,) if broken.commit else ()
        edits = broken.edits if status is Status.STALE else ()
        commit = shas[0] if shas else None
        finding = claim.finding(status, broken.detail, commit=commit, commits=shas, paths=broken.paths, edits=edits)
        return replace(finding, folders=_folder_with(broken.paths, self.snapshot) if broken.is_of_path else ())

    def contradict(self, claim: Claim, detail: str, path: str, edits: tuple[Edit, ...] = ()) -> Finding:
        """The finding for a claim that never held as far as history shows, and that a file now rules out."""
        wording = self.wording(claim)
        is_asserted = wording.is_understood and not (
            wording.is_history or _allows_for_it(claim, wording) or wording.is_example
        )
        if is_asserted and self.is_own(claim):
            return claim.finding(Status.STALE, detail, paths=(path,), edits=edits)
        return claim.finding(Status.UNVERIFIED, detail, paths=(path,))

    def unverified(self, claim: Claim, detail: str) -> Iterator[Finding]:
        """The finding for a claim with no witness at all, unless the line does not say that there is one."""
        wording = self.wording(claim)
        if not (wording.is_history or wording.is_rejected or wording.is_example):
            yield claim.finding(Status.UNVERIFIED, detail)

    def _status(self, claim: Claim, broken: Break) -> Status:
        wording = self.wording(claim)
        if wording.is_history or self.snapshot.in_submodule(broken.paths[0]):  # it may live on in there
            return Status.UNVERIFIED
        is_enough = self._is_enough(claim, broken, wording)
        if self.anchors.predates(claim.memory, broken.commit):
            if self.skills.origin(claim.memory) is Origin.INSTALLED and not is_enough:
                return Status.UNVERIFIED
            return Status.STALE if is_enough and not wording.is_rejected else Status.DOUBTFUL
        # The line was written or edited after the change, and may be telling of it.
        if (
            _allows_for_it(claim, wording)
            or not is_enough
            or not (self.is_own(claim) or self._is_skills_file(claim, broken))
        ):
            return Status.UNVERIFIED
        if broken.is_weak or claim.kind in ("symbol", "value"):
            was_there = bool(broken.commit and broken.commit.position < self.written_at(claim))
            if broken.is_weak and not was_there:
                return Status.UNVERIFIED
            # Whoever writes of a thing after it has gone mostly knows that, or means another of the same name.
            if not was_there and (wording.touches_on_past or not _is_unmistakable(claim, broken)):
                return Status.DOUBTFUL
        return Status.STALE if wording.is_understood else Status.DOUBTFUL

    def _is_enough(self, claim: Claim, broken: Break, wording: Wording) -> bool:
        """Whether the witness is surely what the line meant. An example or a stranger's skill needs a better one."""
        origin = self.skills.origin(claim.memory)
        if self._is_skills_file(claim, broken):
            return True
        if origin is Origin.INSTALLED or (origin is Origin.SHIPPED and claim.kind in ("path", "glob")):
            return False
        if broken.is_weak:
            return origin is Origin.OWN and not wording.is_example
        is_specific = (
            claim.kind == "command" or "/" in claim.text.strip("/") or len(words_of(broken.name or claim.text)) > 2
        )
        return is_specific or (origin is Origin.OWN and not (wording.is_example and is_portable(claim.memory)))

    def _is_skills_file(self, claim: Claim, broken: Break) -> bool:
        """Whoever wrote a skill, it is wrong if it cites a file of its own folder that has gone."""
        folder = self.skills.folder(claim.memory.file) if claim.kind == "path" else None
        return bool(folder) and broken.paths[0].startswith(f"{folder}/")


ClaimType = TypeVar("ClaimType", bound=Claim)


class Checker(Protocol[ClaimType]):
    """One kind of claim that a repository can settle."""

    kind: str

    def extract(self, mentions: Mentions) -> Iterable[ClaimType]:
        """The claims in one memory, from its text alone."""

    def check(self, claims: Sequence[ClaimType], context: Context) -> Iterable[Finding]:
        """Findings for those that do not plainly hold. All come at once, so git can be asked once."""


def _allows_for_it(claim: Claim, wording: Wording) -> bool:
    """Whether the line may be true although its witness is gone. A number is not a thing that is yet to be made."""
    return wording.may_be_gone or (wording.may_be_made and not claim.text[0].isdigit())


def _folder_with(paths: tuple[str, ...], snapshot: Snapshot) -> tuple[str, ...]:
    """The highest folder that went along with a path, and the folder that it became. Empty if there is none."""
    old, *successor = paths
    gone = [
        folder for folder in upwards(old) if folder in snapshot.history.paths.folders and folder not in snapshot.paths
    ]
    for folder in reversed(gone):
        inside = old.removeprefix(folder)
        if not successor:
            return (folder,) if snapshot.history.removal(folder) == snapshot.history.removal(old) else ()
        if f"/{successor[0]}".endswith(inside):
            return folder, f"/{successor[0]}".removesuffix(inside).lstrip("/")
    is_rehoused = successor and parent(old) and name(old) == name(successor[0])  # perhaps with its neighbours
    return (parent(old), parent(successor[0])) if is_rehoused else ()


def _is_unmistakable(claim: Claim, broken: Break) -> bool:
    """Whether only the witness could be meant: the name is long, or its file or its successor is known."""
    file = name(broken.paths[0]).partition(".")[0]
    is_long = len(words_of(broken.name or claim.text)) > 2 or claim.text.count(".") > 1
    return is_long or file in claim.memory.text or (claim.kind == "value" and bool(broken.edits))


def _phrase(claim: Claim) -> str:
    """The claim with enough of its line to tell it from the same word or number elsewhere in the file."""
    text, reach = claim.memory.text, 2 if len(claim.text) > 12 else 7
    before, after = text[max(0, claim.start - reach) : claim.start], text[claim.end : claim.end + reach]
    return (
        before.rpartition("\n")[2] + claim.text.partition("\n")[0] + after.partition("\n")[0] * ("\n" not in claim.text)
    )


def project_folder(memory: Memory) -> str:
    """The folder that a memory speaks for: `web/` for `web/.cursor/rules/style.mdc`, or empty for the root."""
    folder = _AGENT_FOLDER.sub("", parent(str(memory.path_in_repository or "")))
    return f"{folder}/" if folder else ""
