"""Decides whether a name that the project once defined is still in its code."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from memtend.checks.anchors import Anchors
from memtend.checks.base import Context
from memtend.checks.symbol.definitions import defines, lines_with, new_name, seems_to_define
from memtend.checks.symbol.mentions import SymbolClaim, is_compound, symbol_claims
from memtend.checks.symbol.modules import moved_module
from memtend.findings import Finding, Status
from memtend.memory import Edit
from memtend.reading import Reading, Stance, is_stock_variable
from memtend.repository import Snapshot
from memtend.repository.languages import is_code, is_test, without_sentences
from memtend.repository.past import Loss

_MAX_RENAMES = 4
_MAX_BLAMED_FILES = 4
_ABOUT_TESTS = re.compile(r"test|\bspecs?\b|rspec|fixture|mock", re.IGNORECASE)
# The language gives these their meaning, whether or not the project defines one.
_HOOK = re.compile(
    r"__\w+__|method_missing|respond_to_missing|(setUp|tearDown|component(Did|Will))\w*|toString|hashCode"
)


class SymbolChecker:
    kind = "symbol"

    def extract(self, reading: Reading) -> Iterator[SymbolClaim]:
        return symbol_claims(reading)

    def check(self, claims: Sequence[SymbolClaim], context: Context) -> Iterator[Finding]:
        snapshot, named = context.snapshot, []
        for claim in claims:
            if len(claim.parts) == 1 or not (finding := moved_module(claim, snapshot)):
                named.append(claim)
            elif claim.stance is not Stance.ABSENT:
                yield finding
        dead = _dead({name for claim in named for name in _telling_parts(claim)}, snapshot)
        suspects = [claim for claim in named if dead.intersection(claim.parts) and _is_asserted(claim, dead)]
        dead &= {part for claim in suspects for part in claim.parts}
        losses = snapshot.sources.formerly(sorted(dead), _defined_here, _when_written(suspects, context.anchors))
        successors = _successors(losses, snapshot)
        for claim in suspects:
            if name := next((part for part in _telling_parts(claim) if _is_meant(claim, part, losses.get(part))), None):
                yield _lost(claim, name, losses[name], successors.get(name))
            elif claim.stance is Stance.PRESENT:
                yield claim.finding(
                    Status.UNVERIFIED, "not in the code, and no definition of it was found in the history"
                )


def _is_asserted(claim: SymbolClaim, dead: set[str]) -> bool:
    """In an example, a plain word such as `Cart` may be made up."""
    if claim.stance is Stance.EXAMPLE:
        return any(part in dead and is_compound(part) for part in claim.parts)
    return claim.stance is Stance.PRESENT


def _when_written(claims: Sequence[SymbolClaim], anchors: Anchors) -> Iterator[int]:
    """The positions at which most of them were written. Blame is slow, so only a few files are asked."""
    files = dict(Counter(claim.memory.source for claim in claims).most_common(_MAX_BLAMED_FILES))
    memories = [claim.memory for claim in claims if claim.memory.source in files]
    anchors.prepare(memories)

    def positions() -> Iterator[int]:
        counts = Counter(anchors.position(anchors.written(memory)) for memory in memories)
        yield from (position for position, _ in counts.most_common())

    return positions()  # lazily: the blames run while the search begins


def _is_meant(claim: SymbolClaim, name: str, loss: Loss | None) -> bool:
    """Whether the memory speaks of the definition that was lost, and not of another thing of that name."""
    if loss is None or is_stock_variable(name, claim.memory):
        return False
    memory = claim.memory
    if is_test(loss.path) and not _ABOUT_TESTS.search(
        " ".join([memory.file, *memory.headings, *memory.lead, memory.text])
    ):
        return False
    # The project may have had a `spawn`, but `Process.spawn` was never its own.
    index = claim.parts.index(name)
    owner = re.escape(claim.parts[index - 1])
    is_owned = re.search(rf"\b(class|module|impl|struct|type|interface|enum|for|func \(\w+) \*?{owner}\b", loss.before)
    return index == 0 or is_compound(name) or name[0].isupper() or bool(is_owned)


def _telling_parts(claim: SymbolClaim) -> list[str]:
    """In `order.total` either word could be anyone's variable."""
    parts = claim.parts
    is_owned = len(parts) == 1 or parts[-2][0].isupper()
    return [
        part
        for part in parts
        if len(part) > 3 and not _HOOK.fullmatch(part) and (is_compound(part) or part[0].isupper() or is_owned)
    ]


def _dead(names: set[str], snapshot: Snapshot) -> set[str]:
    mentions = snapshot.sources.mentioning(names)
    return {
        name
        for name in names
        if not any(_lives_in(file, name, snapshot) for file in sorted(mentions[name], key=is_test))
    }


def _lives_in(file: str, name: str, snapshot: Snapshot) -> bool:
    """Dead names live on in tests, comments and messages. Any other use needs a definition, here or in a library."""
    if is_code(file) and seems_to_define(snapshot.read(file), name):
        return True
    if is_test(file):
        return False
    lines = "\n".join(lines_with(name, snapshot.sources.code(file)))
    return bool(
        re.search(rf"(?<![\w/]){re.escape(name)}(?![\w/])", without_sentences(lines) if is_code(file) else lines)
    )


def _defined_here(path: str, text: str, name: str) -> bool:
    """A test's stand-in for a library's `fetch` or `Client` is not the project's definition of it."""
    is_stand_in = is_test(path) and (not is_compound(name) or name.lower().startswith(("mock", "fake", "stub")))
    is_script_variable = path.endswith((".sh", ".bash")) and name.isupper()
    return not is_stand_in and not is_script_variable and defines(path, text, name)


def _successors(losses: Mapping[str, Loss], snapshot: Snapshot, hops: int = _MAX_RENAMES) -> dict[str, str]:
    """The name that each has now, through any chain of renames."""
    renamed = {name: new for name, loss in losses.items() if (new := _renamed(name, loss, snapshot))}
    dead = _dead(set(renamed.values()), snapshot)
    further = (
        _successors(snapshot.sources.formerly(sorted(dead), _defined_here), snapshot, hops - 1) if dead and hops else {}
    )
    return {name: further.get(new, new) for name, new in renamed.items() if new not in dead or new in further}


def _renamed(name: str, loss: Loss, snapshot: Snapshot) -> str | None:
    moved = snapshot.past.moved(loss)
    return new_name(name, loss.before, snapshot.past.read(moved) if moved else loss.after)


def _lost(claim: SymbolClaim, name: str, loss: Loss, successor: str | None) -> Finding:
    subject = "" if name == claim.text else f"{name} was "
    change = f"renamed to {successor} in" if successor else "removed from"
    place = re.search(rf"\b{re.escape(name)}\b", claim.text)
    edits = (Edit(claim.start + place.start(), name, successor),) if successor and place else ()
    return claim.finding(Status.STALE, f"{subject}{change} {loss.path} {loss.when}", edits=edits, **loss.evidence)
