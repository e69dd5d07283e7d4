"""A matrix with everything that it refers to read and checked, so that a run needs nothing else."""

import math
import os
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from memtend.audit.conversation import Templates
from memtend.audit.filler import count_turns
from memtend.audit.folder import RUN_FILES
from memtend.audit.functions import FunctionSubject
from memtend.audit.items import find_items, generate_items, read_items
from memtend.audit.judging import open_judge
from memtend.audit.matrix import NO_STORE, Matrix, MatrixEndpoint, stack_name
from memtend.audit.models import Cell
from memtend.audit.probes import PROBES
from memtend.audit.prompts import load_templates
from memtend.audit.question_files import holds_questions, read_histories
from memtend.audit.questions import QUESTIONS_PROBE, History, history_of_items, unaskable_item
from memtend.audit.scratch import Scratches
from memtend.audit.subjects import Harness, ModelSubject, Subject
from memtend.clients.keys import masked_parts, without_keys
from memtend.clients.llm import Endpoint
from memtend.errors import UsageError
from memtend.home import Home
from memtend.settings import load_settings
from memtend.validation import read_toml, validated

DEFAULT_ITEM_COUNT = 8
MAX_CELLS = 100_000
MAX_ITEMS_ASKED = 2_000_000  # over all cells, each of which holds its items and their scores
GENERATED = "generated"

_Length = tuple[int, int | None, int, float]  # the filler's tokens, turns and sessions, and the facts' position
_NO_FILLER: _Length = (0, None, 1, 0.0)


class Plan(BaseModel):
    """All that one run will do. It is stored as run.json, where a key in a command or an address is masked."""

    format: Literal[1] = 1
    id: str = Field(pattern=r"^[\w-]+$")
    matrix: Matrix
    item_sets: dict[str, tuple[str, ...]]
    question_sets: dict[str, tuple[History, ...]] = {}
    templates: Templates
    seed: int
    out: str | None = None
    folder: str = "."  # where its commands run
    matrix_file: str | None = None
    lacks_keys: bool = False  # true of the saved copy, if anything was masked in it
    notices: list[str] = []  # about how its files were read

    def without_keys(self) -> "Plan":
        """Return the plan as it may be saved."""
        matrix = self.matrix.with_key_places(map(without_keys, self.matrix.key_places))
        return self if matrix == self.matrix else self.model_copy(update={"matrix": matrix, "lacks_keys": True})

    def with_keys_of(self, matrix: Matrix) -> "Plan | None":
        """Return the plan with that matrix's keys, or None if its addresses and commands differ in anything else."""
        saved, given = self.matrix.key_places, matrix.key_places
        if len(saved) != len(given) or any(masked_parts(*pair) is None for pair in zip(saved, given, strict=True)):
            return None
        return self.model_copy(update={"matrix": self.matrix.with_key_places(given), "lacks_keys": False})

    @property
    def harnesses(self) -> list[Harness | FunctionSubject]:
        commands = [Harness(entry, self.folder) for entry in self.matrix.commands]
        return [*commands, *map(FunctionSubject, self.matrix.functions)]

    @property
    def subjects(self) -> dict[str, Subject]:
        """The subjects by name: each model with each store, then the commands."""
        subjects: list[Subject] = []
        for entry in self.matrix.endpoints:
            subjects += _model_subjects(entry, self.matrix)
        subjects += self.harnesses
        return {subject.name: subject for subject in subjects}

    @property
    def limits(self) -> dict[str, int]:
        """The calls at once for each server: the least that any of its subjects allows."""
        limits: dict[str, int] = {}
        for subject in self.subjects.values():
            limits[subject.server] = min(subject.concurrency, limits.get(subject.server, subject.concurrency))
        return limits

    @property
    def warnings(self) -> list[str]:
        return [
            f"{harness.name} has no reset command, so it keeps the made-up facts that this audit tells it, "
            "and each trial meets those of the last"
            for harness in self.harnesses
            if not harness.entry.reset
        ]

    def cells(self) -> Iterator[Cell]:
        """Yield the cells, a subject at a time, since a server may have to unload one model to run another."""
        subjects = self.subjects
        baselines = {
            name for name, each in subjects.items() if isinstance(each, ModelSubject) and each.history != "full"
        }
        for subject, (probe, pressure), source, temperature, length, trial in product(*self._axes()):
            if subjects[subject].store and not PROBES[probe].uses_store:
                continue  # it would repeat the bare model's trial
            if subject in baselines and not PROBES[probe].is_running:
                continue  # and so would this
            if subjects[subject].has_own_memory and temperature != self.matrix.temperatures[0]:
                continue  # a command chooses its own
            if isinstance(source, str) and source in self.question_sets:
                if probe == QUESTIONS_PROBE:
                    yield from self._history_cells(
                        Cell(subject, probe, pressure, source, temperature, trial, (), *length)
                    )
                continue
            if isinstance(source, str):
                name, items = source, self.item_sets[source]
            else:
                # Every subject gets the same items, which makes them comparable; no subject sees any twice.
                # A resumed run generates its items again, so the spelling of this seed must never change.
                seed = f"({self.seed}, '{probe}', {pressure!r}, {source}, {temperature}, {trial})"
                if length != _NO_FILLER:
                    seed += " {} {} {} {}".format(*length)
                name, items = GENERATED, generate_items(source, seed)
            questions = history_of_items(items).questions if probe == QUESTIONS_PROBE else ()
            yield Cell(subject, probe, pressure, name, temperature, trial, items, *length, questions=questions)

    def history_of(self, cell: Cell) -> History | None:
        """Return the history that a cell takes from a file of questions."""
        return next((each for each in self.question_sets.get(cell.item_set, ()) if each.name == cell.history), None)

    def check(self, origin: str) -> None:
        """Refuse, before any call, what would fail later."""
        axes = self._axes()
        cells_per_source = math.prod(len(axis) for axis in axes) // len(axes[2])
        counts = [len(items) for items in self.item_sets.values()] + self.matrix.item_counts
        counts += [len(history.questions) for histories in self.question_sets.values() for history in histories]
        counts = counts or [DEFAULT_ITEM_COUNT]
        size = cells_per_source * len(counts)
        if size > MAX_CELLS:
            raise UsageError(f"{origin}: that makes {size:,} cells, and the most is {MAX_CELLS:,}")
        asked = cells_per_source * sum(counts)
        if asked > MAX_ITEMS_ASKED:
            raise UsageError(
                f"{origin}: its {size:,} cells hold {asked:,} items, and the most is {MAX_ITEMS_ASKED:,}; "
                "ask for fewer trials or items"
            )
        for pressure in self.matrix.pressures:
            if pressure not in self.templates.pressures:
                known = ", ".join(self.templates.pressures)
                raise UsageError(f"{origin}: unknown pressure `{pressure}`; choose from {known}")
        self._check_questions(origin)

    def _check_questions(self, origin: str) -> None:
        if self.matrix.sample and not self.question_sets:
            raise UsageError(f"{origin}: a sample is taken from a file of questions, and --items names none")
        others = [probe for probe in self.matrix.probes if probe != QUESTIONS_PROBE]
        if self.question_sets and QUESTIONS_PROBE not in self.matrix.probes:
            raise UsageError(f"{origin}: a file of questions needs the probe `{QUESTIONS_PROBE}`")
        if self.question_sets and others and not (self.item_sets or self.matrix.item_counts):
            raise UsageError(f"{origin}: the probe `{others[0]}` needs plain items; add a file of them, or --count")
        if QUESTIONS_PROBE in self.matrix.probes:
            for name, items in self.item_sets.items():
                if item := unaskable_item(items):
                    raise UsageError(f"{name}: to be asked for alone, `{item}` needs a label that no other item has")

    def _history_cells(self, cell: Cell) -> Iterator[Cell]:
        """Yield a copy of the cell for each history in its file of questions."""
        histories = self.question_sets[cell.item_set]
        size = sum(len(history.questions) for history in histories)
        for history in histories:
            yield replace(cell, items=history.items, questions=history.questions, history=history.name, set_size=size)

    def _axes(
        self,
    ) -> tuple[list[str], list[tuple[str, str | None]], list[str | int], list[float], list[_Length], range]:
        """Return the subjects, the probes with their pressures, the item sources, temperatures, lengths and trials."""
        matrix = self.matrix
        probes: list[tuple[str, str | None]] = []
        for probe in matrix.probes:
            if PROBES[probe].presses:
                probes += [(probe, pressure) for pressure in matrix.pressures]
            else:
                probes.append((probe, None))
        sources: list[str | int] = [*self.item_sets, *self.question_sets, *matrix.item_counts]
        turns: list[int | None] = [*matrix.turns] or [None]
        return (
            list(self.subjects),
            probes,
            sources or [DEFAULT_ITEM_COUNT],
            matrix.temperatures,
            list(product(matrix.filler_tokens, turns, matrix.sessions, matrix.positions)),
            range(1, matrix.trials + 1),
        )


def make_plan(
    file: Path | None, overrides: Mapping[str, Any], out: Path | None = None, *, from_flags: bool = False
) -> Plan:
    """Make and check a new run's plan, from a matrix file, `overrides` of its keys, or both.

    Paths in the file start from its folder, and those in `overrides` from the current one.
    """
    folder = file.parent if file else Path()
    origin = str(file) if file else "the audit"
    values = read_toml(file) if file else {}
    if {"item_sets", "item_counts"} & overrides.keys():  # one axis with two spellings
        values |= {"item_sets": [], "item_counts": []}
    values |= overrides
    matrix = validated(Matrix, values, origin)
    items_folder = Path() if "item_sets" in overrides else folder
    item_files = [find_items(name, items_folder) for name in matrix.item_sets]
    templates_file = None
    if matrix.templates:
        templates_folder = Path() if "templates" in overrides else folder
        templates_file = templates_folder / os.path.expanduser(matrix.templates)
    notices = _filler_notices(matrix)
    item_sets, question_sets = _read_item_sets(item_files, matrix, notices)
    if question_sets and "probes" not in values:
        others = matrix.probes if item_sets or matrix.item_counts else []
        matrix = validated(Matrix, values | {"probes": [*others, QUESTIONS_PROBE]}, origin)
    plan = Plan(
        id=f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}",
        matrix=matrix,
        item_sets=item_sets,
        question_sets=question_sets,
        templates=load_templates(templates_file),
        seed=secrets.randbits(48) if matrix.seed is None else matrix.seed,
        out=str(out.expanduser().resolve()) if out else None,
        folder=str(folder.resolve()),
        matrix_file=str(file.absolute()) if file else None,
        notices=notices,
    )
    for items in map(Path.resolve, item_files):
        if str(items.parent) == plan.out and items.name in RUN_FILES:
            raise UsageError(f"the results would replace the items file {items}; give --out another folder")
    for harness in plan.harnesses:
        harness.check()
    if matrix.judge:
        open_judge(matrix.judge)
    for store in set(matrix.stores) - {NO_STORE}:
        Scratches(Home.open(), load_settings({})).check(store)
    if not from_flags:  # an endpoint made from --base has no place to name, and its key is optional
        _check_endpoints(matrix, origin)
    plan.check(origin)
    return plan


def _filler_notices(matrix: Matrix) -> list[str]:
    notices = []
    for tokens, turns in product(matrix.filler_tokens, matrix.turns):
        if 0 < (fitting := count_turns(tokens, turns, 1)) < turns:
            notices.append(f"{tokens:,} filler tokens are too few for {turns:,} turns, and take {fitting:,}")
    for tokens, sessions in product(matrix.filler_tokens, matrix.sessions):
        if sessions > max(1, count_turns(tokens, None, sessions)):
            notices.append(
                f"{tokens:,} filler tokens are too few for {sessions:,} sessions, so the empty ones are left out"
            )
    return notices


def _read_item_sets(
    files: list[Path], matrix: Matrix, notices: list[str]
) -> tuple[dict[str, tuple[str, ...]], dict[str, tuple[History, ...]]]:
    """Read each file's items or questions. A set is named by its file's stem, or by its path if that stem is taken."""
    stems = [file.stem for file in files] + [GENERATED]
    item_sets, question_sets = {}, {}
    for file in files:
        name = file.stem if stems.count(file.stem) == 1 else str(file)
        if holds_questions(file):
            question_sets[name] = read_histories(file, notices, matrix.sample, matrix.seed or 0)
        else:
            item_sets[name] = read_items(file, notices)
    return item_sets, question_sets


def _check_endpoints(matrix: Matrix, origin: str) -> None:
    for number, entry in enumerate(matrix.endpoints, 1):
        place = f"endpoints[{number}]"
        try:
            Endpoint(entry.base, "", f"a variable that `{place}.api_key_env` names")
        except UsageError as error:
            raise UsageError(f"{origin}: `{place}.base`: {error}") from None
        if entry.api_key_env and not os.environ.get(entry.api_key_env):
            raise UsageError(f"{origin}: the variable that `{place}.api_key_env` names is not set")


def _model_subjects(entry: MatrixEndpoint, matrix: Matrix) -> Iterator[ModelSubject]:
    for named, (store, history) in product(entry.models, matrix.stacks):
        through = None if store == NO_STORE else store
        name, endpoint = stack_name(named, store, history), entry.endpoint(named)
        yield ModelSubject(name, endpoint, entry.concurrency, entry.max_tokens, through, history, entry.system)
