"""What earlier commits wrote, kept in samples/COMMIT/. `record.py` makes these files; nobody edits them."""

import json
from pathlib import Path

ROOT = Path(__file__).parents[2]
SAMPLES = Path(__file__).with_name("samples")
RELEASE = "eb17594"


def commits_with(name):
    commits = sorted(path.parent.name for path in SAMPLES.glob(f"*/{name}"))
    assert commits, f"there is no sample called {name}"  # pytest would only skip a test with no parameters
    return commits


def read(commit, name, **places):
    """A sample's text, with each @PLACE@ filled in."""
    text = (SAMPLES / commit / name).read_text("utf-8")
    for place, value in places.items():
        text = text.replace(f"@{place.upper()}@", str(value))
    return text


def read_json(commit, name, **places):
    return json.loads(read(commit, name, **places))


def copy_folder(commit, name, target, **places):
    target.mkdir(parents=True)
    for file in (SAMPLES / commit / name).iterdir():
        (target / file.name).write_text(read(commit, f"{name}/{file.name}", **places), "utf-8")
    return target


def shape(document):
    """Every nested key with the types found under it, as in {"findings[].line": ["number"]}."""
    types = {}

    def visit(value, path):
        found = types.setdefault(path, set())
        if isinstance(value, dict):
            found.add("object")
            for key, inner in value.items():
                visit(inner, f"{path}.{key}" if path else key)
        elif isinstance(value, list):
            found.add("list")
            for inner in value:
                visit(inner, f"{path}[]")
        elif value is not None:
            found.add({bool: "boolean", int: "number", float: "number", str: "text"}[type(value)])

    visit(document, "")
    return {path: sorted(found) for path, found in sorted(types.items()) if path}


def lost_keys(released, today):
    """The keys of one shape that the other lacks, or gives another type."""
    lost = []
    for path, types in released.items():
        if path not in today:
            lost.append(path)
        elif not set(types) <= set(today[path]):
            lost.append(f"{path} was {types} and is {today[path]}")
    return lost


def cut_to(released, today):
    """Today's document without the keys that were added since, so that the two can be compared."""
    if isinstance(released, dict) and isinstance(today, dict):
        return {key: cut_to(released[key], today[key]) for key in released if key in today}
    if isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        return [cut_to(old, new) for old, new in zip(released, today, strict=True)]
    return today
