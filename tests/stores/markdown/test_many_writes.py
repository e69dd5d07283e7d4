"""Many answers about one file: one write, and undone in any order."""

import os
import struct
from dataclasses import replace
from random import Random

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from memtend.errors import ConflictError
from memtend.stores.markdown import document
from memtend.stores.markdown.changes import Extent
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.writer import Request, plan_undo, plan_write, plan_writes, with_key
from tests.stores.markdown.test_properties import notes, words

pytestmark = pytest.mark.slow

TABLE = "Intro.\n\n| h |\n|---|\n| w1w |\n| w2w |\n\nNext paragraph.\n"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("many").resolve() / "notes.md"


def write_together(file, answers):
    """Gives the write, and the memory for each key that it carried out."""
    memories = {m.text: m for m in Document.read(file, None).memories}
    requests = [Request(text, memories[text], new) for text, new in answers.items() if text in memories]
    plan = plan_writes(requests) if requests else None
    if plan is None or plan.write is None:
        return [], {}
    plan.write.make()
    return [plan.write], {key: memories[key] for key in plan.results}


@settings(max_examples=300)
@given(notes().filter(words), st.sampled_from(["\n", "\r\n"]), st.booleans(), st.randoms())
@example(TABLE, "\n", False, Random(1))
def test_any_order_of_undos_restores_the_bytes(file, text, line_end, is_one_write, random):
    original = text.replace("\n", line_end).encode()
    file.write_bytes(original)
    memories = Document.read(file, None).memories[::-1]
    answers = {m.text: random.choice([None, None, m.text.replace("w", "v")]) for m in memories if words(m.text)}
    journal, made = [], {}
    for batch in [answers] if is_one_write else [{text: new} for text, new in answers.items()]:
        writes, carried_out = write_together(file, batch)
        journal += writes
        made |= carried_out
    assume(made)  # a file in which every answer was refused does not count as an example

    for key in random.sample(sorted(made), len(made)):
        journal.append(plan_undo(key, made[key], journal))
        journal[-1].make()
        assert set(words(key)) <= set(words(file.read_text()))

    assert file.read_bytes() == original


@pytest.mark.parametrize("is_one_write", [True, False])
def test_an_undone_line_does_not_run_into_a_memory_above_that_was_also_changed(file, is_one_write):
    file.write_text("Above.\n-     code\n    - child\n")
    answers = {"child": None, "code": None, "Above.": "Reworded."}
    journal, made = [], {}
    for batch in [answers] if is_one_write else [{text: new} for text, new in answers.items()]:
        writes, carried_out = write_together(file, batch)
        journal += writes
        made |= carried_out
    assert file.read_text() == "Reworded.\n"

    plan_undo("child", made["child"], journal).make()

    assert file.read_text() == "Reworded.\n\n    - child\n"


def test_an_undo_that_would_join_two_memories_waits_for_its_neighbours(file):
    original = "```\nfirst \\\nsecond\n|-- entry\n  last\n```\n"  # without its entry, it reads as commands
    file.write_text(original)
    journal, made = write_together(file, {"last": None, "entry": None, "second": "2nd", "first \\": None})

    with pytest.raises(ConflictError, match="undo its neighbours first"):
        plan_undo("first \\", made["first \\"], journal)
    assert len(made) == 4

    for key in ("entry", "first \\", "second", "last"):
        journal.append(plan_undo(key, made[key], journal))
        journal[-1].make()
    assert file.read_text() == original


@pytest.mark.parametrize(("first", "between"), [("| w1w |", "| w2w |\n"), ("| w2w |", "| w1w |\n")])
def test_a_row_comes_back_with_its_table_whichever_is_undone_first(file, first, between):
    file.write_text(TABLE)
    journal, made = write_together(file, {"| w1w |": None, "| w2w |": None})
    assert file.read_text() == "Intro.\n\nNext paragraph.\n"
    file.write_text("The agent's new line.\n\n" + file.read_text())

    plan_undo(first, made[first], journal).make()

    assert file.read_text() == "The agent's new line.\n\n" + TABLE.replace(between, "")


@pytest.mark.parametrize("order", [1, -1])
def test_the_bytes_come_back_although_the_agent_wrote_between_the_answers(file, order):
    file.write_text(TABLE)
    journal, made = write_together(file, {"| w1w |": None})
    file.write_text(f"{file.read_text()}\nMore.\n")
    second, later = write_together(file, {"| w2w |": None})
    journal += second

    for key, memory in [*made.items(), *later.items()][::order]:
        journal.append(plan_undo(key, memory, journal))
        journal[-1].make()

    assert file.read_text() == f"{TABLE}\nMore.\n"


@pytest.mark.parametrize("order", ["abc", "acb", "bac", "bca", "cab", "cba"])
@pytest.mark.parametrize(("head", "line"), [("", "{}"), ("", "- {}"), ("| Note |\n|---|\n", "| {} |")])
@pytest.mark.parametrize("is_released", [False, True], ids=["today's", "journalled by eb17594"])
def test_an_index_comes_back_in_its_order(tmp_path, head, line, order, is_released):
    index = "# Index\n\n" + head + "".join(line.format(f"[{n}]({n}.md)") + "\n" for n in "abc") + "\nEnd\n"
    (tmp_path / "MEMORY.md").write_text(index)
    journal, memories = [], {}
    for name in "abc":
        (tmp_path / f"{name}.md").write_text(f"Fact {name}.\n")
        (memories[name],) = Document.read(tmp_path / f"{name}.md", None).memories
        (write := plan_write(memories[name], None, Extent.NOTE)).make()
        bare = replace(write, patches=tuple(replace(patch, changes=(), key=None) for patch in write.patches))
        journal.append(with_key(bare if is_released else write, memories[name].id, memories[name], None, is_undo=False))

    for name in order:
        journal.append(plan_undo(memories[name].id, memories[name], journal))
        journal[-1].make()

    assert (tmp_path / "MEMORY.md").read_text() == index


def test_a_memory_is_not_put_back_while_its_section_is_gone(file):
    file.write_text("# A\n\nOne.\n\nTwo.\n\n# B\n\nThree.\n")
    journal, made = write_together(file, {"One.": None})
    file.write_text(f"New.\n\n{file.read_text()}")
    journal.append(plan_write(Document.read(file, None).memories[1], None, Extent.SECTION))
    journal[-1].make()

    with pytest.raises(ConflictError, match="has been removed since"):
        plan_undo("One.", made["One."], journal)


def test_three_hundred_answers_parse_the_file_no_more_often_than_thirty(file, monkeypatch):
    def parses(size):
        file.write_text("".join(f"- Rule {n} of {size}.\n" for n in range(size)))
        calls.clear()
        write_together(file, {f"Rule {n} of {size}.": f"New {n}." if n % 2 else None for n in range(size)})
        assert file.read_text() == "".join(f"- New {n}.\n" for n in range(1, size, 2))
        return len(calls)

    calls, split = [], document._split
    monkeypatch.setattr(document, "_split", lambda *arguments: calls.append(1) or split(*arguments))

    assert parses(300) == parses(30) == 2


def test_one_refused_answer_does_not_hold_up_the_rest(file):
    file.write_text("One.\n\nTwo.\n\nThree.\n")

    _, made = write_together(file, {"One.": "Eins.", "Two.": "```", "Three.": "Drei."})

    assert (set(made), file.read_text()) == ({"One.", "Three."}, "Eins.\n\nTwo.\n\nDrei.\n")


def test_a_write_keeps_the_access_list_and_extended_attributes(tmp_path):
    path = tmp_path / "notes.md"
    path.write_text("old\n")
    anyone = 0xFFFFFFFF
    entries = [(1, 6, anyone), (2, 4, 12345), (4, 4, anyone), (0x10, 4, anyone), (0x20, 0, anyone)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    attributes = {"user.origin": b"agent", "system.posix_acl_access": access}
    for name, value in attributes.items():
        os.setxattr(path, name, value)
    os.utime(path, (0, 0))

    plan_write(Document.read(path, None).memories[0], "new").make()

    assert {name: os.getxattr(path, name) for name in attributes} == attributes
    assert (path.read_text(), path.stat().st_mtime > 0) == ("new\n", True)


def test_a_private_note_is_private_again_after_an_undo(tmp_path):
    path = tmp_path / "notes.md"
    path.write_text("old\n")
    path.chmod(0o600)
    (memory,) = Document.read(path, None).memories
    (write := plan_write(memory, None, Extent.NOTE)).make()

    plan_undo(memory.id, memory, [write]).make()

    assert (path.read_text(), path.stat().st_mode & 0o777) == ("old\n", 0o600)


def test_a_rewrite_with_as_many_lines_as_the_item_keeps_its_indent(file):
    file.write_text("- a\n  b\n  c\n  d\n- e\n")

    plan_write(Document.read(file, None).memories[0], "1\n2\n3\n4").make()

    assert file.read_text() == "- 1\n  2\n  3\n  4\n- e\n"
