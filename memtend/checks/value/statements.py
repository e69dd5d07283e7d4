"""Finds where a memory gives the value of a constant, a setting or a default."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memtend.checks.surroundings import words_after, words_before
from memtend.checks.value.base import KIND, ValueClaim
from memtend.checks.value.literals import NUMBER, scales
from memtend.memory import Form
from memtend.reading import Reading, Stance, stance_at
from memtend.text.masking import masked

_NAME = r"(?P<name>[A-Za-z][\w]{2,60})"
_CONSTANT = r"(?P<name>[A-Z][A-Z\d_]{2,60})"
_CITED = rf"`(?:\w+\.)?{_NAME}`\**"
_AMOUNT = rf"(?P<number>{NUMBER})(?![\d+/*x:]|[.,]\d| ?[-–*/] ?\d| to \d| or \d)`?(?: ?(?P<unit>[A-Za-z]+|%))?"
_LITERAL = rf"""(?:{_AMOUNT}|["'](?P<quoted>[^"'`\n]{{1,80}})["']|(?P<flag>(?i:true|false))\b)"""
_VALUE = rf"(?:[*`]{{0,3}}{_LITERAL}|`(?P<cited>[^`\s]{{1,80}})`)"
_DEFAULT = r"(?i:defaults? to|default(?: is|:)?)\**"

_IN_SOURCE = re.compile(
    rf"(?m)^(?:(?:export|pub|const|static|final) )*{_CONSTANT}(?:: \w+)? = {_LITERAL};? *(?:$|#|//)"
)
_IN_PROSE = (
    re.compile(rf"`{_NAME}(?:: \w+)? = {_LITERAL}(?:;?`|(?<=`))"),
    re.compile(rf"(?<![\w`]){_CONSTANT} = {_LITERAL}"),
    re.compile(rf"{_CITED} (?:is(?: set to| currently)?|=|equals) {_VALUE}"),
    re.compile(rf"`{_CONSTANT}`\**(?: \(|: )`?{_AMOUNT}(?=\)|$)"),
    re.compile(rf"{_CITED}(?:(?!\. )[^`\n]){{0,100}}?\b{_DEFAULT} {_VALUE}"),
)
# "Batch size: 45" names a setting, and "Total tests: 217" does not.
_MEASURE = (
    r"(?i:(?:max|min|default)\w*[ _][a-z]+|[a-z]+[ _](?:size|limit|timeout|length|interval|threshold|delay|ttl|port"
    r"|retries|attempts|workers|depth|width))"
)
_LABELLED = re.compile(rf"\**(?P<name>(?:[A-Za-z]+[ _]){{0,2}}{_MEASURE})\**:\** `?{_AMOUNT}")
# Without backticks: "MAX_RETRIES defaults to 3", "the pool size is 8", "it has a timeout of 30 seconds".
# A port is left to `ports`, which also finds those that no name is given to.
_STATING = r"(?:is(?: set to)?|defaults to)"
_HAVING = r"\b(?:has|have|uses) an?(?: default)?"
_PLAIN_HINT = re.compile(r" (?:is|to|of) [*`\"']?(?:\d|[Tt]rue|[Ff]alse)|defaults to ")
_IN_PLAIN_WORDS = (
    re.compile(rf"(?<![\w`.$-])(?P<name>[A-Z][A-Z\d]*+_[A-Z\d_]{{1,60}}) {_STATING} {_VALUE}"),
    re.compile(rf"\b(?P<name>{_MEASURE})(?<![Pp]ort) {_STATING} [*`]{{0,3}}{_AMOUNT}"),
    re.compile(rf"{_HAVING} (?P<name>{_MEASURE})(?<![Pp]ort) of [*`]{{0,3}}{_AMOUNT}"),
    re.compile(rf"{_HAVING} {_CITED} of [*`]{{0,3}}{_AMOUNT}"),
)
_CELL = re.compile(rf" *(?:{_VALUE})[*`]* *")

_CHOSEN = re.compile(
    r"\b(?:set|setting|use|pass|passing|add|change|override|export|try|run|with|if|when|unless|while|until|once|ensure"
    r"|make sure|must|should|returns?|requires?|production|staging|tests?|ci)\b"
)
_CONDITIONAL = re.compile(
    r" ?(?:to|if|when|for|[io]n (?:prod|dev|test|ci|staging)\w*|means|enables|disables|turns|makes)\b"
)
_SECRET_NAME = re.compile(r"pass(?:word|wd|phrase)?\b|\bpwd\b|secret|credential|\b(?:token|key|salt|dsn|pin|auth)$")


@dataclass(frozen=True)
class ConstantClaim(ValueClaim):
    """Its text is the value."""

    name: str
    unit: str  # empty unless it is one of time, size or share
    is_example: bool  # or loosely worded: only a change made since it was written counts against it

    @property
    def search_words(self) -> set[str]:
        """The name in each convention, since a setting is often `pool_size` in one file and `POOL_SIZE` in another."""
        words = _words(self.name)
        forms = (words, ["default", *words]) if words[0] != "default" else (words, words[1:] or words)
        return {self.name.replace(" ", "_")}.union(*map(_conventions, forms))


def constant_claims(reading: Reading) -> Iterator[ConstantClaim]:
    seen = set()
    for name, name_start, match in _statements(reading):
        group = next(group for group in ("number", "quoted", "flag", "cited") if match.groupdict().get(group))
        start, value, unit = match.start(group), match[group], match["unit"] or ""
        if start in seen or _is_secret(name, value) or _is_chosen(reading, name_start, match.end(group)):
            continue
        seen.add(start)
        if (stance := stance_at(reading, name_start, match.end())) is not Stance.ABSENT:
            unit = unit if len(scales(unit)) > 1 else ""
            is_example = stance is Stance.EXAMPLE or match.re in _IN_PLAIN_WORDS
            yield ConstantClaim(KIND, reading.memory, start, value, name, unit, is_example)


def _statements(reading: Reading) -> Iterator[tuple[str, int, re.Match[str]]]:
    text, form = reading.memory.text, reading.memory.form
    if form is Form.CODE:
        matches = list(_IN_SOURCE.finditer(text)) if " = " in text else []
    else:
        matches = (
            [match for pattern in _IN_PROSE for match in pattern.finditer(text)] if re.search("[`=]", text) else []
        )
        matches += filter(None, [_LABELLED.match(text)])
        if _PLAIN_HINT.search(text):
            matches += [match for pattern in _IN_PLAIN_WORDS for match in pattern.finditer(text)]
    yield from ((match["name"], match.start("name"), match) for match in matches)
    if form is Form.ROW:
        yield from _default_column(reading)


def _default_column(reading: Reading) -> Iterator[tuple[str, int, re.Match[str]]]:
    text = reading.memory.text
    header = "".join(reading.memory.lead[-1:]).partition("\n")[0]
    titles = [title.strip("* ").lower() for title in header.strip("| ").split("|")]
    cells = list(re.finditer(r"[^|]+", text))
    name = re.match(rf"[|* ]*{_CITED} *\|", text)
    for title, cell in zip(titles, cells, strict=False):
        if name and title in ("default", "default value") and (value := _CELL.fullmatch(text, *cell.span())):
            yield name["name"], name.start("name"), value


def _is_chosen(reading: Reading, start: int, end: int) -> bool:
    """Whether the value is one to set, or one that holds in some circumstance, and so not the definition's."""
    if "default" in reading.memory.text[start:end].lower() or reading.memory.form is Form.CODE:
        return False
    return bool(
        _CHOSEN.search(words_before(reading, start)) or _CONDITIONAL.match(words_after(reading, end).lstrip("\"'"))
    )


def _is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(" ".join(_words(name)))) or masked(value) != value


def _words(name: str) -> list[str]:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|_", " ", name).lower().split()


def _conventions(words: list[str]) -> set[str]:
    snake, pascal = "_".join(words), "".join(word.title() for word in words)
    return {snake, snake.upper(), "-".join(words), pascal, pascal[0].lower() + pascal[1:]}
