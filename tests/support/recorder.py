"""Copied to sitecustomize.py: logs every address that a Python process uses, and refuses those off this machine."""

import json
import socket
import sys
from pathlib import Path

LOG = Path(__file__).with_name("log")
LOCAL = (None, "127.0.0.1", "::1", "localhost")
WITH_A_SOCKET = ("socket.bind", "socket.connect", "socket.sendto", "socket.sendmsg")
LOOK_UPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo")


def record(event, host, port):
    with LOG.open("a") as log:
        log.write(json.dumps([event, host, port, " ".join(sys.orig_argv)]) + "\n")


def hear(event, arguments):
    if event in WITH_A_SOCKET and arguments[1] is not None:
        host, port = arguments[1][:2] if isinstance(arguments[1], tuple) else (arguments[1], None)
    elif event in LOOK_UPS:
        host, port = arguments[0], None
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    record(event, host, port)
    if host not in LOCAL:
        raise OSError(f"the test refuses {event} for {host}")


def listen(self, *backlog, _listen=socket.socket.listen):
    """Only now is the port known, if any free one was asked for."""
    _listen(self, *backlog)
    record("listen", *self.getsockname()[:2])


socket.socket.listen = listen
sys.modules["uvloop"] = None  # its sockets raise no audit events
sys.addaudithook(hear)
record("start", None, None)
