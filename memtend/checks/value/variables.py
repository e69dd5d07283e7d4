"""Environment variables that the code no longer reads."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from memtend.checks.base import Context
from memtend.checks.surroundings import words_above
from memtend.checks.value.base import KIND, Mentions, ValueClaim
from memtend.findings import Finding, Status
from memtend.reading import Reading, Stance, is_stock_variable, stance_at
from memtend.repository import Snapshot
from memtend.repository.languages import is_test, without_prose
from memtend.repository.past import Loss

# Neither a placeholder, nor a script's own variable that holds some command's output.
_NAME = re.compile(r"(?<![\w/<-])(?!YOUR_|MY_)[A-Z][A-Z\d]*(?:_[A-Z\d]+)+(?![\w*>]|\.\w|=\"?\$\()")
_ENVIRONMENT = re.compile(r"\benvs?\b|\benviron|\bexport `?\w+_|\b(?:un)?set(?:ting)? `", re.IGNORECASE)
_READ = re.compile(
    r"""(?:(?i:env)\w*(?:\.\w+|::var\w*)?!?[(\[]\s*["']|\benv\.|\benv(?: ?= ?|:)["'])([A-Z][A-Z\d_]+)\b"""
)
# Other programs and libraries read these, whether or not the project's own code does.
_READ_BY_OTHERS = re.compile(
    r"(?:ANTHROPIC|AWS|AZURE|BUNDLE|CARGO|CGO|CLAUDE|DJANGO|DOCKER|GEMINI|GH|GIT|GITHUB|GOOGLE|HF|JAVA|LANGCHAIN|LC|LD"
    r"|NODE|NPM|OPENAI|OTEL|PIP|PLAYWRIGHT|PYTEST|RACK|RAILS|RUST|SENTRY|SSH|SSL|UV|XDG)_"
    r"|(?:NO|FORCE)_COLOR$|\w+_PROXY$|(?:DATABASE|REDIS)_URL$"
)


@dataclass(frozen=True)
class VariableClaim(ValueClaim):
    @property
    def search_words(self) -> set[str]:
        return {self.text}


def variable_claims(reading: Reading) -> Iterator[VariableClaim]:
    text = reading.memory.text
    for match in _NAME.finditer(text) if "_" in text else ():
        is_variable = (
            text.endswith(("$", "${"), 0, match.start())
            or text.startswith("=", match.end())
            or _ENVIRONMENT.search(
                f"{words_above(reading.memory)} {text[max(0, match.start() - 200) : match.end() + 200]}"
            )
        )
        if (
            is_variable
            and not _READ_BY_OTHERS.match(match[0])
            and not is_stock_variable(match[0], reading.memory)
            and stance_at(reading, *match.span()) is not Stance.ABSENT
        ):
            yield VariableClaim(KIND, reading.memory, match.start(), match[0])


def check_variables(claims: Sequence[VariableClaim], mentions: Mentions, context: Context) -> Iterator[Finding]:
    snapshot = context.snapshot
    missing = [claim for claim in claims if not mentions.get(claim.text)]
    losses = snapshot.sources.formerly({claim.text for claim in missing}, _reads)
    derived = _derived(list(losses), snapshot)
    for claim in missing:
        if (loss := losses.get(claim.text)) and claim.text not in derived:
            if successor := _successor(claim.text, loss, snapshot):
                detail = f"renamed to {successor} in {loss.path} {loss.when}"
                yield claim.finding(Status.STALE, detail, edits=(claim.edit(successor),), **loss.evidence)
            else:
                yield claim.finding(
                    Status.STALE, f"no longer read: removed from {loss.path} {loss.when}", **loss.evidence
                )


def _reads(file: str, text: str, variable: str) -> bool:
    return not is_test(file) and variable in _READ.findall(without_prose(file, text))


def _derived(variables: list[str], snapshot: Snapshot) -> set[str]:
    """Those whose name a settings library may now put together: `SHOP_POOL_SIZE` from `SHOP_` and `pool_size`."""
    splits = [(name, name[: gap.start()], name[gap.end() :]) for name in variables for gap in re.finditer("_", name)]
    words = {word for name, head, tail in splits for word in (name.lower(), head, f"{head}_", tail, tail.lower())}
    files = snapshot.sources.mentioning(words | {"BaseSettings"}) if variables else {}

    def is_prefix(head: str) -> bool:
        quoted = re.compile(rf"""["'`]{head}_["'`{{$%]|(?i:prefix).{{0,20}}["']{head}["']""")
        return any(quoted.search(snapshot.read(file)) for word in (head, f"{head}_") for file in files.get(word, ()))

    fields = {name for name in variables if set(files.get(name.lower(), ())) & set(files.get("BaseSettings", ()))}
    return fields | {
        name for name, head, tail in splits if (tail in files or tail.lower() in files) and is_prefix(head)
    }


def _successor(variable: str, loss: Loss, snapshot: Snapshot) -> str | None:
    """The variable that the same change began to read in its place."""
    added = set(_READ.findall(loss.after)) - set(_READ.findall(loss.before))
    old_lines = {line.strip() for line in loss.before.splitlines() if variable in line}
    new_lines = {line.strip() for line in loss.after.splitlines()}
    in_place = [name for name in added if any(line.replace(variable, name) in new_lines for line in old_lines)]
    alike = [name for name in added if SequenceMatcher(None, variable, name).ratio() >= 0.8]
    found = in_place or alike
    return found[0] if len(found) == 1 and found[0] in snapshot.read(loss.path) else None
