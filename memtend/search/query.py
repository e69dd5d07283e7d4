"""What to look for on behalf of one memory."""

import math
import re
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from memtend.checks.base import project_folder
from memtend.checks.mentions import Mentions, TextKind
from memtend.checks.places import PathClaim, anywhere, path_claims, places
from memtend.checks.wording import cues_of
from memtend.code.manifests import manifests_among
from memtend.code.runners import FORMATS
from memtend.code.shell import Command, commands
from memtend.code.words import is_compound
from memtend.git.paths import name, parent, upwards
from memtend.models import Form, Memory
from memtend.search.index import SearchIndex
from memtend.search.terms import terms_in, terms_of, words_in
from memtend.secrets import MASK, masked

# How much a term counts, by where the memory has it.
_NAME, _PART_OF_NAME, _PROSE, _ABOVE = 1.5, 1.0, 0.8, 0.4
# A term in this many pieces tells nothing. Were it a share of the repository, any commit would change every score.
_COMMON = 8192
_MAX_TERMS = 48
_MAX_NAMES = 8
_MAX_CHARACTERS = 4000

_BUILD_FILES = {"Rakefile", "Package.swift", "CMakeLists.txt"}.union(*(runner.names for runner in FORMATS.values()))


class Query:
    """A memory's terms, names and paths, as they stand to one repository."""

    def __init__(self, memory: Memory, index: SearchIndex) -> None:
        self.memory = memory
        self.index = index
        text = masked(memory.text, above=(*memory.headings, *memory.lead)).replace(MASK, "")
        self.mentions = Mentions(replace(memory, text=text[:_MAX_CHARACTERS]))

    @cached_property
    def names(self) -> list[str]:
        """The words that are written as code, or as the name of a product is."""
        found = []
        for mention in self.mentions.names:
            is_joined_prose = mention.text_kind is TextKind.PROSE and "-" in mention.text.lstrip("-")[1:]
            if mention.text.startswith("--") or not is_joined_prose or is_compound(mention.text):
                found.append(mention.text)
        # The last part of `Contract/Provider` or `\App\Provider`, which is neither a file nor a plain name.
        tails = [re.search(r"[/\\](\w+)$", span.text) for span in self.mentions.code]
        found += [tail[1] for tail in tails if tail and is_compound(tail[1])]
        return list(dict.fromkeys(found))

    @cached_property
    def emphasis(self) -> dict[str, float]:
        """How much the memory makes of each term. What stands above it says what it is about."""
        memory = self.memory
        skill = [name(parent(memory.file))] if name(memory.file) == "SKILL.md" else []
        context = [*skill, *memory.headings[-2:], *memory.lead[-2:], *memory.folders[-1:]]
        above = masked("\n".join(context)).replace(MASK, "")
        emphasis = dict.fromkeys(_telling_terms(above[-_MAX_CHARACTERS:]), _ABOVE)
        emphasis |= dict.fromkeys(_telling_terms(self.mentions.memory.text), _PROSE)
        code = " ".join([*self.names, *(span.text for span in self.mentions.code if memory.form is not Form.CODE)])
        emphasis |= dict.fromkeys(_telling_terms(code), _PART_OF_NAME)
        for word in words_in(code):
            emphasis |= {whole: _NAME for whole in terms_of(word)[:1] if whole in emphasis}
        return emphasis

    @cached_property
    def own_terms(self) -> set[str]:
        """The terms of the memory's own text."""
        return {term for term, emphasis in self.emphasis.items() if emphasis > _ABOVE}

    @cached_property
    def weights(self) -> dict[str, float]:
        """The terms that are worth looking for, with the weightiest first. Rare ones weigh more."""
        weights = {}
        for term, emphasis in self.emphasis.items():
            if uses := self.index.uses(term) or self.index.uses(term, "path"):
                weights[term] = emphasis * max(math.log2(_COMMON / (uses + 4)), 0.5)
        return dict(sorted(weights.items(), key=lambda pair: (-pair[1], pair[0]))[:_MAX_TERMS])

    @cached_property
    def name_terms(self) -> list[str]:
        """The rarest of the terms that stand for a whole name."""
        return [term for term in self.weights if self.emphasis[term] == _NAME][:_MAX_NAMES]

    @cached_property
    def commands(self) -> list[Command]:
        """Its code, read as lines of shell."""
        lines = [line for span in self.mentions.code for line in span.text.split("\n")]
        return [command for line in lines for command in commands(line, 0)]

    @cached_property
    def paths(self) -> dict[PathClaim, list[str]]:
        """Each path that the memory gives, with the files or folders that it may mean. A missing one has none."""
        snapshot = self.index.snapshot
        found = {}
        for claim in path_claims(self.mentions):
            here = [place for place in places(claim, snapshot) if place.path in snapshot.paths]
            meant = [place.path for place in here[:1] or anywhere(claim, snapshot.paths, snapshot)]
            if meant or claim.is_unmistakable:
                found[claim] = meant
        return found

    @cached_property
    def cited(self) -> set[str]:
        """The files that the memory cites, or that are in a folder that it cites."""
        paths, files = self.index.snapshot.paths, set()
        for meant in self.paths.values():
            for path in filter(None, meant[:3]):
                files.update(paths.under(path) or [path])
        return files

    @cached_property
    def home(self) -> str:
        """The folder that the memory speaks for, with its last slash; empty for the whole repository."""
        return project_folder(self.memory)

    @cached_property
    def project_files(self) -> list[str]:
        """The manifests and lists of tasks that govern that folder."""
        paths, files = self.index.snapshot.paths, []
        for folder in upwards(self.home.rstrip("/")):
            files += [path for path in paths.children(folder) if path in paths.files]
        return list(dict.fromkeys([*manifests_among(files), *(path for path in files if name(path) in _BUILD_FILES)]))


def _telling_terms(text: str) -> set[str]:
    """The terms of a text, but for those of the commonest words of its language."""
    common = (cues_of("en") if text.isascii() else cues_of()).pattern("common")
    words = [word for word in words_in(re.sub(r"\w+://\S+", " ", text)) if not common.fullmatch(word.lower())]
    # Code would write "retry limit" as one word.
    joined = [terms_of(f"{one}_{other}")[:1] for one, other in pairwise(words) if f"{one}{other}".isascii()]
    return terms_in(" ".join(words)).union(*joined)
