"""Reads a server's complaint, however it is worded, and says what kind of failure it is."""

import json
import math
import re
import time
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from memtend.errors import MemtendError
from memtend.llm.endpoint import Endpoint
from memtend.llm.errors import BadReplyError, ModelDownError, ModelRefusedError, NoAnswerError
from memtend.llm.quoting import quotable
from memtend.llm.transport import Response

_OVERFLOW = r"context[ _](length|size|window|overflow)|overflows|prompt is too long|too many tokens"
_NO_CREDIT = r"insufficient_quota"
_WRONG_KEY = r"(invalid|incorrect|valid)[ _]api[ _]key"
_WRONG_MODEL = r"model\b.{0,200}(not found|not exist)|model_not_found|(invalid|unknown|not a valid) model"
_WRONG_PATH = r"unexpected endpoint"
_OUTPUT_LIMIT = r"output limit was reached|could not finish the message"
_MODERATED = (
    r"requires moderation|(input|prompt|content|message) (was|has been|is) (flagged|blocked|filtered)|flagged_input"
    r"|content[ _](filter|policy|management|moderation)|guardrail|request blocked:|prompt injection"
)
_BUSY = r"overloaded|rate[ _]limit|server_error|unavailable|timed out"


@dataclass(frozen=True)
class Fault:
    status: int
    message: str
    """The server's own words. They may echo the key."""
    labels: str
    """The error's type, code and parameter, and the names in its metadata."""
    retry_after: float | None

    def mentions(self, pattern: str) -> bool:
        return re.search(pattern, f"{self.message} {self.labels}", re.IGNORECASE) is not None

    @property
    def is_overflow(self) -> bool:
        return self.status == 413 or (self.status != 429 and self.mentions(_OVERFLOW))

    @property
    def is_output_limit(self) -> bool:
        """The request was accepted, and the model spent the whole reply on reasoning."""
        return self.status in (200, 400) and self.mentions(_OUTPUT_LIMIT)

    @property
    def is_moderated(self) -> bool:
        """A filter refused this one prompt."""
        return self.status in (200, 400, 403, 422, 451) and self.mentions(_MODERATED)

    @property
    def is_passing(self) -> bool:
        if self.status == 200:
            return self.mentions(_BUSY)
        return self.status in (408, 429) or self.status >= 500 or self._is_wait_for_credit

    @property
    def _is_wait_for_credit(self) -> bool:
        return self.status == 402 and self.retry_after is not None

    @property
    def may_be_about_form(self) -> bool:
        """Whether the same prompt might be accepted with other parameters."""
        return self.status in (200, 400, 422, 500, 501) and not (
            self.is_overflow
            or self.is_output_limit
            or self.is_moderated
            or self.mentions(f"{_WRONG_KEY}|{_WRONG_MODEL}|{_WRONG_PATH}")
        )

    def as_error(self, endpoint: Endpoint, key: str) -> MemtendError:
        said = f"{endpoint.chat_url} answered {self.status}: {quotable(self.message, key) or 'no detail'}"
        if self.is_moderated:
            return BadReplyError(f"The provider's content filter refused this prompt. ({said})")
        if self.is_output_limit:
            return NoAnswerError(
                f"The reply was cut off by the limit on its tokens, which reasoning counts against. ({said})"
            )
        if fix := self._fix(endpoint):
            return ModelRefusedError(f"{fix} ({said})")
        if self.is_overflow:
            return BadReplyError(f"The prompt is too long for the model's context. ({said})")
        return ModelDownError(said, self.retry_after) if self.is_passing else BadReplyError(said)

    def _fix(self, endpoint: Endpoint) -> str | None:
        """What the user must change, if no call can work until they do."""
        if (self.status == 402 and not self.is_passing) or self.mentions(_NO_CREDIT):
            return "The account has no credit left. Add some, or use another endpoint."
        if self.is_passing:
            return None
        if 300 <= self.status < 400:
            return "The server redirects, and prompts go only where you said. Give the final address."
        if self.status in (401, 403) or self.mentions(_WRONG_KEY):
            variable = endpoint.api_key_env or "a variable, and name that in the endpoint's api_key_env"
            return f"The API key is missing or not accepted. Put a valid one in {variable}."
        if self.mentions(_WRONG_MODEL):
            return f"The server has no model named {endpoint.model!r}. Check the name, or install the model."
        if self.status in (404, 405, 410) or self.mentions(_WRONG_PATH):
            return "There is no chat API at this address. Check it: most bases end in /v1."
        return None


def find_fault(response: Response) -> Fault | None:
    """The complaint in a response. Some servers put one inside a 200."""
    error = _error_in(response.json())
    succeeded = 200 <= response.status < 300
    if succeeded and not error:
        return None
    fields = error if isinstance(error, dict) else {}
    message = fields.get("message") or error or response.headers.get("Location") or response.text
    labels = [str(fields.get(name, "")) for name in ("type", "code", "param")]
    if isinstance(metadata := fields.get("metadata"), dict):  # OpenRouter's; the other values may quote the prompt
        labels += [*metadata, str(metadata.get("error_type", ""))]
    return Fault(
        status=_status_in(fields) if succeeded else response.status,
        message=message if isinstance(message, str) else json.dumps(message),
        labels=" ".join(labels),
        retry_after=_seconds_to_wait(response.headers.get("Retry-After", "")),
    )


def _error_in(document: Any) -> Any:
    match document:
        case {"error": error} if error:
            return error
        case {"choices": [{"error": error}, *_]}:
            return error
        case {"object": "error"}:
            return document
    return None


def _status_in(fields: dict[str, Any]) -> int:
    code = str(fields.get("code"))
    return int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else 200


def _seconds_to_wait(retry_after: str) -> float | None:
    try:
        date = parsedate_tz(retry_after)
        seconds = mktime_tz(date) - time.time() if date else float(retry_after)
    except (ValueError, OverflowError):
        return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None
