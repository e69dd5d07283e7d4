"""Each failure is sorted by what the caller should do next."""

import socket
import traceback
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from memtend.clients.llm import Endpoint, Message, chat
from memtend.errors import BadReplyError, MemtendError, ModelDownError, ModelRefusedError, ModelUnreachableError
from tests.support.endpoint import Response, ScriptedEndpoint, completion

KEY = "sk-very/secret"


def failure_at(base, **options):
    with pytest.raises(MemtendError) as caught:
        chat(Endpoint(base, "gemma", **options), [Message("user", "Hello")], max_tokens=5)
    return caught.value


def failure_for(response, **options):
    with ScriptedEndpoint(lambda _: response) as server:
        error = failure_at(server.base, **options)
    assert len(server.requests) <= 1, "retrying is the caller's job"
    return error


@pytest.mark.parametrize(
    ("status", "body", "kind", "words"),
    [
        (408, "", ModelDownError, "408"),
        (429, {"error": {"message": "Too many tokens a minute"}}, ModelDownError, "a minute"),
        (500, {"error": "context deadline exceeded"}, ModelDownError, "deadline"),
        (502, "<html>\n\x1bBad gateway</html>", ModelDownError, "<html> Bad gateway"),
        (503, {"error": {"message": "Loading model"}}, ModelDownError, "Loading model"),
        (200, {"error": {"code": 502, "message": "Provider failed"}}, ModelDownError, "Provider failed"),
        (200, {"choices": [{"error": {"code": 429, "message": "Slow down"}}]}, ModelDownError, "Slow down"),
        (200, {"error": "The engine is overloaded"}, ModelDownError, "overloaded"),
        (401, "", ModelRefusedError, "MEMTEND_API_KEY"),
        (403, {"detail": "Forbidden"}, ModelRefusedError, "MEMTEND_API_KEY"),
        (402, "", ModelRefusedError, "no credit"),
        (429, {"error": {"message": "See billing", "code": "insufficient_quota"}}, ModelRefusedError, "no credit"),
        (404, {"error": {"message": "model 'gemma' not found"}}, ModelRefusedError, "no model named 'gemma'"),
        (404, {"object": "error", "message": "The model `gemma` does not exist."}, ModelRefusedError, "no model"),
        (400, {"error": {"message": "gemma is not a valid model ID"}}, ModelRefusedError, "no model"),
        (404, "404 page not found", ModelRefusedError, "end in /v1"),
        (200, {"error": "Unexpected endpoint or method."}, ModelRefusedError, "end in /v1"),
        (400, {"error": {"message": "No.", "type": "exceed_context_size_error"}}, BadReplyError, "too long"),
        (413, "", BadReplyError, "too long"),
        (400, {"error": ["odd", 1]}, BadReplyError, "odd"),
        (200, {"error": "Something else"}, BadReplyError, "Something else"),
    ],
)
def test_a_complaint_is_classified(status, body, kind, words):
    error = failure_for(Response(status, body))
    assert type(error) is kind
    assert words in str(error)


@pytest.mark.parametrize("status", [402, 429, 503])
def test_retry_after_is_passed_on(status):
    assert failure_for(Response(status, headers={"Retry-After": "7"})).retry_after == 7


@pytest.mark.parametrize(("header", "seconds"), [("soon", None), ("inf", None), ("nan", None), ("-3", 0)])
def test_an_odd_retry_after(header, seconds):
    assert failure_for(Response(429, headers={"Retry-After": header})).retry_after == seconds


def test_retry_after_may_be_a_date():
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    error = failure_for(Response(429, headers={"Retry-After": tomorrow}))
    assert error.retry_after == pytest.approx(86_400, rel=0.01)


def test_a_redirect_is_not_followed():
    with ScriptedEndpoint() as elsewhere:
        error = failure_for(Response(307, headers={"Location": f"{elsewhere.base}/chat/completions"}))
    assert type(error) is ModelRefusedError
    assert elsewhere.base in str(error)
    assert elsewhere.connections == []


def test_a_closed_port_is_unreachable():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert type(failure_at(f"127.0.0.1:{reserved.getsockname()[1]}")) is ModelUnreachableError


def test_a_dropped_connection_may_pass():
    assert type(failure_for(Response(drop=True))) is ModelDownError


@pytest.mark.parametrize("response", [Response(delay=60), Response(body=completion("Hi").body, trickle=0.1)])
def test_the_deadline_covers_the_whole_exchange(response):
    error = failure_for(response, timeout_seconds=0.5)
    assert type(error) is ModelDownError
    assert "within 0.5 s" in str(error)


@pytest.mark.parametrize(
    "response",
    [
        Response(401, {"error": {"message": f"Incorrect key {KEY}"}}),
        Response(500, "x" * 288 + KEY),
        Response(400, r'{"detail": "sk-very\/secret"}'),
        Response(302, headers={"Location": "/login?key=sk-very%2Fsecret"}),
        Response(200, {"echo": KEY}),
        Response(200, headers={f"not a header {KEY}": ""}),
        completion(None, refusal=KEY),
    ],
)
def test_an_echoed_key_is_scrubbed(response, monkeypatch):
    monkeypatch.setenv("MEMTEND_API_KEY", KEY)
    printed = "".join(traceback.format_exception(failure_for(response)))
    assert "***" in printed
    assert "sk-very" not in printed


@pytest.mark.parametrize("key", [f"{KEY}\n", f"{KEY}\r\nX: y", f"{KEY}é"])
def test_a_malformed_key_is_refused_unquoted(key, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", key)
    error = failure_for("ok", api_key_env="OTHER_KEY")
    assert type(error) is ModelRefusedError
    assert "OTHER_KEY" in str(error)
    assert KEY not in str(error)
