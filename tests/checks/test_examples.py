"""The example that opens each kind's module is what `check` really says."""

import importlib
import re

import pytest

from memtend.checks.runner import checkers
from tests.support.repository import source

KINDS = {type(checker).__module__.rpartition(".")[2]: checker.kind for checker in checkers()}
SHA = "1a2b3c4"
CART = "def load_cart(user):\n    rows = query(user.id)\n    return Cart(rows)\n"
LEDGER = "".join(f"// line {number}\n" for number in range(1, 40)) + "fn settle_batch() {}\n"
NOTES = ".claude/agent-memory-local/reviewer"

# Where the note is if it is private to this machine, and the subject of the change if that is the proof.
PRIVATE = {"checkouts": "CLAUDE.local.md", "indexes": f"{NOTES}/MEMORY.md"}
SUBJECTS = {"pull_requests": "Add exports (#412)", "branches": "Merge branch 'feature/export'"}

# For each module: the files as they are when the note is written, and the change that its docstring describes.
HISTORIES = {
    "paths": ({"src/db.py": source("db")}, {"src/db.py": None, "src/storage/db.py": source("db")}),
    "names": ({"cart.py": CART}, {"cart.py": CART.replace("load_cart", "fetch_cart")}),
    "commands": ({"Makefile": "seed:\n\t./seed.sh\n"}, {"Makefile": "populate:\n\t./seed.sh\n"}),
    "globs": ({"server/billing/tax.php": source("tax")}, {"server": None, "app/billing/tax.php": source("tax")}),
    "lines": ({"src/ledger.rs": LEDGER}, {"src/ledger.rs": "// new\n" * 30 + LEDGER}),
    "values": ({"limits.py": "MAX_UPLOADS = 12\n"}, {"limits.py": "MAX_UPLOADS = 20\n"}),
    "counts": ({f"commands/{name}.py": name for name in ("add", "pay", "ship")}, {"commands/undo.py": "undo"}),
    "lists": ({"i18n/en.json": "{}", "i18n/de.json": "{}"}, {"i18n/fr.json": "{}"}),
    "dependencies": (
        {"package.json": '{"devDependencies": {\n"@biomejs/biome": "^1.9.0"\n}}'},
        {"package.json": '{"devDependencies": {\n"eslint": "^9.0.0"\n}}'},
    ),
    "commits": ({}, {}),
    "retirement": ({"README.md": "# Shop\n"}, {"README.md": "# Shop\n\nThis project is archived.\n"}),
    "deadlines": ({}, {}),
    "pull_requests": ({}, {}),
    "checkouts": ({}, {}),
    "branches": ({}, {}),
    "indexes": ({}, {f"{NOTES}/feedback_testing.md": "Mocks hid a fault.\n"}),
    "plans": ({}, {"src/export.py": source("export")}),
}


def example_in(module):
    docstring = importlib.import_module(f"memtend.checks.{module}").__doc__
    return dict(re.findall(r"^ *(Note|Change|Finding|Repair): +(.+)", docstring, re.MULTILINE))


def test_every_kind_opens_with_an_example():
    assert [module for module in KINDS if not example_in(module).keys() >= {"Note", "Change", "Finding"}] == []


@pytest.mark.parametrize("module", HISTORIES)
def test_the_example_gives_its_finding_and_its_repair(repo, memtend, module):
    example, (files, change) = example_in(module), HISTORIES[module]
    first = repo.commit({**files, ".gitignore": "\n".join(PRIVATE.values())}, message="Add retries", days_ago=2)
    repo.commit({PRIVATE.get(module, "CLAUDE.md"): example["Note"].replace(SHA, first[:10]) + "\n"}, days_ago=1)
    last = repo.commit(change, message=SUBJECTS.get(module, 'Revert "Add retries"'))

    (finding,) = memtend.findings(status=example["Finding"].partition(":")[0], kind=KINDS[module])

    detail = re.sub(r"\d{4}-\d\d-\d\d", "2025-01-01", finding["detail"]).replace(last[:7], SHA)
    assert f"{finding['status']}: {detail}" == example["Finding"]
    repairs = [example["Note"].replace(edit["find"], edit["replace"]) for edit in finding["edits"]]
    assert repairs == ([example["Repair"]] if "Repair" in example else [])
