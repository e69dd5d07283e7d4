"""Reads a Makefile's targets without running it."""

import re
from collections import defaultdict

from memtend.checks.command.targets import Targets

_ASSIGNMENT = re.compile(r"^ *(?:(?:export|override) +)?([\w.-]+)[ \t]*[:?+]{0,2}=[ \t]*(.*)", re.MULTILINE)
_INCLUDE = re.compile(r"^ *[-s]?include[ \t]+(.+)", re.MULTILINE)
_RULE = re.compile(r"^(?!\t)((?:\$\([^()\n]*\)|[^:=\n])++)::?(?![:=])(.*(?:\n+\t.*)*)", re.MULTILINE)
_GENERATOR = re.compile(r"^(?!\t).*\$[({]eval\b|^\.DEFAULT *:|^\.RECIPEPREFIX", re.MULTILINE)
_REFERENCE = re.compile(r"\$[({]([^(){}]*)[)}]")
_SETTINGS = re.compile(r"(^|[/.])env\b")
_MAX_NESTING = 6
_MAX_EXPANSION = 5000


def read_makefile(text: str) -> Targets:
    text = re.sub(r"(?<!\\)#.*", "", re.sub(r"\\\r?\n", " ", text))
    variables: dict[str, str] = defaultdict(str)
    for name, value in _ASSIGNMENT.findall(text):
        variables[name] = f"{variables[name]} {value}".strip()
    bodies: dict[str, str] = {}
    patterns = ["*"] if _GENERATOR.search(text) else []
    for names, body in _RULE.findall(text):
        for name in _expanded(names, variables).replace("%", "*").split():
            if "*" in name:
                patterns.append(name)
            elif not name.startswith("."):
                bodies[name] = bodies.get(name, "") + body
    includes = [file for line in _INCLUDE.findall(text) for file in _expanded(line, variables).split()]
    return Targets(bodies, tuple(patterns), tuple(file for file in includes if not _SETTINGS.search(file)))


def _expanded(text: str, variables: dict[str, str]) -> str:
    """With a star for whatever only make could work out."""
    for _ in range(_MAX_NESTING):
        if "$" not in text:
            return text
        if len(text) > _MAX_EXPANSION:
            break
        text = _REFERENCE.sub(lambda match: variables.get(match[1], "*")[:_MAX_EXPANSION], text)
    return "*"
