"""Serves the page on loopback, from a thread of its own."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from memtend.errors import UsageError
from memtend.home import Home
from memtend.web.app import make_app
from memtend.web.keys import Keys


@contextmanager
def serve_page(home: Home, port: int) -> Iterator[str]:
    """Gives the address, with its token. Port 0 takes any that is free."""
    keys = Keys.of(home)
    config = uvicorn.Config(
        make_app(home, keys),
        access_log=False,  # it would hold the token
        log_config=None,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=10,
    )
    server = uvicorn.Server(config)
    with _listen(port) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={keys.token}"
        thread = threading.Thread(target=server.run, args=([listener],), name="review-page", daemon=True)
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise UsageError(f"port {port} is taken or not allowed ({cause}). Choose another with --port.") from error
