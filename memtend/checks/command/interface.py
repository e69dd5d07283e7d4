"""Decides whether one of the project's own programs still takes a subcommand or a flag."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import takewhile
from typing import NamedTuple

from memtend.checks.command.declarations import LANGUAGES, Declaration
from memtend.checks.command.mentions import CommandClaim
from memtend.checks.command.programs import Program
from memtend.checks.command.shell import Word, Words
from memtend.checks.command.spellings import is_identifier_in, is_string_in, longest_part, passages
from memtend.checks.command.targets import successor
from memtend.checks.command.tree import ANYWHERE, ROOT, Tree
from memtend.findings import Finding
from memtend.repository import Snapshot
from memtend.repository.languages import is_foreign, is_test, without_prose
from memtend.repository.past import Loss, Version
from memtend.repository.paths import parent

_SUBCOMMAND = re.compile(r"[a-z][a-z0-9_:-]+")
_FLAG = re.compile(r"--?[a-z][a-z0-9_-]+(?==|$)")
_FROM_THE_LIBRARY = ("help", "version", "completion", "--help", "--version")
_COMMAND_LINE_CODE = re.compile(r"(^|[/_])(cli|cmd|commands?|main|args)([/_.]|$)")


class _Missing(NamedTuple):
    """A subcommand at a place in the tree, or a `--flag`."""

    name: str
    place: str = ANYWHERE

    @property
    def is_flag(self) -> bool:
        return self.name.startswith("--")


class Interface:
    """Only a removal counts as proof: plugins, wrappers and generated code can add what no source declares."""

    def __init__(self, program: Program, others: Collection[Program], snapshot: Snapshot) -> None:
        self._program = program
        self._language = LANGUAGES[program.language]
        self._foreign_homes = tuple(f"{other.home}/" for other in others if other.home and other != program)
        self._snapshot = snapshot
        self._declarations = cache(self._parse)
        self._is_spelt_out = cache(self._search)
        self._answers: dict[tuple[str, _Missing, tuple[str, ...]], bool] = {}

    def check(self, uses: Sequence[tuple[CommandClaim, Words]]) -> Iterator[Finding]:
        suspects = [(claim, *found) for claim, arguments in uses for found in self._missing(arguments)]
        losses = self._losses({missing for _, _, missing in suspects})
        reported = set()
        for claim, word, missing in suspects:
            if (loss := losses.get(missing)) and claim not in reported:
                reported.add(claim)
                noun = "flag" if word.text.startswith("-") else "subcommand"
                yield claim.removed(word, noun, loss, self._successor(word, missing, loss))

    def _missing(self, arguments: Words) -> Iterator[tuple[Word, _Missing]]:
        yield from self._missing_subcommand(arguments)
        for word in takewhile(lambda word: word.text != "--", arguments):
            if (match := _FLAG.match(word.text)) and (word.text.startswith("--") or self._program.language == "go"):
                flag = "--" + match[0].lstrip("-")
                if flag not in _FROM_THE_LIBRARY and not self._is_spelt_out(flag):
                    yield Word(word.start, match[0]), _Missing(flag)

    def _missing_subcommand(self, arguments: Words) -> Iterator[tuple[Word, _Missing]]:
        place = ROOT
        for word in takewhile(lambda word: _SUBCOMMAND.fullmatch(word.text), arguments):
            if self._tree.is_leaf(place) or word.text in _FROM_THE_LIBRARY:
                return
            if (reached := self._tree.step(place, word.text)) is None:
                if self._tree.is_complete(place) or not self._is_spelt_out(word.text):
                    yield word, _Missing(word.text, place)
                return
            place = reached

    def _search(self, name: str) -> bool:
        """Whether the name may live on in an idiom that we do not know: as any string, or as an identifier nearby."""
        stem = longest_part(name).encode()
        derives_names = self._program.language != "go" or any(b"kong" in self._sources[f] for f in self._declaring)
        nearby = (file for file in self._declaring if derives_names and stem in self._sources[file].lower())
        anywhere = (file for file, content in self._sources.items() if stem in content)
        return any(is_identifier_in(name, self._code(file)) for file in nearby) or any(
            is_string_in(name, self._snapshot.read(file)) and is_string_in(name, self._code(file)) for file in anywhere
        )

    def _losses(self, wanted: set[_Missing]) -> dict[_Missing, Loss]:
        survey = self._snapshot.past.survey(self._declaring_ever) if wanted else ()
        versions = sorted(found for found in survey if self._language.marker.search(found[1]))
        texts = [(version, content.decode(errors="replace")) for version, content in versions]
        losses = {missing: self._loss(missing, texts) for missing in wanted}
        return {missing: loss for missing, loss in losses.items() if loss and not self._has_moved_out(missing.name)}

    def _loss(self, missing: _Missing, texts: list[tuple[Version, str]]) -> Loss | None:
        """The newest version to declare it is the one to follow, whatever its file was called before."""
        version = next((version for version, text in texts if self._declares(version.path, text, missing)), None)
        if version is None:
            return None
        holds = partial(self._declares, version.path, missing=missing)
        if holds(self._snapshot.read(version.path)):
            return None
        loss = self._snapshot.past.loss(version.path, holds, version.commit)
        if loss and (moved := self._snapshot.past.moved(loss)):
            return replace(loss, path=moved.path, after=self._snapshot.past.read(moved))
        return loss

    def _declares(self, path: str, text: str, missing: _Missing) -> bool:
        """Parsing is slow, so versions that mention the name in the same words share one answer."""
        key = (path, missing, passages(missing.name, text))
        if key[2] and key not in self._answers:
            self._answers[key] = any(self._is_match(found, missing) for found in self._declarations(path, text))
        return self._answers.get(key, False)

    def _is_match(self, found: Declaration, missing: _Missing) -> bool:
        if found.is_flag or missing.is_flag:
            return found.name == missing.name
        return self._tree.declares(found, missing.place, missing.name)

    def _has_moved_out(self, name: str) -> bool:
        """Whether another package of the repository, which the program may draw on, declares it."""
        files = self._snapshot.paths.files if self._program.root else ()
        outside = sorted(file for file in files if self._is_source(file) and not self._is_own(file))
        return any(
            self._declares(file, content.decode(errors="replace"), _Missing(name))
            for file, content in self._snapshot.contents(outside)
            if self._language.marker.search(content)
        )

    def _successor(self, word: Word, missing: _Missing, loss: Loss) -> str | None:
        before, after = (
            {d.name: d.body for d in self._declarations(loss.path, text) if d.name and d.is_flag == missing.is_flag}
            for text in (loss.before, loss.after)
        )
        new = successor(missing.name, before, after)
        if new and missing.is_flag:
            return new.removeprefix("" if word.text.startswith("--") else "-") if self._is_spelt_out(new) else None
        return new if new and self._tree.step(missing.place, new) else None

    def _parse(self, path: str, text: str) -> list[Declaration]:
        return self._language.declarations(without_prose(path, text))

    def _code(self, file: str) -> str:
        return self._snapshot.sources.code(file)

    def _is_source(self, file: str) -> bool:
        if not file.endswith(self._language.extensions) or f"{file}/".startswith(self._foreign_homes):
            return False
        return not is_test(file) and not is_foreign(file)

    def _is_own(self, file: str) -> bool:
        return file.startswith(posixpath.join(self._program.root, "")) and self._is_source(file)

    @cached_property
    def _tree(self) -> Tree:
        return Tree(found for file in self._declaring for found in self._language.declarations(self._code(file)))

    @cached_property
    def _sources(self) -> dict[str, bytes]:
        return dict(self._snapshot.contents(sorted(filter(self._is_own, self._snapshot.paths.files))))

    @cached_property
    def _declaring(self) -> list[str]:
        return [file for file, content in self._sources.items() if self._language.marker.search(content)]

    @cached_property
    def _declaring_ever(self) -> list[str]:
        """Reading every old file would be slow, so of the deleted ones only those in likely places are read."""
        folders = {parent(file) for file in self._declaring}
        others = filter(self._is_own, self._snapshot.history.paths.files - set(self._declaring))
        likely = (
            f for f in others if _COMMAND_LINE_CODE.search(f) or (parent(f) in folders and f not in self._sources)
        )
        return [*self._declaring, *sorted(likely)]
