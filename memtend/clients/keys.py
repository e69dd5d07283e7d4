"""Keys in a command or an address that the user gave. They are used, and never saved or shown."""

import os
import re
from collections.abc import Iterable

from memtend.secrets import MASK, masked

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
_MIN_KEY_LENGTH = 8  # anything shorter, such as `none`, is as likely to be a word


def without_keys(command: str) -> str:
    """Return a command or an address with every key in it masked."""
    # The user's shell has replaced "$SERVICE_KEY" by now, perhaps where nothing says that it is a key.
    exported = [value for name, value in os.environ.items() if re.fullmatch(_KEY_NAME, name) and value[:1] != "/"]
    named = _NAMED_KEY.sub(lambda match: match["name"] + (match["quote"] or "") + MASK, command)
    return masked(hide_in_reply(named, exported))


def keys_in(command: str) -> list[str]:
    """Return the keys in a command or an address."""
    return masked_parts(without_keys(command), command) or []


def masked_parts(saved: str, command: str) -> list[str] | None:
    """Return what the command has in place of each mask in `saved`, or None if it differs anywhere else."""
    pattern = "(.+?)".join(map(re.escape, saved.split(MASK)))
    match = re.fullmatch(pattern, command, re.DOTALL)
    return list(match.groups()) if match else None


def hide_in_reply(text: str, keys: Iterable[str]) -> str:
    """Mask the keys in a reply. Short ones stay, since masking an ordinary word would change its score."""
    for key in sorted(keys, key=len, reverse=True):
        if len(key) >= _MIN_KEY_LENGTH:
            text = text.replace(key, MASK)
    return text


def hide_in_error(text: str, keys: list[str]) -> str:
    """Mask the keys in an error's message, and short ones too where they stand as whole words."""
    text = hide_in_reply(text, keys)
    for key in keys:
        text = re.sub(rf"(?<![\w\[]){re.escape(key)}(?!\w)", MASK, text)
    return text
