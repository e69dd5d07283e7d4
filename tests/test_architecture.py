"""Imports point one way: command line, deployments, flows, tasks, domain."""

import ast
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["memtend.cli", "memtend.deployments", "memtend.flows", "memtend.tasks", "prefect"]


def modules(folder):
    """The files really in that folder, and not behind its links."""
    return [path for path in (ROOT / folder).rglob("*.py") if path.resolve().is_relative_to(ROOT.resolve() / folder)]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(("folder", "above"), [("memtend", 5), ("tasks", 3), ("flows", 2), ("deployments", 1)])
def test_no_layer_imports_one_above_it_and_the_domain_never_imports_prefect(folder, above):
    files = [
        path for path in modules(folder) if path.parent.name != "cli" and path.name not in ("__main__.py", "api.py")
    ]

    assert files
    assert [
        (path.name, name) for path in files for name in imports(path) if name.startswith(tuple(LAYERS[:above]))
    ] == []


def test_every_package_is_listed_for_installation():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {
        ".".join(["memtend", *path.parent.relative_to(ROOT).parts]).replace("memtend.memtend", "memtend")
        for folder in ("memtend", "tasks", "flows", "deployments", "data")
        for path in modules(folder)
    }

    assert found <= set(listed)
