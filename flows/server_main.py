"""The program of every Prefect server that we start: on loopback, and closed to other sites.

It is given a port, or 0, and tells its parent first the port that it took and then that it is ready.
"""

import gc
import os
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import uvicorn
from filelock import FileLock
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from memtend.home import Home
from memtend.processes import Parent
from memtend.running import child_lock


def _own_origins(port: int) -> list[str]:
    return [f"http://{host}:{port}" for host in ("127.0.0.1", "localhost")]


class OwnOriginOnly:
    """Middleware that refuses every request from another site, or under another host name.

    Whoever can call the API can run code. CORS alone stops neither a form, a WebSocket nor DNS rebinding.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._origins = app, _own_origins(port)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._is_own(Headers(scope=scope)):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("This server answers only its own pages.", 403)(scope, receive, send)

    def _is_own(self, headers: Headers) -> bool:
        address = f"http://{headers.get('host')}"
        return address in self._origins and headers.get("origin", address) in self._origins


class _Server(uvicorn.Server):
    on_ready: Callable[[], None]

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # Two servers that made or migrated one database at once would fail each other.
        with FileLock(Path(os.environ["PREFECT_HOME"]) / "starting.lock", mode=0o600):
            await super().startup(sockets)
        if self.started:
            self.on_ready()


def main(port: int, is_temporary: bool) -> None:
    parent = Parent()
    gc.set_threshold(100_000)  # the start builds many objects and frees few
    with ExitStack() as stack:
        if not is_temporary:
            stack.enter_context(child_lock(Home.open(), "server"))
        # Bound from the first, so that no other program can take the port during the slow start.
        listener = stack.enter_context(socket.create_server(("127.0.0.1", port)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else each reply waits 40 ms
        port = listener.getsockname()[1]
        parent.send_line(str(port))
        os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{port}/api"
        os.environ.setdefault("PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS", ",".join(_own_origins(port)))
        from prefect.server.api.server import create_app

        app = OwnOriginOnly(create_app(ephemeral=is_temporary, final=True), port)
        level = "error" if is_temporary else "warning"
        server = _Server(uvicorn.Config(app, lifespan="on", log_level=level, timeout_graceful_shutdown=5))
        server.on_ready = lambda: parent.send_line("ready")
        server.run([listener])


if __name__ == "__main__":
    main(int(sys.argv[1]), is_temporary=sys.argv[2] == "temporary")
