"""A server that is reached by streamable HTTP."""

import os
import re
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from memtend.errors import UsageError
from memtend.mcp.errors import ServerRefusedError
from memtend.mcp.pace import RateLimit, shared_bucket
from memtend.mcp.server import TIMEOUT_SECONDS, McpServer
from memtend.text.masking import MASK

if TYPE_CHECKING:
    from memtend.mcp.connection import Connection

_SECRET_PARAMETER = re.compile(r"(?:key|token|secret|password|auth)[^&=]*=", re.IGNORECASE)


class HttpServer(McpServer):
    """The bearer token is read from the variable `token_env` on connecting. If that is "", none is sent."""

    def __init__(
        self,
        name: str,
        url: str,
        token_env: str,
        headers: Mapping[str, str] | None = None,
        pace: RateLimit | None = None,
        *,
        tool_prefix: str = "",
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        super().__init__(name, tool_prefix, timeout)
        self._url = url
        self._token_env = token_env
        self._token = ""
        self._headers = dict(headers or {})
        self._check()
        self._bucket = shared_bucket(url, pace) if pace else None

    def _check(self) -> None:
        """No value is quoted, because a wrong one may hide a secret."""
        if not re.fullmatch(r"(?:[A-Za-z_][A-Za-z0-9_]*)?", self._token_env):
            raise UsageError(f"{self.name}: `token_env` must be the name of a variable, not the token itself.")
        try:
            url = urlsplit(self._url)
            usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            usable = False
        if not usable or " " in self._url or not self._url.isprintable():
            raise UsageError(f"{self.name}: the address is not an http(s) URL. Give one like https://HOST/mcp.")
        if "@" in url.netloc or _SECRET_PARAMETER.search(url.query):
            raise UsageError(
                f"{self.name}: the address holds credentials. "
                f"Remove them and put the token in {self._token_env or 'a variable'}."
            )
        for header, value in self._headers.items():
            if not (value.isascii() and value.isprintable()) or value != value.strip():
                raise UsageError(f"{self.name}: the value for {header} must be printable ASCII, on one line.")

    def _connect(self) -> "Connection":
        headers = self._headers | self._authorization()

        from memtend.mcp.connection import Connection
        from memtend.mcp.wire import Route, transport

        route = Route(self.name, self._url, self._token_env, headers, self._bucket, self._timeout, self._quoted)
        return Connection(partial(transport, route), self._timeout)

    def _authorization(self) -> dict[str, str]:
        if not self._token_env:
            return {}
        self._token = os.environ.get(self._token_env, "").strip()
        if not self._token:
            raise ServerRefusedError(f"{self.name} needs a token. Set {self._token_env}.")
        if not re.fullmatch(r"[!-~]+", self._token):
            raise ServerRefusedError(
                f"{self._token_env} holds a space or an unusual character. Set it to the token alone."
            )
        return {"Authorization": f"Bearer {self._token}"}

    def _quoted(self, text: str) -> str:
        return super()._quoted(text.replace(self._token, MASK) if self._token else text)
