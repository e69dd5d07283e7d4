"""Finds, from outside, each thing that a process does which outlasts it.

There is a point just before each, which is also just after the one before, and one in the middle of a file's bytes.
"""

import builtins
import io
import os
import sqlite3
import sys
import tempfile
from pathlib import Path

from memtend import files
from memtend.clients.mcp import McpServer

NO_EXCHANGE = "TEST_WITHOUT_EXCHANGE"  # set, files are replaced as on a system that cannot exchange two

_FILE_EVENTS = {"os.rename", "os.remove", "os.link", "os.chmod", "os.chown"}
_WRITING_SQL = {"INSERT", "UPDATE", "DELETE", "CREATE", "COMMIT"}


def watch(reached):
    """Call `reached` with a name at every point. This cannot be taken back, so it is for a process of its own."""
    connect, fsync, call, open_file, exchange = sqlite3.connect, os.fsync, McpServer.call, io.open, files.exchange

    def on_event(event, arguments):
        if event in _FILE_EVENTS and (event != "os.remove" or os.path.lexists(arguments[0])):
            reached(f"{event} {Path(str(arguments[0])).name}")

    def on_statement(statement):
        words = statement.split()
        if words[0] in _WRITING_SQL:
            reached(f"sql {' '.join(words[:3])}")

    def traced_connect(path, *arguments, **options):
        connection = connect(path, *arguments, **options)
        # The index of history holds nothing that can be lost, and is written only by the first run.
        connection.set_trace_callback(None if Path(path).parent.name == "history" else on_statement)
        return connection

    def traced_exchange(first, second):
        reached(f"exchange {second.name}")
        return NO_EXCHANGE not in os.environ and exchange(first, second)

    def traced_call(server, tool, /, **arguments):
        reached(f"call {tool}")
        return call(server, tool, **arguments)

    def traced_open(file, mode="r", *arguments, **options):
        if not set(mode) & set("wx") or isinstance(file, int) or Path(file).is_dir():  # the last has no name
            return open_file(file, mode, *arguments, **options)
        reached(f"open {Path(file).name}")
        return _in_halves(open_file(file, mode, *arguments, **options), reached)

    tempfile.gettempdir()  # its first call writes a file as a trial
    sys.addaudithook(on_event)
    sqlite3.connect, McpServer.call = traced_connect, traced_call
    os.fsync = lambda descriptor: (reached("fsync"), fsync(descriptor))[-1]
    files.exchange = traced_exchange
    builtins.open = io.open = traced_open


def _in_halves(stream, reached):
    write = stream.write

    def write_in_halves(content):
        middle = len(content) // 2
        for name, half in (("write", content[:middle]), ("write the rest", content[middle:])):
            reached(name)
            write(half)
            stream.flush()
        return len(content)

    stream.write = write_in_halves
    return stream
