"""Edits to JSON and TOML leave the rest of the text alone, and can be taken back."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memtend.agents.documents import CommentedJsonDocument, JsonDocument, TomlDocument

SERVER = {"command": "memtend", "args": ["mcp"]}
KEYS = ("mcp_servers", "memtend")

texts = st.text('ab/*,:"{}[]\\ é', max_size=4)
values = st.recursive(
    st.none() | st.integers(0, 9) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60)
@given(st.dictionaries(texts, values, max_size=4), st.sampled_from([None, 0, 2, "\t"]), st.sampled_from(["\n", "\r\n"]))
def test_any_json_takes_a_key_and_gives_it_back(value, indent, newline):
    text = json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", newline)
    document = CommentedJsonDocument(text)
    document.set(("new",), SERVER)
    assert list(json.loads(document.text).items()) == [*value.items(), ("new", SERVER)]
    document.remove(("new",))
    assert document.text == text
    for key in value:
        document = CommentedJsonDocument(text)
        document.remove((key,))
        assert json.loads(document.text) == {other: value[other] for other in value if other != key}


@pytest.mark.parametrize(
    "text",
    [
        '{\n  "a": 1 // one, "two"\n}\n',
        '// top {\n{\n  /* a, */ "a": "http://b/*c*/"\n  // "b": 2,\n}\n// end',
        "{\n  // nothing yet\n}",
        '{"a": 1 // one\n}',
        "{ /* nothing */ }",
    ],
)
def test_comments_in_json_stay_where_they_were(text):
    document = CommentedJsonDocument(text)
    document.set(("new", "list", 0), SERVER)
    assert document.get("new", "list") == [SERVER]
    document.remove(("new",))
    assert document.text == text


def test_a_removal_does_not_pull_the_rest_of_the_line_into_a_comment():
    document = CommentedJsonDocument('{"a": 1, // one\n"b": 2, "c": 3}')
    document.remove(("b",))
    assert document.value == {"a": 1, "c": 3}


@pytest.mark.parametrize(("kind", "text"), [(JsonDocument, "{} // no"), (CommentedJsonDocument, "{} /* open")])
def test_a_comment_that_is_not_allowed_or_not_closed_is_malformed(kind, text):
    with pytest.raises(ValueError, match="line 1"):
        kind(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "m"',
        'model = "m"  # mine\n\n\n',
        "# only a comment\n",
        '[mcp_servers.docs]\r\ncommand = "docs"\r\n\r\n# last\r\n[tui]\r\na = 1\r\n',
        "[mcp_servers]\n",
        'mcp_servers.docs.command = "docs"\n',
        'mcp_servers = {docs = {command = "docs"}}\n',
    ],
)
def test_toml_takes_a_table_and_gives_it_back(text):
    document = TomlDocument(text)
    document.set(KEYS, SERVER)
    assert document.get(*KEYS) == SERVER
    document.remove(KEYS)
    assert document.text == text


def test_a_table_in_two_parts_goes_whole_and_takes_no_comment_with_it():
    document = TomlDocument("[a.b]\nc = 1\n# one\n[d]\n[a.b.e]\nf = [\n[2]]\n# two\n")
    document.remove(("a",))
    assert document.value == {"d": {}}
    document = TomlDocument("[a.b]\nc = 1\n# one\n[d]\n[a.b.e]\nf = 2\n# two\n")
    document.remove(("a",))
    assert document.text == "# one\n[d]\n# two\n"


def test_what_was_written_below_a_table_outlives_it():
    document = TomlDocument("a = 1\n")
    document.set(KEYS, SERVER)
    below = '\n# Trusted since March\n[projects."/code"]\ntrust_level = "trusted"\n'
    document = TomlDocument(document.text + below)
    document.remove(KEYS)
    assert document.text == f"a = 1\n{below}"
