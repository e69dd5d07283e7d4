"""Hides what looks like a secret from text that is about to leave the repository."""

import re
from collections.abc import Sequence

from memtend.text.secrets import find_secrets

MASK = "[masked]"

_SECRET_SETTING = re.compile(r"(?i)(?:passw\w{0,3}|pwd|secret|credentials?|token|_key|salt|dsn|\bpin)[\"']? ?[:=,]")


def masked(text: str, above: Sequence[str] = ()) -> str:
    """`above` is what introduces the text, such as the header of a table with a column of passwords."""
    lead = "".join(f"{line}\n" for line in above)
    whole, position = lead + text, len(lead)
    parts: list[str] = []
    for start, end in sorted(find_secrets(whole)):
        if end <= position:
            continue
        if start >= position or not parts:  # otherwise it overlaps the last one
            parts += [whole[position:start], MASK]
        position = end
    return "".join([*parts, whole[position:]])


def names_a_secret(line: str) -> bool:
    """Whether a line of code gives a value to something that is called a secret, however harmless the value looks."""
    return bool(_SECRET_SETTING.search(line)) or masked(line) != line


def without_credentials(url: str) -> str:
    """A repository's address without its user, password or query, any of which may be a token."""
    scheme = re.match(r"[\w+.:-]+://", url)
    if not scheme:
        return url.rpartition("@")[2] if re.match(r"[^/@]*@.*:|[^/:]*:.*@", url) else url
    user, _, place = url[scheme.end() :].rpartition("@")
    if re.search(r"[?#]", user):  # a password that holds a `?`, or a query that holds an `@`
        return scheme[0] + MASK
    return scheme[0] + re.split(r"[?#]", place)[0]
