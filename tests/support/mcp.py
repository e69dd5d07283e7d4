"""The base of stand-in servers: stateless MCP over HTTP on loopback, as the Go SDK serves it, with faults on order.

A subclass fills `tools` with {name: schema(...)} and has a method `tool_<name>(**arguments)` for each, which returns
a dict or raises `ToolFailure`. Tools run one at a time, under `lock`; `self.headers` are those of the request.
"""

import json
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from jsonschema import Draft202012Validator

from tests.support.loopback import KeepAliveHandler, LoopbackServer

VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STRING, INTEGER, BOOLEAN = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
STRINGS = {"type": ["array", "null"], "items": STRING}


def schema(*required, **properties):
    """A closed object, such as schema("id", id=STRING, limit=INTEGER)."""
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


class ToolFailure(Exception):
    """A tool error with exactly this text."""


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: str | dict = ""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Fault:
    runs: bool  # whether the tool runs all the same
    reply: Reply | None = None  # None hangs up
    stalls: bool = False  # says nothing until the server stops


def too_many(retry_after=60):
    return Fault(False, Reply(429, {"error": "rate limit exceeded"}, {"Retry-After": str(retry_after)}))


def redirect(location, status=307):
    return Fault(False, Reply(status, headers={"Location": location}))


LOSE_REPLY = Fault(runs=True)
DROP = Fault(runs=False)
STALL = Fault(runs=True, stalls=True)
TOO_MANY = too_many()
SERVER_ERROR = Fault(False, Reply(500, "internal error"))
BAD_GATEWAY = Fault(True, Reply(502, "bad gateway"))
GARBAGE = Fault(True, Reply(200, '{"jsonrpc": "2.', {"Content-Type": "application/json"}))


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict
    headers: Mapping[str, str]


@dataclass
class _Order:
    fault: Fault | Callable[[], object]
    tool: str | None
    skip: int
    times: float


class StandIn:
    tools: Mapping[str, dict] = {}
    max_body = 1 << 20

    def __init__(self, *, token=None, per_minute=None, burst=30, tool_prefix=""):
        self.token = token or secrets.token_hex(16)
        self.per_minute, self.burst = per_minute, burst  # no rate limit unless `per_minute` is given
        self.tool_prefix = tool_prefix
        self.allowed_hosts = {"127.0.0.1", "localhost"}
        self.calls = []  # every tool call that got past the limiter, faulted ones included
        self.requests = []  # the headers of every request
        self.refusals = 0  # by the limiter
        self.headers = {}
        self.lock = threading.RLock()
        self._orders, self._connections, self._errors = [], [], []
        self._tokens, self._counted_at = burst, time.monotonic()
        self._closing = threading.Event()

    def __enter__(self):
        self._server = LoopbackServer(_Handler, self, self._connections)
        self.url = f"{self._server.address}/mcp"
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._server.stop()
        if self._errors:
            raise self._errors[0]

    def inject(self, fault, tool=None, *, at=1, times=1):
        """Order a Fault, or a callback to run first, for the `at`-th call from now: of `tool`, or of any tool.

        `tool` may also be a step of the handshake: "initialize" or "notifications/initialized".
        """
        self._orders.append(_Order(fault, tool, at - 1, times))

    @property
    def pending_faults(self):
        return sum(order.times > 0 for order in self._orders)

    def clear_faults(self):
        self._orders.clear()

    def called(self, tool):
        return [call.arguments for call in self.calls if call.tool == tool]

    def check_access(self, headers):
        """The Reply that turns a request away, if any."""
        if urlsplit(f"//{headers.get('Host', '')}").hostname not in self.allowed_hosts:
            return Reply(403, {"error": "host is not allowed"})
        if headers.get_all("Authorization") != [f"Bearer {self.token}"]:
            return Reply(401, {"error": "invalid or missing bearer token"}, {"WWW-Authenticate": "Bearer"})
        return None

    def _check_rate(self):
        if self.per_minute is None:
            return None
        now = time.monotonic()
        self._tokens = min(self.burst, self._tokens + (now - self._counted_at) * self.per_minute / 60)
        self._counted_at = now
        if self._tokens < 1:
            self.refusals += 1
            return TOO_MANY.reply
        self._tokens -= 1
        return None

    def _check_transport(self, verb, headers, body):
        accepted = headers.get("Accept", "")
        rules = [
            ("Origin" in headers, 403, "cross-origin request refused"),
            (verb != "POST", 405, "Method Not Allowed"),
            (headers.get_content_type() != "application/json", 415, "Content-Type must be 'application/json'"),
            ("application/json" not in accepted or "text/event-stream" not in accepted, 400, "bad Accept header"),
            (headers.get("MCP-Protocol-Version", "2025-03-26") not in VERSIONS, 400, "unsupported protocol version"),
            (len(body) > self.max_body, 413, "request body too large"),
            (not body.lstrip().startswith(b"{"), 400, "malformed payload"),
        ]
        return next((Reply(status, text) for broken, status, text in rules if broken), None)

    def _serve(self, verb, path, headers, body):
        with self.lock:
            self.requests.append(headers)
            if not f"{path}/".startswith("/mcp/"):
                return Reply(404, "404 page not found")
            if refusal := self.check_access(headers) or self._check_rate():
                return refusal
            if refusal := self._check_transport(verb, headers, body):
                return refusal
            message = json.loads(body)
            due = self._due(message, headers)
        for callback in filter(callable, due):  # outside the lock, so that it can call the server itself
            callback()
        fault = next((fault for fault in due if not callable(fault)), None)
        with self.lock:
            self.headers = headers
            reply = self._answer(message) if not fault or fault.runs else None
        if fault and fault.stalls:
            self._closing.wait()
        return fault.reply if fault else reply

    def _due(self, message, headers):
        name, is_call = message["method"], message["method"] == "tools/call"
        if is_call:
            name = message["params"]["name"].removeprefix(self.tool_prefix)
            self.calls.append(Call(name, message["params"].get("arguments") or {}, headers))
        due = []
        for order in self._orders:
            if order.tool == name or (order.tool is None and is_call):
                order.skip -= 1
                if order.skip < 0 < order.times:
                    order.times -= 1
                    due.append(order.fault)
        return due

    def _answer(self, message):
        if "id" not in message:
            return Reply(202)
        params = message.get("params", {})
        offered = {self.tool_prefix + tool: tool for tool in self.tools}
        match message["method"]:
            case "initialize":
                version = params["protocolVersion"] if params["protocolVersion"] in VERSIONS else VERSIONS[-1]
                about = {"name": type(self).__name__.lower(), "version": "0.1.0"}
                outcome = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}}
            case "tools/list":
                listed = [{"name": name, "inputSchema": self.tools[tool]} for name, tool in offered.items()]
                outcome = {"result": {"tools": listed}}
            case "tools/call" if params["name"] in offered:
                outcome = {"result": self._run(offered[params["name"]], params.get("arguments") or {})}
            case "tools/call":
                outcome = {"error": {"code": -32602, "message": f'unknown tool "{params["name"]}"'}}
            case _:
                outcome = {"error": {"code": -32601, "message": "method not found"}}
        return Reply(body={"jsonrpc": "2.0", "id": message["id"], **outcome})

    def _run(self, tool, arguments):
        try:
            for violation in Draft202012Validator(self.tools[tool]).iter_errors(arguments):
                raise ToolFailure(f'validating "arguments": {violation.message}')
            text = json.dumps(getattr(self, f"tool_{tool}")(**arguments))
        except ToolFailure as failure:
            return {"content": [{"type": "text", "text": str(failure)}], "isError": True}
        return {"content": [{"type": "text", "text": text}], "structuredContent": json.loads(text)}


class _Handler(KeepAliveHandler):
    def do_POST(self):
        stand_in = self.server.stand_in
        length = int(self.headers.get("Content-Length", 0))
        body, reply = self.rfile.read(length), None
        try:
            if len(body) == length:  # or the client hung up
                reply = stand_in._serve(self.command, self.path, self.headers, body)
        except Exception as error:  # a fault of the stand-in itself, raised again when the `with` block ends
            stand_in._errors.append(error)
            reply = Reply(500, repr(error))
        if reply is None:
            self.close_connection = True
        else:
            self._send(reply)

    do_GET = do_DELETE = do_POST

    def _send(self, reply):
        is_json = isinstance(reply.body, dict)
        body = (json.dumps(reply.body) if is_json else reply.body).encode()
        kind = "application/json" if is_json else "text/plain"
        self.send_response_only(reply.status)
        for name, value in {"Content-Type": kind, "Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
