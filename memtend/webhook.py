"""Tells a person that questions are waiting, or that a run was incomplete. It never carries a memory's text."""

import html
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import httpx

from memtend.errors import MemtendError, PassingFault
from memtend.home import Home
from memtend.network import is_loopback
from memtend.settings import Settings, load_settings
from memtend.text.masking import masked
from memtend.text.wording import count

_TIMEOUT_SECONDS = 15
_MAX_PLACES = 20


def tell_of_garden(
    home: Home, settings: Settings, counts: Mapping[str, int], places: Sequence[str], problems: Sequence[str]
) -> list[str]:
    """Gives any problem. News of questions that did not get through is sent again by the next run."""
    owed = home.path / "webhook-owed"
    if not settings.webhook or not (places or problems or (owed.exists() and counts["open"])):
        return []
    owed.touch(mode=0o600)
    news = f"{count(counts['open'], 'question')} waiting, {len(places)} new"
    failures = _tell(settings, "garden", news, counts, len(problems), places)
    if not failures:
        owed.unlink()
    return failures


def tell_of_audit(settings: Settings, run: str, problems: Sequence[str]) -> list[str]:
    return _tell(settings, "audit", f"run {run}", {}, len(problems)) if problems else []


@contextmanager
def told_of_failure(flow: str, *, quiet: bool = False) -> Iterator[None]:
    try:
        yield
    except Exception:
        with suppress(MemtendError):  # the settings may be the very fault
            if not quiet:
                _tell(load_settings({}), flow, "the run failed", {}, problems=1)
        raise


def _tell(
    settings: Settings, flow: str, news: str, counts: Mapping[str, int], problems: int, places: Sequence[str] = ()
) -> list[str]:
    if not settings.webhook:
        return []
    title = f"memtend {flow}"
    message = f"incomplete, with {count(problems, 'problem')}; {news}" if problems else news
    if settings.webhook_detail and places:
        message += f": {masked(', '.join(places[:_MAX_PLACES]))}"
    body = {
        "text": html.escape(f"{title}: {message}", quote=False),  # Slack reads <...> as a link or a mention
        "title": title,
        "message": message,
        "flow": flow,
        "status": "incomplete" if problems else "questions",
        "counts": {**counts, "problems": problems},
    }
    fault = _post(settings.webhook, body)
    return [f"the webhook {fault}"] if fault else []


def _post(url: str, body: Mapping[str, object]) -> str | None:
    """What went wrong, in words that leave out the address."""
    fault = None
    for delay in (0, *PassingFault.RETRY_DELAYS):
        time.sleep(delay)
        try:
            trust_env = not is_loopback(httpx.URL(url).host)
            response = httpx.post(url, json=body, timeout=_TIMEOUT_SECONDS, trust_env=trust_env)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            fault = f"could not be reached ({type(error).__name__})"
            continue
        except (ImportError, OSError, ValueError):
            return "could not be posted to; check its address, HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
        fault = None if response.is_success else f"answered HTTP {response.status_code}"
        if not (response.is_server_error or response.status_code == httpx.codes.TOO_MANY_REQUESTS):
            break
    return fault
