"""Keys that a user wrote into a command or an address. They are used, and never saved."""

import os
import re
from collections.abc import Iterable

from memtend.text.masking import MASK, masked

# In prose such a name proves little, but in a command or a query its value is a key, however plain it looks.
_KEY_NAME = (
    r"(?:(?i:[\w-]{0,40}(?:(?:api|access|secret|auth|subscription)[-_]?key|token|secret|passw(?:or)?d)|key|auth)"
    r"|\w{1,40}_KEY)"
)
_NAMED_KEY = re.compile(
    rf"""(?P<name>(?<![\w-])(?:
        --{_KEY_NAME}(?:=|[ \t]+(?!-))
      | (?:{_KEY_NAME}|(?<=[?&])code)=
      | (?:{_KEY_NAME}|(?i:(?:proxy-)?authorization|cookie))["']?:[ ]?(?:(?i:bearer|basic|token)[ ])?+
    ))
    (?P<quote>["'])?+
    (?![$`/~]|\./|{re.escape(MASK)})  # a variable or a file says only where the key is
    (?(quote)(?:(?!(?P=quote)).)+|[^\s"'&;|]+)""",
    re.VERBOSE,
)
_LEAST_KEY_LENGTH = 8  # anything shorter, such as `none`, is as likely to be a word


def without_keys(command: str) -> str:
    """Takes an address too."""
    # The user's shell has replaced "$SERVICE_KEY" by now, perhaps where nothing says that it is a key.
    exported = [value for name, value in os.environ.items() if re.fullmatch(_KEY_NAME, name) and value[:1] != "/"]
    named = _NAMED_KEY.sub(lambda match: match["name"] + (match["quote"] or "") + MASK, command)
    return masked(hide_in_reply(named, exported))


def keys_in(command: str) -> list[str]:
    return masked_parts(without_keys(command), command) or []


def masked_parts(saved: str, command: str) -> list[str] | None:
    """What the command has in place of each mask. None if it differs anywhere else."""
    match = re.fullmatch("(.+?)".join(map(re.escape, saved.split(MASK))), command, re.DOTALL)
    return list(match.groups()) if match else None


def hide_in_reply(text: str, keys: Iterable[str]) -> str:
    """Leaves short keys, since masking an ordinary word would change the reply's score."""
    for key in sorted(keys, key=len, reverse=True):
        if len(key) >= _LEAST_KEY_LENGTH:
            text = text.replace(key, MASK)
    return text


def hide_in_error(text: str, keys: list[str]) -> str:
    text = hide_in_reply(text, keys)
    for key in keys:
        text = re.sub(rf"(?<![\w\[]){re.escape(key)}(?!\w)", MASK, text)
    return text
