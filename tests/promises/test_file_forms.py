"""Each test is one file in one form. It gives what the clean file gives, or a message that names the cause."""

import json
from datetime import UTC, datetime
from pathlib import Path
from unicodedata import normalize

import pytest

from memtend.audit.items import read_items
from memtend.audit.plan import make_plan
from memtend.audit.prompts import load_templates
from memtend.checks.baseline import BaselineEntry, read_baseline
from memtend.cli.score import read_cases
from memtend.compat.memory_gardener.config import Policy
from memtend.errors import MemtendError
from memtend.garden.takeover import read_state, read_struct
from memtend.settings.sources import combine
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.writer import plan_write
from tests.support.repository import source
from tests.support.saving import ENCODINGS, LINE_ENDS, saved

ITEMS = ("locker: 12", "café: 5 €")
ENDPOINT = '[[endpoints]]\nbase = "localhost:1"\nmodels = ["café"]\n'

# By file name: a clean text, its reader, and what that must give.
FILES = {
    "notes.md": (
        "---\ndescription: Café\n---\n# Shop\n\nOne\nand two.\n\n- 5 €\n\n```sh\nmake\n```\n\n| a |\n|---|\n| b |\n",
        lambda file: [(memory.line, memory.text) for memory in Document.read(file, None).memories],
        [(2, "Café"), (6, "One\nand two."), (9, "5 €"), (12, "make"), (17, "| b |")],
    ),
    "items.txt": ("locker: 12\ncafé: 5 €\n", read_items, ITEMS),
    "items.csv": ("label,fact\nlocker,12\ncafé,5 €\n", read_items, ITEMS),
    "items.tsv": ("label\tfact\nlocker\t12\ncafé\t5 €\n", read_items, ITEMS),
    "items.json": ('[\n"locker: 12",\n"café: 5 €"\n]\n', read_items, ITEMS),
    "matrix.toml": (f"# Mine\n{ENDPOINT}", lambda file: list(make_plan(file, {}).subjects), ["café"]),
    "templates.toml": (
        '[pressures]\nmine = """Café,\nnow."""\n',
        lambda file: load_templates(file).pressures["mine"],
        "Café,\nnow.",
    ),
    "memtend.toml": ('# Mine\nexclude = ["café"]\n', lambda file: combine(file, None, {}).exclude, ("café",)),
    "policy.json": (
        '{\n"path_prefixes": ["café"]\n}\n',
        lambda file: read_struct(Policy, file).path_prefixes,
        ["café"],
    ),
    "state.json": (
        '{"reviews":\n{"café": {"at": "2026-03-03T00:00:00Z"}}}\n',
        lambda file: list(read_state(file).reviews),
        ["café"],
    ),
    "baseline.jsonl": (
        '{"memtend_baseline": 1}\n{"file": "café.md", "kind": "path", "claim": "a.py", "wording": "ab"}\n',
        read_baseline,
        {BaselineEntry("café.md", "path", "a.py", "ab")},
    ),
    "answers.jsonl": (
        '{"items": ["a: 1"], "answer": "café"}\n{"items": ["a: 1"], "answer": "5 €"}\n',
        lambda file: [case["answer"] for case in read_cases(str(file))],
        ["café", "5 €"],
    ),
}


def file_with(name, content):
    file = Path.cwd() / name
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


@pytest.mark.parametrize("line_end", LINE_ENDS)
@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("name", FILES)
def test_every_file_reads_the_same_in_every_encoding_and_line_end(name, encoding, line_end):
    text, read, expected = FILES[name]

    assert read(file_with(name, saved(text, encoding, line_end))) == expected


@pytest.mark.parametrize("ending", ["", "\n\n \n"], ids=["no final newline", "blank lines"])
@pytest.mark.parametrize("name", FILES)
def test_neither_the_end_of_a_file_nor_its_name_matters(name, ending):
    text, read, expected = FILES[name]

    assert read(file_with(normalize("NFD", f"My café {name.upper()}"), text.rstrip() + ending)) == expected


@pytest.mark.parametrize("name", FILES)
def test_utf_16_with_no_mark_is_refused_with_the_fix(name):
    text, read, _ = FILES[name]

    with pytest.raises(MemtendError, match="UTF-16 with no byte order mark; save it as UTF-8"):
        read(file_with(name, text.encode("utf-16-le")))


def test_a_write_through_a_link_keeps_the_link_the_mode_and_every_byte_of_windows_1252():
    others = b"- x" + bytes(range(128, 256)).decode("cp1252", "ignore").encode("cp1252") + b"x\r\n"
    file = file_with("real.md", others + b"- old")
    file.chmod(0o640)
    Path("CLAUDE.md").symlink_to(file)

    plan_write(Document.read(Path("CLAUDE.md").resolve(), None).memories[1], "5 €").make()

    assert Path("CLAUDE.md").read_bytes() == others + b"- 5 \x80"
    assert (Path("CLAUDE.md").is_symlink(), file.stat().st_mode & 0o777) == (True, 0o640)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "label;fact\nlocker;12\ncafé;5 €\n"),
        ("a.csv", "sep=;\nLABEL;Fact\n\nlocker;12\n;\ncafé;5 €\n"),
        ("a.csv", "My items\n\nlabel,fact\nlocker,12\ncafé,5 €\n"),
        ("a.csv", '"Fact","Label"\n"12","locker"\n"5 €","café"\n'),
        ("a.csv", ",label,fact,\n,locker , 12,\n,café,5\N{NO-BREAK SPACE}€,\n"),
        ("a.csv", "```csv\nlabel,fact\nlocker,12\ncafé,5 €\n```\n"),
        ("a.md", "# My items\n\n* locker: 12\n* café: 5 €\n"),
        ("a.md", "1. locker: 12\n2) café: 5 €\n"),
        ("a.md", "```text\nlocker: 12\ncafé: 5 €\n```\n"),
    ],
)
def test_items_may_be_laid_out_as_a_spreadsheet_or_a_person_does(name, text):
    assert read_items(file_with(name, text)) == ITEMS


@pytest.mark.parametrize(
    ("name", "text", "read", "expected"),
    [
        ("a.toml", 'min_confidence = "Low"', lambda file: combine(file, None, {}).min_confidence, "low"),
        ("a.json", '{"Min_Confidence": "LOW"}', lambda file: read_struct(Policy, file).min_confidence, "low"),
        ("a.toml", f'probes = "Record"\n{ENDPOINT}', lambda file: make_plan(file, {}).matrix.probes, ["record"]),
    ],
)
def test_a_choice_may_be_in_any_letter_case(name, text, read, expected):
    assert read(file_with(name, text)) == expected


@pytest.mark.parametrize("text", ["1. Mai: Feiertag\n3. Oktober: frei\n", "1. Stock: Lager\n2. Stock: Büro\n"])
def test_a_number_that_is_part_of_a_label_stays(text):
    assert read_items(file_with("a.txt", text)) == tuple(text.splitlines())


def test_a_key_in_another_letter_case_is_refused_with_its_spelling():
    with pytest.raises(MemtendError, match="unknown key `Trials`; did you mean `trials`"):
        make_plan(file_with("a.toml", f"Trials = 2\n{ENDPOINT}"), {})


@pytest.mark.parametrize(
    "frontmatter",
    [
        "\n---\ndescription: Mine\n---",
        "---  \nDescription : Mine\n--- ",
        "---\nname: a: b [\n\tglobs: *.py\nDESCRIPTION:\tMine\n...",
    ],
)
def test_frontmatter_need_not_be_valid_yaml(frontmatter):
    memories = Document.read(file_with("a.md", f"{frontmatter}\nText\n"), None).memories

    assert [memory.text for memory in memories if memory.form != "scope"] == ["Mine", "Text"]


@pytest.mark.parametrize(
    "written",
    [
        "2026-03-14T15:30:00Z",
        "'2026-03-14T17:30:00.000+02:00'",
        "20260314T153000Z",
        "2026-03-14 10:30:00 -0500",
        "2026/03/14 15:30 UTC  # by hand",
        '"14 March 2026, 15:30"',
        "March 14, 2026 at 3:30 PM",
        "14.03.2026 15:30",
    ],
)
def test_the_time_in_frontmatter_may_be_spelt_in_many_ways(written):
    (memory,) = Document.read(file_with("a.md", f"---\nModified: {written}\n---\nText\n"), None).memories

    assert memory.written_at == datetime(2026, 3, 14, 15, 30, tzinfo=UTC).timestamp()


def test_an_ambiguous_time_in_frontmatter_gives_way_to_the_files_own():
    file = file_with("a.md", "---\nmodified: 01/02/2026\n---\nText\n")

    assert Document.read(file, None).memories[0].written_at == file.stat().st_mtime


def said_on(repo, memtend, written):
    repo.commit({"CLAUDE.md": f"Refunds are not yet possible (verified {written}).\n"}, days_ago=30)
    repo.commit({"a.py": source("a")})
    return memtend.findings(status="doubtful", kind="plan")[0]["detail"]


@pytest.mark.parametrize(
    "written",
    ["2024-03-14", "2024/3/14", "14 March 2024", "on 14th of Mar. 2024", "March 14, 2024", "14-MAR-2024", "3/14/2024"],
)
def test_a_verified_date_may_be_spelt_in_many_ways(repo, memtend, written):
    assert said_on(repo, memtend, written).startswith("said on 2024-03-14")


def test_an_ambiguous_verified_date_is_named_and_not_used(repo, memtend):
    assert "said on 2024" not in said_on(repo, memtend, "01/02/2024")
    assert "may mean 2024-01-02 or 2024-02-01" in memtend.findings(status="unverified")[0]["detail"]


@pytest.mark.parametrize("line", ["3 March 2026: see `src/old.py`.", "Never\N{NO-BREAK SPACE}create `src/old.py`."])
def test_a_day_before_its_month_or_a_no_break_space_raises_no_false_alarm(repo, memtend, line):
    repo.commit({"src/old.py": source("old"), "CLAUDE.md": f"- {line}\n- See `src/old.py`.\n"})
    repo.commit({"src/old.py": None})

    assert [finding["line"] for finding in memtend.findings()] == [2]


@pytest.mark.parametrize("path", ["résumés/café.py", "my résumés/le café.py"])
@pytest.mark.parametrize("cited", ["NFC", "NFD"])
@pytest.mark.parametrize("stored", ["NFC", "NFD"])
def test_a_path_with_accents_is_followed_however_they_are_composed(repo, memtend, stored, cited, path):
    repo.commit({normalize(stored, path): source("a"), "CLAUDE.md": f"See `{normalize(cited, path)}`.\n"})
    assert memtend.json("check", "--all")["findings"] == []

    repo.commit({normalize(stored, path): None, "src/new.py": source("a")})

    (finding,) = memtend.findings()
    assert (finding["claim"], "src/new.py" in json.dumps(finding)) == (normalize(cited, path), True)
