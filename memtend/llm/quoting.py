"""Makes a server's words safe to put in an error message."""

import json
from urllib.parse import quote

_MAX_CHARACTERS = 300


def quotable(text: str, key: str) -> str:
    """One short printable line, without the API key in any of its usual spellings."""
    if key:
        escaped = json.dumps(key)[1:-1]
        for spelling in (escaped.replace("/", r"\/"), escaped, quote(key, safe=""), quote(key), key):
            text = text.replace(spelling, "***")
    line = "".join(filter(str.isprintable, " ".join(text.split())))
    return line if len(line) <= _MAX_CHARACTERS else f"{line[:_MAX_CHARACTERS]}..."
