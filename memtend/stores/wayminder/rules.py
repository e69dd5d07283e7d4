"""What Wayminder refuses to hold."""

import json
import re

from memtend.stores.records.record import Record

_BODY_ALLOWANCE = 65_536 - 512  # what a request may hold beyond the content's limit, less its envelope
_SCOPE = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:/-]{0,127}")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_SECRETS = {
    "a private key": r"(?i)-----BEGIN (?:RSA |EC |OPENSSH )?PRIVATE KEY-----",
    "a password or key with its value": (
        r"(?i)(?:password|api[_-]?key|access[_-]?token|client[_-]?secret)\s*[:=]\s*\S{8}"
    ),
    "a GitHub token": r"\bgh[oprsu]_\w{20}",
    "an API key": r"\bsk-[\w-]{20}",
}


def objection(record: Record, max_bytes: int) -> str | None:
    text = record.text.strip()
    parts = [("text", text), ("summary", record.summary), ("scope", record.scope)]
    parts += [("tags", tag) for tag in record.extra.get("tags", ())]
    for part, value in parts:
        if _UNSTORABLE.search(value):
            return f"Wayminder cannot store a NUL or invalid Unicode, which is in the {part}."
        if secret := _secret_in(value):
            return f"Wayminder refuses what looks like {secret} in the {part}."
    if not text:
        return "Wayminder holds no empty memory."
    if (size := len(text.encode())) > max_bytes:
        return f"The text is {size:,} bytes, and Wayminder holds at most {max_bytes:,}."
    if len(json.dumps([text, record.summary], ensure_ascii=False).encode()) > max_bytes + _BODY_ALLOWANCE:
        return "The text and summary together are more than Wayminder accepts in one request."
    if record.scope and not _SCOPE.fullmatch(record.scope):
        return "A scope in Wayminder is 1 to 128 letters, digits and ._:/-, and starts with a letter or digit."
    return None


def _secret_in(value: str) -> str | None:
    # In the server's patterns, only ASCII counts as a space or as part of a word.
    return next((secret for secret, pattern in _SECRETS.items() if re.search(pattern, value, re.ASCII)), None)
