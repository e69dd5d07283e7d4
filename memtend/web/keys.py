"""The page's token, and the secrets made from it, none of which gives away another."""

import hmac
import os
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from memtend.errors import UsageError
from memtend.home import Home


@dataclass(frozen=True)
class Keys:
    token: str = field(repr=False)

    @classmethod
    def of(cls, home: Home) -> "Keys":
        path = home.path / "page-token"
        try:
            with home.write_lock():
                return cls(_kept_token(path) or _new_token(path))
        except OSError as error:
            raise UsageError(f"cannot keep the review page's token in {path}: {error.strerror}") from error

    @property
    def folder(self) -> str:
        """Where the page lives. A browser sends a cookie to every port of a host, but only under its path."""
        return f"/{self._derived('folder')[:20]}/"

    @property
    def cookie_name(self) -> str:
        """Unguessable, so that a page on another port cannot shadow it."""
        return f"memtend-{self._derived('cookie name')[:12]}"

    @property
    def cookie(self) -> str:
        return self._derived("cookie")

    @property
    def form(self) -> str:
        return self._derived("form")

    def _derived(self, purpose: str) -> str:
        return hmac.new(self.token.encode(), purpose.encode(), "sha256").hexdigest()


def matches(given: str | None, secret: str) -> bool:
    return hmac.compare_digest((given or "").encode(errors="replace"), secret.encode())


def _kept_token(path: Path) -> str | None:
    """One that is damaged, or that others could have read, is not used."""
    with suppress(FileNotFoundError):
        token = path.read_text("ascii", "replace").strip()
        exposed = os.name == "posix" and path.stat().st_mode & 0o077
        if re.fullmatch(r"[\w-]{43}", token) and not exposed:
            return token
    return None


def _new_token(path: Path) -> str:
    token = secrets.token_urlsafe(32)
    path.unlink(missing_ok=True)
    path.touch(mode=0o600, exist_ok=False)
    path.write_text(token, "ascii")
    return token
