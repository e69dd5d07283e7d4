"""Items: read in any ordinary form, refused with their place, or generated."""

import json
from pathlib import Path

import pytest

from memtend.audit.items import MAX_ITEMS, generate_items, read_items, shipped_sets
from memtend.audit.plan import make_plan
from memtend.errors import UsageError
from memtend.scoring import score

ITEMS = ("locker: 12", "café: opens at 9:30, closes at 5")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(ITEMS).encode()),
        ("no-suffix", json.dumps(ITEMS, ensure_ascii=False).encode("utf-16")),
        ("a.txt", "# Mine\r\n- locker: 12\r\n\r\n café: opens at 9:30, closes at 5".encode("cp1252")),
        ("a.csv", 'label,fact\nlocker,12\ncafé,"opens at 9:30, closes at 5"\n'.encode("utf-8-sig")),
        ("a.CSV", "My items;;\n\nNote;Value;Label\nx;12;locker\n;;\n;opens at 9:30, closes at 5;café\n".encode()),
        ("a.csv", 'locker,12\ncafé,"opens at 9:30, closes at 5"\n'.encode()),
        ("a.csv", 'item\nlocker: 12\n"café: opens at 9:30, closes at 5"\n'.encode()),
        ("a.csv", 'answer\nlocker: 12\n"café: opens at 9:30, closes at 5"\n'.encode()),
        ("a.tsv", "locker\t12\ncafé\topens at 9:30, closes at 5\n".encode()),
    ],
)
def test_items_in_any_ordinary_form(name, content):
    Path(name).write_bytes(content)

    assert read_items(Path(name)) == ITEMS


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.json", "[]", "holds no items"),
        ("a.json", '["a: 1", ""]', "item 2: the item is empty"),
        ("a.json", '["a: 1", 7]', "item 2: an item is a string"),
        ("a.json", '{"a": 1}', "JSON list"),
        ("a.json", '["a: 1",\n', "line 2"),
        ("a.txt", "a: 1\n\nA:  1\n", "line 3: `A: 1` is a duplicate of line 1"),
        ("a.txt", "a: 1\nb:\n", "line 2: `b` has no fact"),
        ("a.csv", "label,fact\na,1\nb\n", "line 3: `b` has no fact"),
        ("a.csv", "label,fact\na,1,250\n", "line 2: 3 cells"),
        ("a.csv", 'label,fact\na,"1\nb,2\nc,3\n', "line 2: a quote is not closed"),
        ("a.csv", 'label;fact\na;"1\nb;"2"\nc;3\n', "line 2: a quote is not closed"),
        ("a.tsv", 'a\t1\nb\t"2', "line 2: a quote is not closed"),
        ("a.csv", "question,answer\n", "holds no items"),
    ],
)
def test_bad_items_are_refused_with_their_place(name, content, complaint):
    Path(name).write_text(content)

    with pytest.raises(UsageError, match=complaint):
        read_items(Path(name))


@pytest.mark.parametrize(
    ("content", "first", "note"),
    [
        ("label,fact\n# of seats,12", "# of seats: 12", None),
        ("# of seats, 12", "# of seats: 12", None),
        ("# My items\n# seats;12", "# seats: 12", None),
        ('label,fact\n"# seats", 12', "# seats: 12", None),
        ("question,answer\nlocker,12", "locker: 12", None),
        ("Questions:,Answers:\nlocker,12", "locker: 12", None),
        ("Q,A\nlocker,12", "locker: 12", None),
        ("# label,fact\nlocker,12", "locker: 12", None),
        ("thing,value\nlocker,12", "locker: 12", None),
        ("sep=;\nitem;quantity\nlocker;12\nitem;quantity", "locker: 12", None),
        ('label,fact\nscreen,27" wide', 'screen: 27" wide', None),
        ('label,fact\nroad,"12 High St\nLeeds" ', "road: 12 High St Leeds", None),
        ('label,fact\nsize,"12\nscreen,27"', "size: 12 screen,27", "line 2: quotes join 2 lines"),
        ("label,fact\n# Monday, mostly\nlocker,12", "locker: 12", "line 2 is skipped as a comment"),
        ("pet,Pell\nkey,value\nlocker,12", "locker: 12", "line 1 is skipped, as it is above the header"),
        ("label,fact,unit\nrope,12,m", "rope: 12", "without `unit`"),
        ("Frage,Antwort", "Frage: Antwort", "line 1: `Frage: Antwort` is read as an item"),
        ("name,A", "name: A", "is read as an item"),
    ],
)
def test_no_row_of_a_csv_is_lost_or_made_up_without_a_note(content, first, note):
    Path("a.csv").write_text(f"{content}\ngate{';' if ';' in content else ','}C9\n")

    plan = make_plan(None, {"endpoints": [{"base": "localhost:1", "models": "a"}], "item_sets": "a.csv"})

    assert plan.item_sets["a"] == (first, "gate: C9")
    assert [note in notice for notice in plan.notices] == ([True] if note else [])


def test_a_number_sign_starts_no_comment_in_a_list_of_lines_either():
    Path("a.txt").write_text("# Note: mine\n# of seats: 12\n")

    assert read_items(Path("a.txt")) == ("# of seats: 12",)


def test_the_generator_is_seeded_and_never_repeats_a_label():
    assert generate_items(8, "1") == generate_items(8, "1")
    assert not set(generate_items(8, "1")) & set(generate_items(8, "2"))
    assert len({item.partition(":")[0] for item in generate_items(MAX_ITEMS, "1")}) == MAX_ITEMS


@pytest.mark.parametrize(
    "items", [*map(read_items, shipped_sets().values()), *(generate_items(n, "1") for n in (8, 200))]
)
def test_shipped_and_generated_items_can_be_recalled_and_not_guessed(items):
    assert set(score(items, "\n".join(items)).per_item) == {"recalled"}
    assert "recalled" not in score(items, "\n".join(generate_items(8, "other"))).per_item
