"""An OpenAI-compatible server on loopback that answers as a script tells it to."""

import json
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field

from tests.support.loopback import KeepAliveHandler, LoopbackServer


@dataclass(frozen=True)
class Response:
    """Raw control over one answer."""

    status: int = 200
    body: str | bytes | dict | list = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    delay: float = 0
    """Seconds of silence before the answer."""
    drop: bool = False
    """Hang up instead of answering."""
    trickle: float = 0
    """Seconds between one byte and the next, from the status line on."""


OUTPUT_LIMIT = Response(
    400,
    {"error": {"message": "Could not finish the message because max_tokens or model output limit was reached."}},
)
"""OpenAI's answer when reasoning has used the whole reply."""

MODERATED = Response(403, {"error": {"code": 403, "message": "m requires moderation. Your input was flagged."}})
"""OpenRouter's answer to one prompt."""


def completion(content, *, model="scripted", finish_reason="stop", usage=None, **message_fields):
    """A well-formed answer, for scripts that need to set more than its content."""
    message = {"role": "assistant", "content": content, **message_fields}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return Response(body={"object": "chat.completion", "model": model, "choices": [choice], "usage": usage})


def halving(context, keep=4, text="Hi", tokens=str.split, **fields):
    """A script that cuts an over-long prompt to half the context, as recent Ollama does."""

    def answer(request):
        size = sum(len(tokens(message["content"])) for message in request["messages"])
        read = size if size < context else context - (context - keep) // 2
        return Response(body=completion(text, usage={"prompt_tokens": read}).body | fields)

    return answer


class ScriptedEndpoint:
    """`script(request_body)` returns the assistant's text, a dict to send as JSON text, or a Response.

    An exception in the script is answered with a 500, and raised again when the `with` block ends.
    """

    def __init__(self, script=lambda request: "ok"):
        self.script = script
        self.requests = []
        self.headers = []
        self.connections = []
        self._script_errors = []
        self._recording = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self):
        self._server = LoopbackServer(_Handler, self, self.connections)
        self.base = f"{self._server.address}/v1"
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._server.stop()
        if self._script_errors:
            raise self._script_errors[0]

    def _answer(self, request, headers):
        with self._recording:
            self.requests.append(request)
            self.headers.append(headers)
        try:
            answer = self.script(request)
        except Exception as error:
            self._script_errors.append(error)
            return Response(500, f"the script raised {error!r}")
        if isinstance(answer, Response):
            return answer
        return completion(answer if isinstance(answer, str) else json.dumps(answer), model=request["model"])


class _Handler(KeepAliveHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/v1/chat/completions":
            self._send(self.server.stand_in._answer(request, self.headers))
        else:
            self._send(Response(404, "404 page not found"))

    def _send(self, response):
        closing = self.server.stand_in._closing
        if closing.wait(response.delay) or response.drop:
            self.close_connection = True
            return
        data = _encode(response)
        step = 1 if response.trickle else len(data)
        for start in range(0, len(data), step):
            self.wfile.write(data[start : start + step])
            closing.wait(response.trickle)


def _encode(response):
    body = response.body
    if not isinstance(body, bytes):
        body = (body if isinstance(body, str) else json.dumps(body)).encode()
    headers = {"Content-Type": "application/json", "Content-Length": len(body), **response.headers}
    head = [f"HTTP/1.1 {response.status} Scripted", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*head, "", ""]).encode() + body
