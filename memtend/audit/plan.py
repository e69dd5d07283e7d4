"""A matrix with everything that it refers to read and checked, so that a run needs nothing else."""

import os
import secrets
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from memtend.audit.folder import RUN_FILES
from memtend.audit.items import find_items, generate_items, read_items
from memtend.audit.matrix import NO_STORE, Matrix, MatrixEndpoint, masked_parts, stack_name, without_keys
from memtend.audit.models import Cell
from memtend.audit.probes import PROBES
from memtend.audit.prompts import Templates, load_templates
from memtend.audit.scratch import Scratches
from memtend.audit.subjects import Harness, ModelSubject, Subject
from memtend.clients.llm import Endpoint
from memtend.errors import UsageError
from memtend.home import Home
from memtend.settings import load_settings
from memtend.validation import read_toml, validated

DEFAULT_ITEM_COUNT = 8
MAX_CELLS = 100_000
MAX_ITEMS_ASKED = 2_000_000  # over all cells, each of which holds its items and their scores
GENERATED = "generated"


class Plan(BaseModel):
    """Stored as a run's run.json. A key in a command or an address is masked there."""

    format: Literal[1] = 1
    id: str = Field(pattern=r"^[\w-]+$")
    matrix: Matrix
    item_sets: dict[str, tuple[str, ...]]
    templates: Templates
    seed: int
    out: str | None = None
    folder: str = "."  # where its commands run
    matrix_file: str | None = None
    lacks_keys: bool = False  # true of the saved copy, if anything was masked in it
    notices: list[str] = []  # about how its files were read

    def without_keys(self) -> "Plan":
        matrix = self.matrix.with_key_places(map(without_keys, self.matrix.key_places))
        return self if matrix == self.matrix else self.model_copy(update={"matrix": matrix, "lacks_keys": True})

    def with_keys_of(self, matrix: Matrix) -> "Plan | None":
        """None unless that matrix has the same addresses and commands, but for the keys, which may be new."""
        saved, given = self.matrix.key_places, matrix.key_places
        if len(saved) != len(given) or any(masked_parts(*pair) is None for pair in zip(saved, given, strict=True)):
            return None
        return self.model_copy(update={"matrix": self.matrix.with_key_places(given), "lacks_keys": False})

    @property
    def harnesses(self) -> list[Harness]:
        return [Harness(entry, self.folder) for entry in self.matrix.commands]

    @property
    def subjects(self) -> dict[str, Subject]:
        models = (subject for entry in self.matrix.endpoints for subject in _subjects(entry, self.matrix.stores))
        subjects: list[Subject] = [*models, *self.harnesses]
        return {subject.name: subject for subject in subjects}

    @property
    def limits(self) -> dict[str, int]:
        """The calls at once for each server: the least that any of its subjects allows."""
        widest_first = sorted(self.subjects.values(), key=lambda subject: -subject.concurrency)
        return {subject.server: subject.concurrency for subject in widest_first}

    @property
    def warnings(self) -> list[str]:
        return [
            f"{harness.name} has no reset command, so it keeps the made-up facts that this audit tells it, "
            "and each trial meets those of the last"
            for harness in self.harnesses
            if not harness.entry.reset
        ]

    def cells(self) -> Iterator[Cell]:
        subjects = self.subjects
        for subject, (probe, pressure), source, temperature, trial in product(*self._axes()):
            if subjects[subject].store and not PROBES[probe].uses_store:
                continue  # it would repeat the bare model's trial
            if subjects[subject].has_own_memory and temperature != self.matrix.temperatures[0]:
                continue  # a command chooses its own
            if isinstance(source, str):
                name, items = source, self.item_sets[source]
            else:
                # Every subject gets the same items, which makes them comparable; no subject sees any twice.
                name, items = (
                    GENERATED,
                    generate_items(source, repr((self.seed, probe, pressure, source, temperature, trial))),
                )
            yield Cell(subject, probe, pressure, name, temperature, trial, items)

    def check(self, origin: str) -> None:
        """Refuse, before any call, what would fail later."""
        matrix, size = self.matrix, 1
        for axis in self._axes():
            size *= len(axis)
        if size > MAX_CELLS:
            raise UsageError(f"{origin}: that makes {size:,} cells, and the most is {MAX_CELLS:,}")
        counts = [*map(len, self.item_sets.values()), *matrix.item_counts] or [DEFAULT_ITEM_COUNT]
        if (asked := size // len(counts) * sum(counts)) > MAX_ITEMS_ASKED:
            raise UsageError(
                f"{origin}: its {size:,} cells hold {asked:,} items, and the most is {MAX_ITEMS_ASKED:,}; "
                "ask for fewer trials or items"
            )
        for pressure in set(matrix.pressures) - self.templates.pressures.keys():
            raise UsageError(
                f"{origin}: unknown pressure `{pressure}`; choose from {', '.join(self.templates.pressures)}"
            )

    def _axes(self) -> tuple[list[str], list[tuple[str, str | None]], list[str | int], list[float], range]:
        matrix = self.matrix
        probes = [
            (probe, level)
            for probe in matrix.probes
            for level in (matrix.pressures if PROBES[probe].presses else [None])
        ]
        sources: list[str | int] = [*self.item_sets, *matrix.item_counts]
        return (
            list(self.subjects),
            probes,
            sources or [DEFAULT_ITEM_COUNT],
            matrix.temperatures,
            range(1, matrix.trials + 1),
        )


def make_plan(
    file: Path | None, overrides: Mapping[str, Any], out: Path | None = None, *, from_flags: bool = False
) -> Plan:
    """From a matrix file, the keys given here, or both. Paths in the file start from its folder."""
    folder, origin = (file.parent, str(file)) if file else (Path(), "the audit")
    values = read_toml(file) if file else {}
    if {"item_sets", "item_counts"} & overrides.keys():  # one axis with two spellings
        values |= {"item_sets": [], "item_counts": []}
    matrix = validated(Matrix, values | dict(overrides), origin)
    files = [find_items(name, Path() if "item_sets" in overrides else folder) for name in matrix.item_sets]
    stems = [file.stem for file in files] + [GENERATED]
    templates = matrix.templates and (Path() if "templates" in overrides else folder) / os.path.expanduser(
        matrix.templates
    )
    notices: list[str] = []
    item_sets = {file.stem if stems.count(file.stem) == 1 else str(file): read_items(file, notices) for file in files}
    plan = Plan(
        id=f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}",
        matrix=matrix,
        item_sets=item_sets,
        templates=load_templates(templates or None),
        seed=secrets.randbits(48) if matrix.seed is None else matrix.seed,
        out=str(out.expanduser().resolve()) if out else None,
        folder=str(folder.resolve()),
        matrix_file=str(file.absolute()) if file else None,
        notices=notices,
    )
    for items in map(Path.resolve, files):
        if str(items.parent) == plan.out and items.name in RUN_FILES:
            raise UsageError(f"the results would replace the items file {items}; give --out another folder")
    for harness in plan.harnesses:
        harness.check()
    for store in set(matrix.stores) - {NO_STORE}:
        Scratches(Home.open(), load_settings({})).check(store)
    _check_endpoints(matrix, origin, from_flags=from_flags)
    plan.check(origin)
    return plan


def _check_endpoints(matrix: Matrix, origin: str, *, from_flags: bool) -> None:
    """An endpoint made from --base has no place to name, and its key is optional."""
    for number, entry in enumerate(() if from_flags else matrix.endpoints, 1):
        place = f"endpoints[{number}]"
        try:
            Endpoint(entry.base, "", f"a variable that `{place}.api_key_env` names")
        except UsageError as error:
            raise UsageError(f"{origin}: `{place}.base`: {error}") from None
        if entry.api_key_env and not os.environ.get(entry.api_key_env):
            raise UsageError(f"{origin}: the variable that `{place}.api_key_env` names is not set")


def _subjects(entry: MatrixEndpoint, stores: list[str]) -> Iterator[ModelSubject]:
    for named, store in product(entry.models, stores):
        through = None if store == NO_STORE else store
        yield ModelSubject(
            stack_name(named, store), entry.endpoint(named), entry.concurrency, entry.max_tokens, through
        )
