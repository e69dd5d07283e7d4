"""Decides whether a named library or tool is one that the project has dropped."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice

from memtend.checks.base import Context
from memtend.checks.dependency.managers import ManagerClaim, check_managers, manager_claims
from memtend.checks.dependency.mentions import KIND, DependencyClaim, dependency_claims
from memtend.checks.dependency.traces import is_provided, may_be_indirect, still_used
from memtend.checks.manifests import manifests_among, requirements
from memtend.checks.products import PRODUCTS, Product
from memtend.checks.surroundings import predates
from memtend.findings import Finding, Status
from memtend.reading import Reading
from memtend.repository import Snapshot
from memtend.repository.languages import is_test
from memtend.repository.past import Loss

MAX_OLD_MANIFESTS = 500


class DependencyChecker:
    kind = KIND

    def extract(self, reading: Reading) -> Iterator[DependencyClaim | ManagerClaim]:
        yield from dependency_claims(reading)
        yield from manager_claims(reading)

    def check(self, claims: Sequence[DependencyClaim | ManagerClaim], context: Context) -> Iterator[Finding]:
        yield from check_managers([c for c in claims if isinstance(c, ManagerClaim)], context.snapshot)
        yield from _check_packages([c for c in claims if isinstance(c, DependencyClaim)], context)


def _check_packages(claims: Sequence[DependencyClaim], context: Context) -> Iterator[Finding]:
    snapshot = context.snapshot
    declared = _declared_now(snapshot)
    if declared is None:
        return
    named = {claim.product for claim in claims}
    missing = {p for p in named if declared.isdisjoint(p.packages) and not is_provided(p, declared)}
    losses = _losses(missing, snapshot)
    successors = {product: _successor(product, loss, declared) for product, loss in losses.items()}
    dropped = {p for p in losses if successors[p] or not may_be_indirect(p, declared, snapshot)}
    dropped -= still_used(dropped, snapshot)
    for claim in claims:
        if claim.product in dropped:
            loss, successor = losses[claim.product], successors[claim.product]
            if claim.says_used or predates(claim, loss, context):
                yield _dropped(claim, loss, successor)


def _declared_now(snapshot: Snapshot) -> set[str] | None:
    """None if a manifest is malformed, since any package might be in that one."""
    declared: set[str] = set()
    for file in manifests_among(snapshot.paths.files):
        found = requirements(file, snapshot.read(file))
        if found is None and not is_test(file) and "template" not in file:
            return None
        declared.update(requirement.name for requirement in found or ())
    return declared


def _declared_in(path: str, text: str) -> set[str]:
    return {requirement.name for requirement in requirements(path, text) or ()}


def _declares(product: Product, path: str, text: str) -> bool:
    return not _declared_in(path, text).isdisjoint(product.packages)


def _losses(products: Collection[Product], snapshot: Snapshot) -> dict[Product, Loss]:
    """For those that a manifest once had, the latest change that took each out of one."""
    files = [file for file in manifests_among(snapshot.history.paths.files) if not is_test(file)] if products else []
    losses: dict[Product, dict[str, Loss | None]] = {product: {} for product in products}
    for (commit, path), content in islice(snapshot.past.survey(files), MAX_OLD_MANIFESTS):
        text = content.decode("utf-8", "replace")
        folded = text.lower().replace("_", "-")
        for product, by_file in losses.items():
            is_named = path not in by_file and any(package in folded for package in product.packages)
            if is_named and _declares(product, path, text):
                by_file[path] = snapshot.past.loss(path, partial(_declares, product, path), commit)
    return {
        product: min(found, key=lambda loss: loss.commit.position if loss.commit else -1)
        for product, by_file in losses.items()
        if (found := [loss for loss in by_file.values() if loss])
    }


def _successor(product: Product, loss: Loss, declared: set[str]) -> Product | None:
    """The one product with the same job that the same change added, if the project still has it."""
    added = (_declared_in(loss.path, loss.after) - _declared_in(loss.path, loss.before)) & declared
    rivals = {
        rival.packages[0]: rival
        for rival in reversed(PRODUCTS.values())  # so that a product's first name wins
        if product.job and rival.job == product.job and not added.isdisjoint(rival.packages)
    }
    return rivals.popitem()[1] if len(rivals) == 1 else None


def _dropped(claim: DependencyClaim, loss: Loss, successor: Product | None) -> Finding:
    if successor is None:
        return claim.finding(Status.STALE, f"dropped from {loss.path} {loss.when}", **loss.evidence)
    detail = f"replaced by {successor.name} in {loss.path} {loss.when}"
    replacement = _replacement(claim, successor)
    return claim.finding(Status.STALE, detail, edits=(claim.edit(replacement),) if replacement else (), **loss.evidence)


def _replacement(claim: DependencyClaim, successor: Product) -> str | None:
    """None where swapping the name would leave a falsehood: in a command, a directive, or before a version."""
    text, end = claim.memory.text, claim.start + len(claim.text)
    if successor.name.lower() in text.lower() or text[end:].lstrip("*` v(@")[:1].isdigit():
        return None
    code = next((span for span in Reading(claim.memory).code if span.start <= claim.start < span.end), None)
    if claim.text.lower() != claim.product.name.lower() or (code and code.text != claim.text):
        return None
    return successor.packages[0] if code else successor.name
