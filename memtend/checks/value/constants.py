"""Constants, settings and defaults, against their definitions."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from memtend.checks.base import Context
from memtend.checks.surroundings import predates, project_folder
from memtend.checks.value.base import Mentions
from memtend.checks.value.definitions import Definition, definitions
from memtend.checks.value.literals import appears_in, as_number
from memtend.checks.value.statements import ConstantClaim
from memtend.findings import Finding, Status
from memtend.memory import Edit
from memtend.repository import Snapshot
from memtend.repository.languages import is_code, is_test
from memtend.repository.past import Loss
from memtend.repository.paths import name
from memtend.text.masking import masked

MAX_FILES_MENTIONING = 60  # a name that is all over the code has no one definition
MAX_FILES_TRACED = 4


def check_constants(claims: Sequence[ConstantClaim], mentions: Mentions, context: Context) -> Iterator[Finding]:
    for claim in claims:
        files = sorted({file for word in claim.search_words for file in mentions.get(word, ()) if not is_test(file)})
        cited = _definitions(claim, _cited(claim, files), context.snapshot)
        is_placed = any(definition.value for definition in cited)
        current = cited if is_placed else _definitions(claim, files, context.snapshot)
        if not any(_gives(claim, definition) for definition in current):
            yield from _contradicted(claim, current, is_placed, context)


def _cited(claim: ConstantClaim, files: list[str]) -> list[str]:
    """The files that the memory, or what stands above it, says that the value is in."""
    memory = claim.memory
    named = set(re.findall(r"[\w./-]*\w", " ".join([memory.text, *memory.lead, *memory.headings[-1:]])))
    return [file for file in files if file in named or ("." in name(file) and name(file) in named)]


def _definitions(claim: ConstantClaim, files: list[str], snapshot: Snapshot) -> list[Definition]:
    names = claim.search_words
    if len(files) > MAX_FILES_MENTIONING:
        return []
    return [definition for file in files for definition in definitions(names, file, snapshot.read(file))]


def _gives(claim: ConstantClaim, definition: Definition) -> bool:
    return appears_in(definition.value or definition.code, claim.text, claim.unit)


def _contradicted(
    claim: ConstantClaim, current: list[Definition], is_placed: bool, context: Context
) -> Iterator[Finding]:
    literal = [
        definition for definition in current if definition.value and _is_comparable(claim.text, definition.value)
    ]
    folder = project_folder(claim.memory)
    files = sorted({definition.file for definition in literal}, key=lambda file: (not file.startswith(folder), file))
    is_certain = _is_unambiguous(claim, current, literal, is_placed)
    for file in files[:MAX_FILES_TRACED]:
        loss = context.snapshot.past.loss(file, partial(_once_gave, claim, file))
        changed = _changed(claim, loss, literal) if loss else None
        if loss and changed and (is_certain or _is_identifier(claim) or predates(claim, loss, context)):
            yield _stale(claim, changed, loss)
            return
    if is_certain:
        yield _stale(claim, literal[0], None)


def _is_comparable(stated: str, defined: str) -> bool:
    """Whether both are numbers or neither is. A secret is never compared, so that it is never shown."""
    return (as_number(stated) is None) == (as_number(defined) is None) and masked(defined) == defined


def _is_identifier(claim: ConstantClaim) -> bool:
    return " " not in claim.name and (claim.name.isupper() or "_" in claim.name) and not claim.is_example


def _is_unambiguous(
    claim: ConstantClaim, current: list[Definition], literal: list[Definition], is_placed: bool
) -> bool:
    """Whether there is one definition, and it is surely the one meant, so that no history is needed."""
    if claim.is_example or len({definition.value for definition in literal}) != 1:
        return False
    if is_placed:
        return len(literal) == 1
    only = literal[0]
    is_alone = {definition.file for definition in current if definition.name == only.name} == {only.file}
    return len(literal) == 1 and is_alone and is_code(only.file) and claim.name.isupper() and only.name == claim.name


def _once_gave(claim: ConstantClaim, file: str, text: str) -> bool:
    return any(old.value and _gives(claim, old) for old in definitions(claim.search_words, file, text))


def _changed(claim: ConstantClaim, loss: Loss, literal: list[Definition]) -> Definition | None:
    """The definition that took the place of the one that gave the value; None if that one was merely removed."""
    before = definitions(claim.search_words, loss.path, loss.before)
    names = {old.name for old in before if old.value and _gives(claim, old)}
    kept = {(old.name, old.value) for old in before}
    new = {d.value: d for d in literal if d.file == loss.path and d.name in names and (d.name, d.value) not in kept}
    return new.popitem()[1] if len(new) == 1 else None


def _stale(claim: ConstantClaim, definition: Definition, loss: Loss | None) -> Finding:
    detail = f"{definition.name} is {definition.value} in {definition.file}" + (
        f", changed {loss.when}" if loss else ""
    )
    evidence = loss.evidence if loss else {"paths": (definition.file,)}
    return claim.finding(Status.STALE, detail, edits=_repair(claim, definition, loss), **evidence)


def _repair(claim: ConstantClaim, definition: Definition, loss: Loss | None) -> tuple[Edit, ...]:
    """The new value in the memory's own unit, which the old definition reveals."""
    value = definition.value or ""
    stated, defined = as_number(claim.text), as_number(value)
    if not stated or defined is None:
        return (claim.edit(value),)
    before = definitions([definition.name], loss.path, loss.before) if loss else []
    old = next((as_number(old.value) for old in before if old.value and _gives(claim, old)), None)
    if old is None and claim.unit:
        return ()
    separator = next((mark for mark in ",_" if mark in claim.text), "")
    return (claim.edit(format(defined * stated / (old or stated), f"{separator}.15g")),)
