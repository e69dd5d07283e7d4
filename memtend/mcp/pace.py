"""Keeps requests within a server's rate limit."""

import threading
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class RateLimit:
    per_minute: float
    burst: int


class Bucket:
    """A token bucket that is never fuller than the server's, if nobody else draws on that."""

    def __init__(self, pace: RateLimit) -> None:
        self._burst = pace.burst
        self._per_second = pace.per_minute / 60
        self._tokens = float(pace.burst)
        self._counted_at = time.monotonic()
        self._lock = threading.Lock()

    def take(self) -> float:
        """Take a token, and return the seconds to wait before using it."""
        with self._lock:
            self._refill(self._burst)
            self._tokens -= 1
            return max(0, -self._tokens / self._per_second)

    def answered(self) -> None:
        """The server may have taken its token only now, and gained none meanwhile if its bucket was full."""
        with self._lock:
            self._refill(self._burst - 1)

    def _refill(self, most: int) -> None:
        now = time.monotonic()
        self._tokens = min(most, self._tokens + (now - self._counted_at) * self._per_second)
        self._counted_at = now


_buckets: dict[tuple[str, RateLimit], Bucket] = {}


def shared_bucket(url: str, pace: RateLimit) -> Bucket:
    """The server's count goes on while our connections come and go."""
    return _buckets.setdefault((url, pace), Bucket(pace))
