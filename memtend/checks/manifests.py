"""Reads what a project's manifests require: packages, languages and tools, each with its version."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from memtend.repository.languages import is_foreign
from memtend.repository.paths import name
from memtend.text.parsing import parse_toml


class Requirement(NamedTuple):
    name: str  # as `canonical` gives it
    version: str = ""  # as written; a bare number stands for that version alone
    is_pin: bool = False  # the version that developers run, which says nothing of the oldest that works


_PYTHON_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*\(?([<>=!~][^;#)]*)?")
_REQUIREMENTS_FILE = re.compile(r"(^|/)([\w-]*requirements[\w.-]*|requirements/[\w-]+)\.(txt|in)$")
_TOOL_NAMES = {"nodejs": "node", "golang": "go", "nvm": "node"}


def canonical(package: str) -> str:
    return package.lower().replace("_", "-")


def manifests_among(files: Iterable[str]) -> list[str]:
    return sorted(file for file in files if _reader(file) and not is_foreign(file))


@lru_cache(maxsize=512)
def requirements(path: str, text: str) -> tuple[Requirement, ...] | None:
    """None if the manifest is malformed, and so proves nothing."""
    reader = _reader(path)
    if reader is None or "\n<<<<<<< " in f"\n{text}":
        return None
    try:
        found = reader(text.removeprefix("\ufeff")) if text.strip() else ()
        return tuple(Requirement(canonical(package), version.strip(), is_pin) for package, version, is_pin in found)
    except (ValueError, TypeError, AttributeError, RecursionError):  # bad syntax, or values of the wrong shape
        return None


def _package_json(text: str) -> Iterator[Requirement]:
    package = json.loads(text)
    for table in ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies", "engines"):
        yield from (Requirement(*entry) for entry in package.get(table, {}).items())
    yield from (Requirement(tool, version, is_pin=True) for tool, version in package.get("volta", {}).items())
    if manager := re.match(r"(\w+)@([\d.]+)", package.get("packageManager", "")):
        yield Requirement(manager[1], manager[2], is_pin=True)


def _pyproject(text: str) -> Iterator[Requirement]:
    document = parse_toml(text)
    project, tools = document.get("project", {}), document.get("tool", {})
    if python := project.get("requires-python"):
        yield Requirement("python", python)
    for lines in (
        project.get("dependencies", []),
        document.get("build-system", {}).get("requires", []),
        tools.get("uv", {}).get("dev-dependencies", []),
        *project.get("optional-dependencies", {}).values(),
        *document.get("dependency-groups", {}).values(),
    ):
        yield from _python_lines(line for line in lines if isinstance(line, str))
    yield from _dependency_tables(tools.get("poetry", {}))


def _python_lines(lines: Iterable[str]) -> Iterator[Requirement]:
    return (Requirement(match[1], match[2] or "") for line in lines if (match := _PYTHON_REQUIREMENT.match(line)))


def _cargo(text: str) -> Iterator[Requirement]:
    document = parse_toml(text)
    for package in (document.get("package", {}), document.get("workspace", {}).get("package", {})):
        if isinstance(rust := package.get("rust-version"), str):
            yield Requirement("rust", f">={rust}")
    for crate, version, _ in _dependency_tables(document):
        yield Requirement(crate, f"^{version}" if version[:1].isdigit() else version)


def _dependency_tables(document: dict[str, Any]) -> Iterator[Requirement]:
    """Cargo and Poetry both nest tables of dependencies under targets, groups and workspaces."""
    for key, table in document.items():
        if isinstance(table, dict) and key.endswith("dependencies"):
            for package, wanted in table.items():
                version = wanted.get("version") if isinstance(wanted, dict) else wanted
                yield Requirement(package, version if isinstance(version, str) else "")
        elif isinstance(table, dict):
            yield from _dependency_tables(table)


def _go_mod(text: str) -> Iterator[Requirement]:
    yield from (Requirement("go", f">={version}") for version in re.findall(r"(?m)^go +([\d.]+)", text))
    for module, version in re.findall(r"(?m)^(?:require|[ \t])[ \t]*(\w\S*\.\S+) +v(\S+)(?!.*indirect)", text):
        yield Requirement(re.sub(r"[/.]v\d+$", "", module), f"^{version}")


def _gemfile(text: str) -> Iterator[Requirement]:
    quoted = r"""["']([^"'\n]+)["']"""
    yield from (Requirement("ruby", version) for version in re.findall(rf"(?m)^ruby +{quoted}", text))
    for gem, versions, *_ in re.findall(rf"(?m)^[ \t]*gem[ (]+{quoted}((?:, *{quoted})*)", text):
        yield Requirement(gem, " ".join(re.findall(quoted, versions)))


def _pom(text: str) -> Iterator[Requirement]:
    if "</project>" not in text:
        raise ValueError("cut short")
    text = re.sub(r"(?s)<!--.*?-->", "", text)
    for java in re.findall(r"<(?:java\.version|maven\.compiler\.(?:release|source)|release)>(?:1\.)?(\d+)<", text):
        yield Requirement("java", java)
    for artifact, version in re.findall(r"<artifactId>([^<]+)</artifactId>\s*(?:<version>([^<]+))?", text):
        yield Requirement(artifact, version)


def _gradle(text: str) -> Iterator[Requirement]:
    text = re.sub(r"(?m)^[ \t]*//.*", "", text)
    setting = r"""(?:JavaLanguageVersion\.of\(|jvmToolchain\(|JavaVersion\.VERSION_|sourceCompatibility[ ="']+)"""
    yield from (Requirement("java", java) for java in re.findall(rf"{setting}(?:1[._])?(\d+)", text))
    for artifact, version in re.findall(r"""["'][\w.-]+:([A-Za-z][\w.-]*)(?::([^"'\n]+))?["']""", text):
        yield Requirement(artifact, version)
    for plugin, version in re.findall(r"""\bid[ ("']+([\w.-]+)[ )"']+version[ ("']+([\d.]+)""", text):
        yield Requirement(plugin, version)


def _tool_versions(text: str) -> Iterator[Requirement]:
    for tool, versions in re.findall(r"(?m)^([\w-]+) +([^#\n]+)", text):
        yield from (Requirement(_TOOL_NAMES.get(tool, tool), version, is_pin=True) for version in versions.split())


def _mise(text: str) -> Iterator[Requirement]:
    for tool, version in parse_toml(text).get("tools", {}).items():
        yield Requirement(_TOOL_NAMES.get(tool, tool), version if isinstance(version, str) else "", is_pin=True)


_Reader = Callable[[str], Iterable[Requirement]]


def _pin_of(tool: str) -> _Reader:
    return lambda text: [Requirement(tool, version, is_pin=True) for version in re.findall(r"(?m)^[^#\s]+", text)]


_READERS: dict[str, _Reader] = {
    "package.json": _package_json,
    "pyproject.toml": _pyproject,
    "Cargo.toml": _cargo,
    "go.mod": _go_mod,
    "Gemfile": _gemfile,
    "pom.xml": _pom,
    "build.gradle": _gradle,
    "build.gradle.kts": _gradle,
    ".tool-versions": _tool_versions,
    "mise.toml": _mise,
    ".mise.toml": _mise,
    ".nvmrc": _pin_of("node"),
    ".node-version": _pin_of("node"),
    ".python-version": _pin_of("python"),
    ".ruby-version": _pin_of("ruby"),
}


def _reader(path: str) -> _Reader | None:
    if path.endswith((".txt", ".in")) and _REQUIREMENTS_FILE.search(path):
        return lambda text: _python_lines(text.splitlines())
    return _READERS.get(name(path))
