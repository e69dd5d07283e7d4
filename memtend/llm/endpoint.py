"""Where a model is served."""

import math
import os
import re
from dataclasses import dataclass
from urllib.parse import SplitResult, urlsplit

from memtend.errors import UsageError
from memtend.llm.errors import ModelRefusedError
from memtend.network import is_loopback

_CHAT_PATH = "/chat/completions"
_SECRET_PARAMETER = re.compile(r"(key|token|secret|password|sig)=", re.IGNORECASE)


@dataclass(frozen=True)
class Endpoint:
    """One model on one server. It holds no secret, so it is safe to log, hash and store."""

    base: str
    """A bare host, a base URL or the full chat URL."""
    model: str
    api_key_env: str = "MEMTEND_API_KEY"
    timeout_seconds: float = 300
    context_tokens: int = 4096

    def __post_init__(self) -> None:
        url = _parse_base(self.base)
        if "@" in url.netloc or _SECRET_PARAMETER.search(url.query):
            raise UsageError(
                f"The model's address holds credentials. Remove them and put the key in {self.api_key_env}."
            )
        if not 0 < self.timeout_seconds < math.inf:
            raise UsageError(f"The model's time-out is {self.timeout_seconds}. Give a number above zero.")

    @property
    def chat_url(self) -> str:
        url = _parse_base(self.base)
        path = url.path.rstrip("/") or "/v1"
        return url._replace(path=path.removesuffix(_CHAT_PATH) + _CHAT_PATH, fragment="").geturl()

    @property
    def is_loopback(self) -> bool:
        return is_loopback(_parse_base(self.base).hostname)

    def read_key(self) -> str:
        """The API key as the environment has it now; empty when there is none."""
        key = os.environ.get(self.api_key_env, "").strip(" ")
        if not (key.isascii() and key.isprintable()):
            raise ModelRefusedError(
                f"The key in {self.api_key_env} holds a line break or a character that is not printable "
                "ASCII. Set it again, to the key alone."
            )
        return key


def _parse_base(base: str) -> SplitResult:
    base = base.strip()
    try:
        url = urlsplit(base) if "://" in base else _with_scheme(urlsplit(f"//{base}"))
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable or " " in base or not base.isprintable():
        # The address is not quoted, because a malformed one may hide a password.
        raise UsageError("The model's address is not an http(s) URL. Give one like http://localhost:11434/v1.")
    return url


def _with_scheme(url: SplitResult) -> SplitResult:
    """A port or this machine suggests a server of the user's own; anything else gets TLS."""
    own_server = url.port != 443 and (url.port is not None or is_loopback(url.hostname))
    return url._replace(scheme="http" if own_server else "https")
