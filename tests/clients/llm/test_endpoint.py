import subprocess
import sys

import pytest

from memtend.clients.llm import Endpoint
from memtend.errors import UsageError


@pytest.mark.parametrize(
    ("base", "url"),
    [
        ("localhost:11434", "http://localhost:11434/v1/chat/completions"),
        ("localhost", "http://localhost/v1/chat/completions"),
        ("[::1]:8080/v1", "http://[::1]:8080/v1/chat/completions"),
        ("models.example", "https://models.example/v1/chat/completions"),
        ("models.example:443", "https://models.example:443/v1/chat/completions"),
        ("http://box:8000/", "http://box:8000/v1/chat/completions"),
        ("https://box/api/v1//", "https://box/api/v1/chat/completions"),
        ("http://box/v1/chat/completions/", "http://box/v1/chat/completions"),
        ("http://box/chat/completions", "http://box/chat/completions"),
        ("https://box/gpt?api-version=1", "https://box/gpt/chat/completions?api-version=1"),
    ],
)
def test_the_chat_url(base, url):
    assert Endpoint(base, "m").chat_url == url


@pytest.mark.parametrize(
    "base", ["", "ftp://box", "file:///v1", "http://", "box:port", "box:99999", "http://[::1", "a b", "a\nb"]
)
def test_an_address_that_is_not_http_is_refused(base):
    with pytest.raises(UsageError, match="not an http"):
        Endpoint(base, "m")


@pytest.mark.parametrize(
    "base", ["http://me:hunter2@box/v1", "hunter2@box:1", "ftp://me:hunter2@box", "box/v1?api_key=hunter2"]
)
def test_credentials_are_refused_unquoted(base):
    with pytest.raises(UsageError) as caught:
        Endpoint(base, "m")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("seconds", [0, -1, float("inf"), float("nan")])
def test_the_time_out_must_be_a_positive_number(seconds):
    with pytest.raises(UsageError, match="time-out"):
        Endpoint("box", "m", timeout_seconds=seconds)


def test_httpx_is_not_loaded_until_a_model_is_called():
    """`review`, `apply` and `history` name an endpoint's type, and call no model."""
    program = "import sys; from memtend.clients.llm import Endpoint; Endpoint('localhost:1', 'm'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert "memtend.clients.llm" in loaded
    assert not {"httpx", "prefect"} & set(loaded)
