"""What one version of a file plainly says. A label rests on this, so whatever is in doubt is left out."""

import re
from collections.abc import Callable
from typing import NamedTuple

from memtend.code.languages import extension, is_code, without_prose
from memtend.code.literals import as_number
from memtend.code.syntax import definitions
from memtend.text.masking import masked

_LONGEST_LINE = 180  # the evidence cuts longer ones short
_MODIFIER = (
    r"(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|internal|static|final|abstract|async|unsafe"
    r"|override|readonly|sealed|open|data|suspend|constexpr|const|let|var|val) +)"
)
_SETTING = re.compile(
    rf"\s*(?:(?P<macro>#define +)|{_MODIFIER}+(?:[\w.]+ +(?=\w+ *=))?)?"
    r"""(?P<around>["']?)(?P<name>[A-Za-z_][\w-]*)(?P=around)"""
    # A colon with a semicolon after it declares a type.
    r"(?(macro) +|(?:(?:: *[\w.&'\[\]| ]{1,40}?)? *:?= *(?![=>])|: +(?!.*;$)| +=> +))"
    r"""(?P<quote>["']?)(?P<value>[\w.^~<>=/-]{1,40})(?P=quote)[,;]?$"""
)
_OPENS_A_BODY = re.compile(
    r"\b(?:def|fn|fun|func|function|class|struct|enum|trait|interface|type) "
    r"|\) *(?:=>.*|\{)$|^\s+(?:public|private) .*\("
)
# `timeout` or `name` could be anything in a file; `retry_limit` is one thing.
_DISTINCTIVE = re.compile(r"(?=.{6,60}$).*(?:[A-Za-z\d][_-][A-Za-z]|[a-z][A-Z])")
_SENSITIVE = re.compile(r"(?i)pass|pwd|secret|token(?!s)|key|auth|cred|salt|seed|pin(?!g)|dsn|sign|cookie|hash|id$")
_OPAQUE = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z\d]{10}|[A-Za-z]{20}")
_TEMPLATE_STRING = re.compile(r"`[^`]*`")


class SourceFact(NamedTuple):
    name: str
    value: str | None  # None for a definition
    line: str  # as a diff shows it

    @property
    def shape(self) -> str:
        if self.value is None:
            return "type" if self.name[0].isupper() else "function"
        if self.value.lower() in ("true", "false"):
            return "switch"
        return "number" if as_number(self.value) is not None else "version" if re.search(r"\d", self.value) else "word"


# Given a file's path and one of its lines: what the line states, if anything.
Reader = Callable[[str, str], SourceFact | None]


def setting(path: str, line: str) -> SourceFact | None:
    """A name that is given a literal, and nothing else."""
    if not (match := _SETTING.match(line)):
        return None
    name, value = match["name"], match["value"]
    is_version = not is_code(path) and re.fullmatch(r"\d+(\.\d+)+", value)
    is_literal = match["quote"] or is_version or as_number(value) is not None or value.lower() in ("true", "false")
    is_secret = _SENSITIVE.search(name) or _OPAQUE.search(value) or masked(line) != line
    return SourceFact(name, value, line) if is_literal and not is_secret and not value.endswith(".") else None


def definition(path: str, line: str) -> SourceFact | None:
    """A function or a type. The line is closed as each kind of language would close it, so that it parses alone."""
    if not is_code(path) or not _OPENS_A_BODY.search(line):
        return None
    opening = line.strip()
    for text in (f"{opening} }}", f"{opening} pass", f"class A {{ {opening} }} }}"):
        if names := [found.name for found in definitions(path, text) if found.name != "A"]:
            return SourceFact(names[0], None, line)
    return None


def facts_in(path: str, text: str, read: Reader) -> dict[str, SourceFact]:
    """By name, those that the file states once, outside comments and strings."""
    code = without_prose(path, text)
    if extension(path) in ("go", "js", "jsx", "mjs", "ts", "tsx"):
        code = _TEMPLATE_STRING.sub(lambda match: "`" + "\n" * match[0].count("\n"), code)
    found: dict[str, list[SourceFact]] = {}
    for line, written in zip(code.split("\n"), text.split("\n"), strict=False):
        if len(written) <= _LONGEST_LINE and (fact := read(path, line.rstrip())) and _DISTINCTIVE.match(fact.name):
            found.setdefault(fact.name, []).append(fact._replace(line=written.rstrip()))
    return {name: fact for name, (fact, *others) in found.items() if not others}


def may_state(path: str, line: str, read: Reader) -> bool:
    """Quick, for a line out of its context."""
    return len(line) <= _LONGEST_LINE and bool(read(path, without_prose(path, line).rstrip()))


def is_set_once(name: str, text: str) -> bool:
    """Whether nothing else in the file could be giving the name a value."""
    word = re.escape(name)
    giving = rf"""(?<![\w-]){word}["'\]]* *(?::|[-+*/|&?]{{0,2}}=(?!=)|\+\+|--|(?:, *\w+)+ *:?= )|#define +{word}\b"""
    return len(re.findall(giving, text)) == 1


def is_same(value: str, other: str) -> bool:
    """Spelling aside: 1_000 is 1000.0."""
    number = as_number(value)
    return value.lower() == other.lower() or (number is not None and number == as_number(other))


def contradicts(value: str, other: str) -> bool:
    """A note that says version 1.21 is not plainly wrong about 1.21.4, or about ^1.21."""
    shorter, longer = sorted((text.lstrip("^~<>=") for text in (value, other)), key=len)
    is_refined = "." in shorter and f"{longer}.".startswith(f"{shorter}.")
    return not (is_same(value, other) or is_refined)
