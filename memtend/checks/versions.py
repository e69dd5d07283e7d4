"""Versions of languages, tools and libraries, against the ranges that the manifests give.

    Requires Python 3.9 or later.       stale when pyproject.toml says `>=3.12`
    We use Python 3.13.                 holds, since that range admits it

A version that is kept anywhere else, such as in a Dockerfile or a workflow, is checked as a value.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from memtend.checks.base import Break, Context, project_folder
from memtend.checks.numbers import NumberClaim
from memtend.checks.products import packages_called
from memtend.code.languages import is_sample, is_test
from memtend.code.manifests import Requirement, manifests_among, requirements
from memtend.code.ranges import Range, Version, parse_version
from memtend.findings import Finding
from memtend.git import Snapshot
from memtend.git.paths import parent
from memtend.memory import Form

_Required = list[tuple[str, Requirement]]
# A framework goes by its vendor's name, and has the version of its main package.
_MAIN_PACKAGES = ("{0}/{0}", "{0}/framework", "{0}/framework-bundle", "{0}/core", "@{0}/core")


def check_versions(claims: Sequence[NumberClaim], context: Context) -> Iterator[Finding]:
    manifests = _Manifests(context.snapshot)
    for claim in claims:
        if not claim.subject or not re.fullmatch(r"\d{1,3}(\.\d{1,3}){0,2}", claim.text):
            continue
        if claim.text == "0" or re.search(r"[a-z]:$", claim.before):  # a count, or an image's tag
            continue
        if not (required := manifests.requiring(claim)):
            continue
        is_minimum = claim.is_minimum(context)
        required = [(file, wanted) for file, wanted in required if not (is_minimum and wanted.is_pin)]
        if required and not any(_satisfies(claim, wanted, is_minimum=is_minimum) for _, wanted in required):
            yield from _contradicted(claim, required, context)


class _Manifests:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def requiring(self, claim: NumberClaim) -> _Required:
        """What the manifests of the memory's own project say of the claim's subject, or else those above it."""
        packages = packages_called(claim.subject)
        if self._by_package.keys().isdisjoint(packages):
            packages = tuple(shape.format(packages[0]) for shape in _MAIN_PACKAGES)
        found = [entry for package in packages for entry in self._by_package.get(package, ())]
        folder = project_folder(claim.memory)
        own = [(file, wanted) for file, wanted in found if file.startswith(folder)]
        return own or [(file, wanted) for file, wanted in found if folder.startswith(f"{parent(file)}/".lstrip("/"))]

    @cached_property
    def _by_package(self) -> dict[str, _Required]:
        found = defaultdict(list)
        files = [f for f in manifests_among(self._snapshot.paths.files) if not is_test(f) and not is_sample(f)]
        for file in sorted(files, key=lambda file: file.count("/")):
            for requirement in requirements(file, self._snapshot.read(file)) or ():
                if requirement.version:
                    found[requirement.name].append((file, requirement))
        return found


def _version(claim: NumberClaim, package: str) -> Version:
    version = parse_version(claim.text)
    if package == "java" and version[0] == 1:
        return version[1:2] or version
    return version[:1] if version[1:] == (0,) else version  # "SQLAlchemy 2.0" names a generation


def _satisfies(claim: NumberClaim, requirement: Requirement, *, is_minimum: bool) -> bool:
    admitted, version = Range(requirement.version), _version(claim, requirement.name)
    return not admitted.starts_after(version) if is_minimum else admitted.admits(version)


def _contradicted(claim: NumberClaim, required: _Required, context: Context) -> Iterator[Finding]:
    if claim.is_dating(context):
        return
    file, requirement = min(required, key=lambda entry: Range(entry[1].version).lowest)
    is_minimum, version = claim.is_minimum(context), _version(claim, requirement.name)

    def held(text: str) -> bool:
        olds = [old for old in requirements(file, text) or () if old.name == requirement.name and old.version]
        return any(_satisfies(claim, old, is_minimum=is_minimum) for old in olds)

    loss = context.snapshot.past.loss(file, held)
    lowest = Range(requirement.version).lowest[: claim.text.count(".") + 1]
    is_raised = lowest > parse_version(claim.text)
    # A range says where it starts, and not which patch release is installed.
    is_known = is_minimum or len(lowest) < 3 or requirement.version.lstrip("=v ")[:1].isdigit()
    edits = (claim.edit(".".join(map(str, lowest))),) if is_raised and is_known else ()
    detail = f"{file} gives {claim.subject.rpartition(' ')[2]} {requirement.version}"
    if loss:
        is_weak = claim.before.endswith("@")  # it may be installed by hand, beside the project's own
        yield context.weigh(claim, Break(f"{detail}, changed {loss.when}", loss.commit, (file,), edits, is_weak))
    elif requirement.is_pin and claim.memory.form in (Form.HEADING, Form.LINE, Form.CODE):
        return  # a pin says what developers run, and does not stop a command from choosing another
    # With no history, a whole number may be a count, and a later one or a 0.x may be the product's own version.
    elif ("." in claim.text and version[0] > 0) or (is_raised and claim.is_beside_subject and version > (1,)):
        yield context.contradict(claim, detail, file, edits)
