"""Reads manifests: as data, and for what they require of packages, languages and tools."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from posixpath import basename
from typing import Any, NamedTuple
from xml.etree import ElementTree

from memtend.code.languages import is_foreign
from memtend.files import parse_json, parse_toml

Table = dict[str, Any]

_REQUIREMENTS_FILE = re.compile(r"(^|/)([\w-]*requirements[\w.-]*|requirements/[\w-]+)\.(txt|in)$")
_TOOL_NAMES = {"nodejs": "node", "golang": "go", "nvm": "node"}


_Reader = Callable[[str], Iterable["Requirement"]]


class Requirement(NamedTuple):
    """A package, language or tool that a manifest asks for."""

    name: str  # as `canonical` gives it
    version: str = ""  # as written; a bare number stands for that version alone
    is_pin: bool = False  # the version that developers run, which says nothing of the oldest that works


def parse(path: str, text: str) -> Table | None:
    """Return a JSON, TOML or YAML manifest as a table; None if it is malformed."""
    try:
        if path.endswith(".json"):
            document = parse_json(text.removeprefix("\ufeff"))
        else:
            document = parse_toml(text) if path.endswith(".toml") else _parse_yaml(text)
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None


def table(value: object, *keys: str) -> Table:
    """Return the table under those keys; empty if something else is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """Return the strings of a list, or a string as a list of one."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


def canonical(package: str) -> str:
    """Return a package's name in lower case, with hyphens for underscores."""
    return package.lower().replace("_", "-")


def manifests_among(files: Iterable[str]) -> list[str]:
    """Return those of the files that are the project's own manifests, in a format that can be read."""
    return sorted(file for file in files if _reader(file) and not is_foreign(file))


@lru_cache(maxsize=512)
def requirements(path: str, text: str) -> tuple[Requirement, ...] | None:
    """Return what a manifest requires; None if it is malformed, and so proves nothing."""
    reader = _reader(path)
    if reader is None or "\n<<<<<<< " in f"\n{text}":
        return None
    try:
        found = reader(text.removeprefix("\ufeff")) if text.strip() else ()
        return tuple(Requirement(canonical(package), version.strip(), is_pin) for package, version, is_pin in found)
    except (ValueError, SyntaxError, TypeError, AttributeError):  # bad syntax, or values of the wrong shape
        return None


def _parse_yaml(text: str) -> object:
    # Slow to import, and few repositories need it.
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)  # builds nothing but strings, lists and tables
    except yaml.YAMLError:
        return None


def _package_json(text: str) -> Iterator[Requirement]:
    package = parse_json(text)
    for part in ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies", "engines"):
        yield from (Requirement(*entry) for entry in package.get(part, {}).items())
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
    for line in lines:
        if match := re.match(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*\(?([<>=!~][^;#)\\]*)?", line):
            yield Requirement(match[1], match[2] or "")


def _cargo(text: str) -> Iterator[Requirement]:
    document = parse_toml(text)
    for package in (document.get("package", {}), document.get("workspace", {}).get("package", {})):
        if isinstance(rust := package.get("rust-version"), str):
            yield Requirement("rust", f">={rust}")
    for crate, version, _ in _dependency_tables(document):
        yield Requirement(crate, f"^{version}" if version[:1].isdigit() else version)


def _dependency_tables(document: Table) -> Iterator[Requirement]:
    """Cargo and Poetry both nest tables of dependencies under targets, groups and workspaces."""
    for key, inner in document.items():
        if isinstance(inner, dict) and key.endswith("dependencies"):
            for package, wanted in inner.items():
                version = wanted.get("version") if isinstance(wanted, dict) else wanted
                yield Requirement(package, version if isinstance(version, str) else "")
        elif isinstance(inner, dict):
            yield from _dependency_tables(inner)


def _go_mod(text: str) -> Iterator[Requirement]:
    yield from (Requirement("go", f">={version}") for version in re.findall(r"(?m)^go +([\d.]+)", text))
    for module, version in re.findall(r"(?m)^(?:require|[ \t])[ \t]*(\w\S*\.\S+) +v(\S+)(?!.*indirect)", text):
        yield Requirement(re.sub(r"[/.]v\d+$", "", module), f"^{version}")


def _gemfile(text: str) -> Iterator[Requirement]:
    quoted = r"""["']([^"'\n]+)["']"""
    yield from (Requirement("ruby", version) for version in re.findall(rf"(?m)^ruby +{quoted}", text))
    for gem, versions, *_ in re.findall(rf"(?m)^[ \t]*gem[ (]+{quoted}((?:, *{quoted})*)", text):
        yield Requirement(gem, ", ".join(re.findall(quoted, versions)))


def _composer(text: str) -> Iterator[Requirement]:
    document = parse_json(text)
    for part in ("require", "require-dev"):
        yield from (Requirement(*entry) for entry in document.get(part, {}).items())


def _pom(text: str) -> Iterator[Requirement]:
    for element in ElementTree.fromstring(text).iter():
        setting = element.tag.rpartition("}")[2]
        if setting in ("java.version", "maven.compiler.release", "maven.compiler.source", "release"):
            yield Requirement("java", (element.text or "").removeprefix("1."))
        elif artifact := element.findtext("{*}artifactId"):
            yield Requirement(artifact, element.findtext("{*}version", ""))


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


def _pin_of(tool: str) -> _Reader:
    return lambda text: [Requirement(tool, version, is_pin=True) for version in re.findall(r"(?m)^[^#\s]+", text)]


_READERS: dict[str, _Reader] = {
    "package.json": _package_json,
    "pyproject.toml": _pyproject,
    "Cargo.toml": _cargo,
    "go.mod": _go_mod,
    "Gemfile": _gemfile,
    "composer.json": _composer,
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
    return _READERS.get(basename(path))
