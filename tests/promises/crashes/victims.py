"""Runs each step in a process of its own, forked from one that has done the imports, and kills it on order."""

import gc
import importlib
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import traceback
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from memtend.errors import MemtendError
from tests.promises.crashes import effects, steps

ROOT = Path(__file__).parents[3]


@dataclass(frozen=True)
class Ended:
    points: list[str]  # those reached; if it was killed, at the last
    killed: bool = False
    problems: list[str] | None = None


class Victims:
    def __init__(self, server):
        self._server = server
        self._imports = []  # what the last process had to import, which the next can inherit

    def run(self, step, *arguments, **orders):
        self.start(step, *arguments, **orders)
        return self.wait()

    def start(self, step, *arguments, at=None, first=None, file_limit=None):
        """`at` is a point's number or name. There the process is killed, unless one of the last two is given.

        With `first` it waits for that code to run in another process. With `file_limit` no file grows past that.
        """
        order = {"step": step, "arguments": arguments, "at": at, "first": first, "file_limit": file_limit}
        order |= {"imports": self._imports, "environment": dict(os.environ), "folder": str(Path.cwd())}
        print(json.dumps(order), file=self._server.stdin, flush=True)

    def wait(self):
        points, problems = [], None
        for kind, value in map(json.loads, self._server.stdout):
            if kind == "point":
                points.append(value)
            elif kind == "imports":
                self._imports = value
            elif kind == "problems":
                problems = value
            else:
                assert value in (0, -signal.SIGKILL), f"it ended with {value} after {points[-1:]}: {problems}"
                return Ended(points, value != 0, problems)
        raise AssertionError("the fork server has ended")


@contextmanager
def victims():
    command, pipe = [sys.executable, "-m", __name__], subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(
            command, cwd=ROOT, env=os.environ | {"PREFECT_HOME": home}, stdin=pipe, stdout=pipe, text=True
        ) as server,
    ):
        yield Victims(server)


def _serve():
    importlib.import_module("memtend.flows.garden")
    for order in map(json.loads, sys.stdin):
        os.environ.clear()
        os.environ.update(order["environment"], MEM0_TELEMETRY="False")
        for module in order["imports"]:
            with suppress(ImportError):
                importlib.import_module(module)
        gc.freeze()  # or each child's first collection would copy all of our memory
        if child := os.fork():
            _tell("status", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            continue
        try:
            _tell("problems", _carry_out(order))
            os._exit(0)
        except BaseException:
            _tell("problems", traceback.format_exc())
        os._exit(1)


def _carry_out(order):
    points, inherited, limit = [], set(sys.modules), order["file_limit"]

    def reached(name):
        _tell("point", name)
        is_due = order["at"] in (len(points), name) and order["at"] not in points
        points.append(name)
        if is_due and order["first"]:
            subprocess.run([sys.executable, "-S", "-c", order["first"]], check=True)
        elif is_due and limit:
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        elif is_due:
            os.kill(os.getpid(), signal.SIGKILL)

    os.chdir(order["folder"])
    effects.watch(reached)
    try:
        problems = getattr(steps, order["step"])(*order["arguments"]) or []
    except MemtendError as error:
        problems = [str(error)]
    _tell("imports", [name for name in sys.modules if name not in inherited])
    reached("end")
    return problems


def _tell(kind, value):
    print(json.dumps([kind, value]), flush=True)


if __name__ == "__main__":
    _serve()
