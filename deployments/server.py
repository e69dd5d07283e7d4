"""Prefect's API and UI on loopback, closed to other sites. `memtend serve` runs this as a child, given a port."""

import socket
import sys

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from memtend.deployments.children import Parent


def own_origins(port: int) -> list[str]:
    return [f"http://{host}:{port}" for host in ("127.0.0.1", "localhost")]


class OwnOriginOnly:
    """Whoever can call the API can run code. CORS alone stops neither a form, a WebSocket nor DNS rebinding."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._origins = app, own_origins(port)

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
    parent: Parent

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self.parent.tell_ready()


def main(port: int) -> None:
    parent = Parent()
    from prefect.server.api.server import create_app

    app = OwnOriginOnly(create_app(final=True), port)
    server = _Server(uvicorn.Config(app, "127.0.0.1", port, log_level="warning", timeout_graceful_shutdown=5))
    server.parent = parent
    server.run()


if __name__ == "__main__":
    main(int(sys.argv[1]))
