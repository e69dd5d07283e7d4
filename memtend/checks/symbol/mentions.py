"""Finds the names of things in code, as people write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from memtend.checks.base import Claim
from memtend.checks.path.mentions import has_file_name
from memtend.checks.symbol.definitions import definitions
from memtend.memory import Form
from memtend.reading import Reading, Setting, Span, Stance, stance_at
from memtend.repository.languages import without_prose, without_sentences

_NAME = re.compile(
    r"(?<![\w./\\$#<{-])(?<![^*]\*)[A-Za-z_]\w*+(?:(?:\.|::|#)[A-Za-z_]\w*+)*+(?![/\\>}-]|\*(?!\*)|\.\w)"
)
_COMPOUND = re.compile(r"[A-Za-z0-9]_[A-Za-z0-9]|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
_COULD_HOLD_ONE = re.compile(r"[`_]|\w\(|[a-z0-9][A-Z]|[A-Z]{2}[a-z]|::|\w\.\w")
_NAMED_AS_CODE = re.compile(r"\W{0,3}(?:class|method|function|struct|trait|interface|component|module|hook|helper)\b")
_IMPORT = re.compile(r"(?:\b(?:from|import|use)|\bpython3? -m) +$")
_LANGUAGES = {"python": "py", "ruby": "rb", "rust": "rs", "golang": "go", "javascript": "js", "typescript": "ts"}
_READ_AS_SOURCE = frozenset({*_LANGUAGES.values(), "java", "jsx", "tsx", "kt", "cs", "php", "swift"})
_BAD_EXAMPLE = re.compile(r"❌|\b(?:bad|wrong|incorrect|before|old|don'?t|avoid|never|deprecated)\b", re.IGNORECASE)
_GOOD_EXAMPLE = re.compile(r"✅|\b(?:good|right|correct|after|new|do:|prefer|instead)", re.IGNORECASE)


@dataclass(frozen=True)
class SymbolClaim(Claim):
    """`text` is a name, perhaps qualified, as in `Cart.total` or `shop::cart`."""

    @cached_property
    def stance(self) -> Stance:
        """Worked out only for a name that is missing: most are not, and this is the slow part of reading."""
        return stance_at(Reading(self.memory), self.start, self.start + len(self.text))

    @cached_property
    def parts(self) -> list[str]:
        return re.split(r"\.|::|#", self.text)


def is_compound(name: str) -> bool:
    """Whether it is spelt as only code is: `load_cart`, `loadCart`, `CartTotal`."""
    return bool(_COMPOUND.search(name))


def symbol_claims(reading: Reading) -> Iterator[SymbolClaim]:
    memory = reading.memory
    if memory.form is Form.CODE:
        found = _in_source(reading)
    elif _COULD_HOLD_ONE.search(memory.text):
        found = (name for span in reading.spans for name in _in_text(span, reading))
    else:
        return
    for name in found:
        is_file = has_file_name(name.text) and ("." not in name.text or name.text.rpartition(".")[2].islower())
        if is_file and not _IMPORT.search(memory.text[max(0, name.start - 10) : name.start]):
            continue
        yield SymbolClaim("symbol", memory, name.start, name.text)


def _in_text(span: Span, reading: Reading) -> Iterator[Span]:
    is_quoted = span.setting is Setting.CODE and reading.memory.text[span.start - 1 : span.start] == "`"
    if is_quoted and re.match(r"(type|class|struct|enum|interface|const|let|var) \w+ \S", span.text):
        return  # it shows how to define something
    for match in _NAME.finditer(span.text) if is_quoted or _COULD_HOLD_ONE.search(span.text) else ():
        name, after = match[0], span.text[match.end() : match.end() + 30]
        before = span.text[max(0, match.start() - 60) : match.start()]
        if span.setting is Setting.PROSE:
            is_name = _is_named_in_prose(name, before, after)
        else:
            is_name = _is_named_in_code(name, before, after, leads=is_quoted and not before)
        if is_name:
            yield Span(span.start + match.start(), name, span.setting)


def _is_named_in_prose(name: str, before: str, after: str) -> bool:
    is_bold = before.endswith("**") and after.startswith("**")
    is_marked = is_bold or "_" in name or after.startswith("(") or _NAMED_AS_CODE.match(after)
    return after.startswith("()") or bool(is_marked and is_compound(name))


def _is_named_in_code(name: str, before: str, after: str, *, leads: bool) -> bool:
    """`leads`: it opens a code span, where even a plain word is meant as a name."""
    if after.startswith("("):
        return leads or is_compound(name) or after.startswith("()")
    is_argument = before.count("(") > before.count(")") or after.startswith(": ")
    if is_argument and name.isidentifier() and name[0].islower():
        return False
    if not name.isalnum() and _IMPORT.search(before):
        return True
    return is_compound(name) or (leads and not after and (name[0].isupper() or not name.isalnum()))


def _in_source(reading: Reading) -> Iterator[Span]:
    """What an example uses of the project. What it defines itself, and its plain variables, are its own."""
    language = reading.memory.lead[-1].removeprefix("```")
    if (extension := _LANGUAGES.get(language, language)) not in _READ_AS_SOURCE:
        return
    lines = reading.memory.text.split("\n")
    code = without_sentences(without_prose(f"example.{extension}", reading.memory.text)).split("\n")
    own = {found.name for found in definitions(code)}
    offset, is_bad = 0, any(_BAD_EXAMPLE.match(text.lstrip("*_ ")) for text in reading.memory.lead[-2:-1])
    for line, bare in zip(lines, code, strict=True):
        if remark := line.replace(bare, "", 1) if bare in line else "":
            is_bad = bool(_BAD_EXAMPLE.search(remark)) or (is_bad and not _GOOD_EXAMPLE.search(remark))
        for match in _NAME.finditer(line) if not is_bad else ():
            name, is_import = match[0], re.match(r"\s*(from|import|use)\b", bare)
            is_used = is_import or not name.isidentifier() or name[0].isupper() or line.startswith("(", match.end())
            is_code = name in bare and line[match.start() - 1 : match.start()] not in ("'", '"')
            if (
                is_code
                and is_used
                and name not in own
                and (is_compound(name) or (is_import and not name.isidentifier()))
            ):
                yield Span(offset + match.start(), name, Setting.SOURCE)
        offset += len(line) + 1
