"""What holds for any memory file. Those of the scorer are in scoring/test_properties.py."""

import re
from pathlib import Path

import pytest
from hypothesis import assume, example, given, reject
from hypothesis import strategies as st

from memtend.checks.runner import extract
from memtend.errors import UnwritableError
from memtend.files import TextFile
from memtend.models import Form
from memtend.secrets import masked
from memtend.settings import Settings
from memtend.stores.markdown.document import Document
from memtend.stores.markdown.store import MarkdownStore
from memtend.stores.markdown.writer import plan_write
from tests.support.saving import ENCODINGS, LINE_ENDS, saved

pytestmark = pytest.mark.slow

# Each @ becomes a word of its own. Titles, a table's header and comments are no memories, and have none.
LINES = [
    *(
        "@ é",
        "@",
        "",
        "",
        "- @",
        "  - @",
        "    - @",
        "1. @",
        "> @",
        "> - @",
        "- - @",
        "\t@",
        "    @",
        " @  ",
        "-     @",
    ),
    *("```", "  ```", "~~~python", "> ```", "|-- @/", "|   `-- @", "cd @", "@ \\", "# `@`", "\n# Title", "\n***"),
    *("\n| a | b |\n|---|---|\n| @ | @ |", "| @ |", "<rules>", "<b>@</b>", "<!-- c --> @", "[@]: @"),
]
FRAGMENTS = [
    *'` ``` [ ] ( ) / . ../ - * # | \\ " : = @ ~ $ && <!-- --> src/db.py MAX_SIZE f() is verified 01/02/2026'.split(),
    *"make npm run python -m Node 20 port 8080 db.corp.example 3f9c2ab 3 March 2026 é ² ٣ İ".split(),
    *(" ", " ", " ", "\n", "\n\n", "\n- ", "\t", "\x0c", "\u0301", "\u2028", "\ufffc"),
]
CLAIMS = [
    "src/db.py",
    "`src/db.py:12`",
    "[the pool](src/pool.py)",
    "`make test`",
    "`npm run build`",
    "`MAX_SIZE` is 8",
    "`connect_pool()`",
    "Node 20",
    "commit 3f9c2ab",
    "db.corp.example",
]

noise = st.lists(st.sampled_from(FRAGMENTS), max_size=20).map("".join)
encodings, line_ends = st.sampled_from(list(ENCODINGS)), st.sampled_from(list(LINE_ENDS))


@st.composite
def notes(draw):
    text = "\n".join(draw(st.lists(st.sampled_from(LINES), min_size=1, max_size=10))) + draw(
        st.sampled_from(["", "\n"])
    )
    return re.sub("@", lambda match: f"w{match.start()}w", text)


def memories_of(text):
    return Document(Path("/shop/CLAUDE.md"), TextFile(text), "/shop").memories


def words(text):
    return re.findall(r"w\d+w", text)


@given(notes().filter(words))
@example("  ```\n  w1w\nw2w\n```")  # a line with less margin than its fence
@example("w1w\n\n<!-- never closed\n\n- w2w\n")
def test_splitting_loses_nothing_repeats_nothing_and_says_where_each_memory_is(text):
    memories, lines = memories_of(text), text.split("\n")

    assert [word for memory in memories for word in words(memory.text)] == words(text)
    assert all("\n".join(lines[m.line - 1 :])[m.column :].startswith(m.text) for m in memories)
    assert len({memory.id for memory in memories}) == len(memories)


@given(st.binary().filter(lambda content: b"\0" not in content and not content.startswith((b"\xef", b"\xff", b"\xfe"))))
@example(b"\x81\x8d\x8f\x90\x9d")
def test_any_bytes_with_no_mark_are_read_and_written_back_the_same(content):
    assert TextFile.from_bytes(content, "notes.md").to_bytes() == content


@given(st.text().filter(lambda text: "\0" not in text and not text.startswith("\ufeff")), encodings)
@example("", "utf-8")
@example("Ã©§¶¤ ¦¦¦ \x1b\x07", "utf-8")  # it looks like a mess, and is valid all the same
def test_any_text_is_read_and_written_back_the_same(text, encoding):
    mark, codec = ENCODINGS[encoding]
    content = mark + text.encode(codec, "ignore")
    file = TextFile.from_bytes(content, "notes.md")

    assert file.to_bytes() == content
    if codec != "cp1252":  # which drops the characters that it lacks
        assert file.text == text


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("properties").resolve() / "notes.md"


@given(notes().filter(words), encodings, line_ends, st.data())
def test_an_edit_changes_only_its_own_bytes(file, text, encoding, line_end, data):
    file.write_bytes(saved(text, encoding, line_end))
    word = data.draw(st.sampled_from(words(text)))
    (memory,) = (memory for memory in Document.read(file, None).memories if word in memory.text)

    plan_write(memory, memory.text.replace(word, "edited")).make()

    assert file.read_bytes() == saved(text.replace(word, "edited"), encoding, line_end)


@given(notes().filter(words), encodings, line_ends, st.sampled_from([None, "new", "new\nlines"]), st.data())
def test_a_write_and_its_undo_leave_every_byte_as_it_was(file, text, encoding, line_end, new, data):
    original = saved(text, encoding, line_end)
    file.write_bytes(original)
    memory = data.draw(st.sampled_from(Document.read(file, None).memories))
    try:
        write = plan_write(memory, new)
    except UnwritableError:
        reject()  # it does not count as an example
    write.make()
    assert file.read_bytes() != original

    MarkdownStore().plan_undo(write, memory).make()

    assert file.read_bytes() == original


@pytest.mark.parametrize("rest", [b"- plain\n", "- café\n".encode()])
def test_undo_restores_the_one_line_that_made_a_file_windows_1252(file, rest):
    file.write_bytes(b"- 5 \x80\n" + rest)
    memory = Document.read(file, None).memories[0]
    write = plan_write(memory, None)
    write.make()
    assert write.resume()

    MarkdownStore().plan_undo(write, memory).make()

    assert file.read_bytes() == b"- 5 \x80\n" + rest


@given(noise, st.sampled_from(CLAIMS), noise)
def test_every_claim_in_any_text_quotes_its_memory(before, claim, after):
    memories = memories_of(f"{before} {claim} {after}")
    (claims,) = extract(memories, {"/shop": Settings(host_suffixes=("corp.example",))})
    found = [*claims.for_git, *claims.for_dns]
    assume(found)  # the noise may hide the claim, and then the text does not count as an example

    assert [each.memory.text[each.start :][: len(each.text)] for each in found] == [each.text for each in found]


@given(
    st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join),
    st.sampled_from(["sk-{}", "eyJ{0}.{0}.{0}", "id-eyJ{0}.{0}.{0}"]),
)
def test_a_secret_is_masked_whatever_stands_around_it(text, shape):
    secret = "a1" * 10

    assert secret not in masked(f"{text} {shape.format(secret)} {text}")


def test_what_each_memory_carries_of_its_surroundings_is_bounded():
    last = memories_of(f"# {'a' * 9000}\n```\n" + "cd a\n" * 500)[-1]

    assert (last.form, len(last.headings[0]), len(last.folders)) == (Form.LINE, 2000, 100)
