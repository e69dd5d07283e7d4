"""Tells a person of waiting questions, an incomplete run or a missed threshold. It never carries a memory's text."""

import html
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from memtend.clients.http import post, retried
from memtend.errors import MemtendError
from memtend.home import Home
from memtend.secrets import masked
from memtend.settings import Settings, load_settings
from memtend.text import count

_MAX_PLACES = 20
_MAX_MISSES = 3
_MAX_MESSAGE_BYTES = 4000  # ntfy refuses a message of more than 4,096


def notify_of_garden(
    home: Home, settings: Settings, counts: Mapping[str, int], places: Sequence[str], problems: Sequence[str]
) -> list[str]:
    """Notify the webhook of a garden's new questions or problems, and return any problem in doing so.

    News of questions that did not get through is sent again by the next run.
    """
    pending = home.path / "webhook-owed"
    if not settings.webhook or not (places or problems or (pending.exists() and counts["open"])):
        return []
    pending.touch(mode=0o600)
    news = f"{count(counts['open'], 'question')} waiting, {len(places)} new"
    failures = _notify(settings, "garden", news, counts, len(problems), places)
    if not failures:
        pending.unlink()
    return failures


def notify_of_audit(settings: Settings, run: str, problems: Sequence[str], missed: Sequence[str] = ()) -> list[str]:
    """Notify the webhook if an audit had problems or missed a threshold, and return any problem in doing so."""
    if not missed:
        return _notify(settings, "audit", f"run {run}", {}, len(problems)) if problems else []
    news = f"run {run} missed {count(len(missed), 'threshold')}: {masked('; '.join(missed[:_MAX_MISSES]))}"
    return _notify(settings, "audit", news, {"missed": len(missed)}, len(problems))


@contextmanager
def notifying_on_failure(flow: str, *, quiet: bool = False) -> Iterator[None]:
    """Notify the webhook if the block raises, unless `quiet`."""
    try:
        yield
    except Exception:
        if not quiet:
            notify_of_failure(flow, "the run failed")
        raise


def notify_of_failure(flow: str, news: str) -> None:
    """Notify the webhook that a run failed. A notification that cannot be sent is dropped."""
    with suppress(MemtendError):  # the settings may be the very fault
        _notify(load_settings({}), flow, news, {}, problems=1)


def _notify(
    settings: Settings, flow: str, news: str, counts: Mapping[str, int], problems: int, places: Sequence[str] = ()
) -> list[str]:
    if not settings.webhook:
        return []
    title = f"memtend {flow}"
    message = f"incomplete, with {count(problems, 'problem')}; {news}" if problems else news
    if settings.webhook_detail and places:
        message += f": {masked(', '.join(places[:_MAX_PLACES]))}"
    message = message.encode(errors="replace")[:_MAX_MESSAGE_BYTES].decode(errors="ignore")
    if problems:
        status = "incomplete"
    elif counts.get("missed"):
        status = "missed"
    else:
        status = "questions"
    body = {
        "text": html.escape(f"{title}: {message}", quote=False),  # Slack reads <...> as a link or a mention
        "title": title,
        "message": message,
        "flow": flow,
        "status": status,
        "counts": {**counts, "problems": problems},
    }
    try:
        retried(partial(post, settings.webhook, body))
    except MemtendError as fault:
        return [f"the webhook {fault}"]
    return []
