"""Who may ask for the page, and what a browser may do with the reply."""

import hmac
import os
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.exceptions import HTTPException
from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from memtend.errors import UsageError
from memtend.home import Home

_MAX_FORM_BYTES = 4 * 1024 * 1024
_YEAR = 365 * 24 * 60 * 60
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")  # any port, since a tunnel may change it
_LOCKED = "Open the whole address that `memtend serve` or `memtend review --web` printed, with its token."
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # under no-referrer, our own forms would send `Origin: null`
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


@dataclass(frozen=True)
class Keys:
    """The page's token, and the secrets made from it, none of which gives away another."""

    token: str = field(repr=False)

    @classmethod
    def of(cls, home: Home) -> "Keys":
        """Return the home's keys, making its token if it has none that is safe to use."""
        path = home.path / "page-token"
        try:
            with home.write_lock():
                return cls(_stored_token(path) or _new_token(path))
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


async def guard(keys: Keys, request: Request, call_next: RequestResponseEndpoint) -> Response:
    """Refuse a request that is not the signed-in person's, and give every reply its security headers."""
    try:
        response = await _admit(keys, request, call_next)
    except HTTPException as refusal:
        response = PlainTextResponse(refusal.detail, refusal.status_code)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


async def _admit(keys: Keys, request: Request, call_next: RequestResponseEndpoint) -> Response:
    if not _LOOPBACK.fullmatch(request.headers.get("host", "")):
        raise HTTPException(421, "This page answers only as 127.0.0.1 or localhost.")
    if request.method == "GET" and _matches(request.query_params.get("token"), keys.token):
        return _sign_in(keys, request)
    if not _matches(request.cookies.get(keys.cookie_name), keys.cookie):
        raise HTTPException(403, _LOCKED)
    if request.method not in ("GET", "HEAD"):
        _require_own_origin(request)
        request.state.form = await _read_form(request)
        if not _matches(request.state.form.get("key"), keys.form):
            raise HTTPException(403, "This form is not from the review page. Reload the page and try again.")
    return await call_next(request)


def _sign_in(keys: Keys, request: Request) -> Response:
    """Exchange the token for a cookie, and go on to an address without it."""
    response: Response = RedirectResponse(keys.folder, 303)
    if request.headers.get("sec-fetch-site") == "cross-site":
        # A redirect would still count as the other site's link, and go without the cookie.
        response = PlainTextResponse("Opening the review page.", headers={"Refresh": f"0; url={keys.folder}"})
    response.headers["Referrer-Policy"] = "no-referrer"
    response.set_cookie(keys.cookie_name, keys.cookie, _YEAR, path=keys.folder, httponly=True, samesite="strict")
    return response


def _require_own_origin(request: Request) -> None:
    """SameSite is not enough: another port of this host is the same site."""
    headers = request.headers
    if (
        headers.get("origin") != f"http://{headers['host']}"
        or headers.get("sec-fetch-site", "same-origin") != "same-origin"
    ):
        raise HTTPException(403, "Only the review page itself can send answers.")


async def _read_form(request: Request) -> dict[str, str]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_FORM_BYTES:
            raise HTTPException(413, "That text is too long for a memory.")
    try:
        return dict(parse_qsl(body.decode(), errors="strict", max_num_fields=20))
    except ValueError as error:
        raise HTTPException(400, "The form cannot be read.") from error


def _matches(given: str | None, secret: str) -> bool:
    return hmac.compare_digest((given or "").encode(errors="replace"), secret.encode())


def _stored_token(path: Path) -> str | None:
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
