"""Splitting a file, and changing one memory in it."""

import codecs
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from memtend.errors import ConflictError, UnwritableError
from memtend.files import FileError, TextFile
from memtend.stores.markdown.changes import Extent
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.patches import remove, rewrite
from memtend.stores.markdown.store import MarkdownStore
from memtend.stores.markdown.writer import plan_write


def document(text):
    return Document(Path("/notes.md"), TextFile(text), None)


def changed(text, words, to):
    whole = document(text)
    block = next(block for block in whole.blocks if words in block.text)
    return (remove(whole, block) if to is None else rewrite(whole, block, to)).after.text


def memory_in(path, words):
    return next(memory for memory in Document.read(path, None).memories if words in memory.text)


def test_a_file_splits_into_the_units_that_a_person_would_keep_or_drop():
    text = """\
---
description: Pool: sizes
globs: *.py
---
# Title
<rules>
A paragraph
on two lines.
</rules>
<!-- never
shown -->
- Parent
  - Child

| Key | Value |
| --- | ----- |
| a   | b     |

```sh
make one \\
  --more
make two
```
```python
x = 1
y = 2
```
"""
    memories = document(text).memories

    assert [(memory.line, memory.text) for memory in memories] == [
        (2, "Pool: sizes"),
        (3, "*.py"),
        (7, "A paragraph\non two lines."),
        (12, "Parent"),
        (13, "Child"),
        (17, "| a   | b     |"),
        (20, "make one \\\n  --more"),
        (22, "make two"),
        (25, "x = 1\ny = 2"),
    ]
    assert (memories[4].headings, memories[4].lead[-1]) == (("Title",), "Parent")


def test_an_id_survives_moving_down_the_file_but_not_a_twin():
    (alone,) = document("- Same\n").memories

    assert document("- New\n- Same\n").memories[1].id == alone.id
    assert len({alone.id, *(memory.id for memory in document("- Same\n- Same\n").memories)}) == 3


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("One.\n\nGONE.\n\nTwo.\n", "One.\n\nTwo.\n"),
        ("One.\n\nGONE.", "One.\n"),
        ("- a\n- GONE\n  more\n- b\n", "- a\n- b\n"),
        ("- a\n- GONE\n    - child\n      - grandchild\n- b\n", "- a\n- child\n  - grandchild\n- b\n"),
        ("Steps:\n1. GONE\n2. b\n", "Steps:\n\n2. b\n"),
        ("> One.\n>\n> GONE\n>\n> Two.\n", "> One.\n>\n> Two.\n"),
        ("| h |\n|---|\n| GONE |\n| b |\n", "| h |\n|---|\n| b |\n"),
        ("One.\n\n| h |\n|---|\n| GONE |\n\nTwo.\n", "One.\n\nTwo.\n"),
        ("```sh\nmake a\nmake GONE\n```\n", "```sh\nmake a\n```\n"),
        ("One.\n```sh\nmake GONE\n```\nTwo.\n", "One.\n\nTwo.\n"),
        ("```\n├── GONE/\n│   └── a.py\n└── b.py\n```\n", "```\n├── GONE/a.py\n└── b.py\n```\n"),
        ("```\n└── GONE/\n    ├── a.py\n    └── b.py\n```\n", "```\n├── GONE/a.py\n└── GONE/b.py\n```\n"),
        ("---\nname: x\ndescription: GONE\n---\nBody.\n", "---\nname: x\n---\nBody.\n"),
    ],
)
def test_forgetting_leaves_valid_markdown(before, after):
    assert changed(before, "GONE", None) == after


@pytest.mark.parametrize(
    ("before", "words", "after"),
    [
        ("1. OLD  \n2. b\n", "new", "1. new  \n2. b\n"),
        ("- OLD\n", "- new", "- new\n"),
        ("- OLD\n  - child\n", "one\ntwo", "- one\n  two\n  - child\n"),
        ("> OLD\n", "one\ntwo", "> one\n> two\n"),
        ("| h |\n|---|\n| OLD |\n", "one\ntwo", "| h |\n|---|\n| one two |\n"),
        ("---\ndescription: OLD\n---\n", "a: b", '---\ndescription: "a: b"\n---\n'),
        ("a\r\n\r\nOLD", "one\ntwo", "a\r\n\r\none\r\ntwo"),
    ],
)
def test_own_words_take_the_shape_of_their_place(before, words, after):
    assert changed(before, "OLD", words) == after


@pytest.mark.parametrize(
    "text", ["**Never touch:**\n- a\n\n**GONE is safe:**\n- b\n", "## Never touch\n- a\n\n## `GONE`\n- b\n"]
)
def test_forgetting_a_title_never_puts_its_lines_under_another(text):
    with pytest.raises(UnwritableError, match=r"would put the lines below it under .*Never touch"):
        changed(text, "GONE", None)

    assert "GONE" not in changed(text.replace("- b\n", ""), "GONE", None)


def test_words_that_would_swallow_the_rest_are_refused():
    with pytest.raises(UnwritableError):
        changed("OLD\n\nAnother.\n", "OLD", "```")


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (b"", "cp1252")],
)
def test_a_write_changes_only_its_own_bytes(tmp_path, mark, encoding):
    real, link = tmp_path / "AGENTS.md", tmp_path / "CLAUDE.md"
    real.write_bytes(mark + "# Café\r\n\r\n- old\r\n- kept \n- last".encode(encoding))
    real.chmod(0o640)
    link.symlink_to(real)

    plan_write(memory_in(real, "old"), "né").make()

    assert link.read_bytes() == mark + "# Café\r\n\r\n- né\r\n- kept \n- last".encode(encoding)
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)


def test_a_read_only_file_is_not_replaced(tmp_path):
    path = tmp_path / "notes.md"
    path.write_text("old\n")
    path.chmod(0o444)

    with pytest.raises(FileError, match="read-only"):
        plan_write(memory_in(path, "old"), "new")


def test_forgetting_a_topics_last_memory_takes_it_out_of_the_index_and_undo_puts_both_back(tmp_path):
    index, topic = tmp_path / "MEMORY.md", tmp_path / "db notes.md"
    originals = {
        index: "- [Db](db%20notes.md) - pool\n- [Ui](ui.md) - css\n",
        topic: "---\ndescription: pool\n---\nGONE\n",
    }
    for path, text in originals.items():
        path.write_text(text)
    memory = memory_in(topic, "GONE")

    write = plan_write(memory, None, Extent.NOTE)
    write.make()
    assert (index.read_text(), topic.exists()) == ("- [Ui](ui.md) - css\n", False)

    MarkdownStore().plan_undo(write, memory).make()
    assert {path: path.read_text() for path in originals} == originals


@pytest.mark.parametrize("text", ["new", None])
def test_undo_keeps_what_was_written_elsewhere_since(tmp_path, text):
    path = tmp_path / "notes.md"
    path.write_text("- a\n- old\n- b\n")
    memory = memory_in(path, "old")
    write = plan_write(memory, text)
    write.make()
    path.write_text(f"- first\n{path.read_text().replace('- b', '- b, edited')}")

    MarkdownStore().plan_undo(write, memory).make()

    assert path.read_text() == "- first\n- a\n- old\n- b, edited\n"


@pytest.mark.parametrize("place", [0, 1, 3])
def test_a_forgotten_item_returns_to_its_place_among_items_that_were_all_rewritten(tmp_path, place):
    items = ["- a old\n", "- b old\n", "- c old\n"]
    items.insert(place, "- gone\n")
    path = tmp_path / "notes.md"
    path.write_text("".join(["# Title\n\n", *items]))
    memory = memory_in(path, "gone")
    (write := plan_write(memory, None)).make()
    path.write_text(path.read_text().replace("old", "new"))

    MarkdownStore().plan_undo(write, memory).make()

    assert path.read_text() == "".join(["# Title\n\n", *items]).replace("old", "new")


@pytest.mark.parametrize("order", [1, -1], ids=["as written", "last first"])
@pytest.mark.parametrize(
    ("original", "texts"),
    [
        (b"# A\n\n- old\n- x\n\n# B\n\n- old\n- y\n", ["new", "new"]),
        (b"# A\n- old\n# B\n- old\n", [None, None]),
        (b"- old one\r\n- old two", [None, "new"]),
        (b"- old one\r\n- old two\n", [None, "new"]),
        (b"old one\n\nold two\n", ["old two\nand more", "old one\nand more"]),
    ],
)
def test_several_writes_are_undone_to_the_byte_in_either_order(tmp_path, original, texts, order):
    path = tmp_path / "notes.md"
    path.write_bytes(original)
    memories = [memory for memory in Document.read(path, None).memories if "old" in memory.text]
    made = []
    for memory, text in zip(reversed(memories), texts, strict=True):
        made.append((plan_write(memory, text), memory))
        made[-1][0].make()

    for write, memory in made[::order]:
        MarkdownStore().plan_undo(write, memory).make()

    assert path.read_bytes() == original


@pytest.mark.parametrize("text", ["new", None])
def test_undo_refuses_when_the_earlier_text_is_back(tmp_path, text):
    path = tmp_path / "notes.md"
    path.write_text("# A\n- old\n")
    memory = memory_in(path, "old")
    (write := plan_write(memory, text)).make()
    path.write_text("# A\n- more\n- old\n")

    with pytest.raises(ConflictError, match="already back"):
        MarkdownStore().plan_undo(write, memory)


def test_undo_refuses_when_that_memory_has_changed_again(tmp_path):
    path = tmp_path / "notes.md"
    path.write_text("- old\n")
    memory = memory_in(path, "old")
    write = plan_write(memory, "new")
    write.make()
    path.write_text("- new, and the agent's words\n")

    with pytest.raises(ConflictError):
        MarkdownStore().plan_undo(write, memory)


PIECES = [
    *("text", "more text", "", "", "# Head `a/b.py`", "- item", "  - child", "    - deep", "1. one", "2. two"),
    *("> quote", "> - quoted item", "```", "```python", "| a | b |", "|---|---|", "├── dir/", "│   └── f.py"),
    *("<!-- note -->", "<rules>", "    indented", "\t- tabbed", "---", "- - nested", "-", "description: x"),
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12), st.sampled_from(["\n", "\r\n"]), st.data())
def test_every_change_that_is_accepted_can_be_undone_to_the_byte(tmp_path_factory, lines, end, data):
    path = tmp_path_factory.getbasetemp() / "property.md"
    original = (end.join(lines) + data.draw(st.sampled_from(["", end]))).encode()
    path.write_bytes(original)
    undone = 0
    for memory in Document.read(path, None).memories:
        assert memory.text in original.decode().replace("\r\n", "\n")
        try:
            write = plan_write(memory, data.draw(st.sampled_from([None, f"{memory.text} edited"])))
        except UnwritableError:
            continue
        write.make()
        assert path.read_bytes() != original
        MarkdownStore().plan_undo(write, memory).make()
        assert path.read_bytes() == original
        undone += 1

    assume(undone)  # a file in which nothing was changed does not count as an example
