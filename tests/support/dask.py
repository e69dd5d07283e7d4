"""A real Dask scheduler and its workers, as processes on loopback."""

import os
import subprocess
import sys

from tests.support.processes import free_port, wait_until

# Even without a dashboard each process serves a status page, which is kept to a free port on loopback.
_QUIET = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class DaskCluster:
    """Its processes have a home of their own, and none of our settings but the given variables."""

    def __init__(self, folder, **variables):
        self.folder = folder
        self.workers = []
        self._started = []
        self._environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "MEMTEND_HOME": str(folder / "memtend"),
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),  # so that they import the memtend that is being tested
            "DO_NOT_TRACK": "1",
            **variables,
        }
        port = free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.flags = ("--scheduler", self.address)
        self.scheduler = self._start("scheduler", "--port", str(port))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()
            process.wait()

    def staff(self, workers):
        """Starts workers until that many are alive."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < workers:
            self.workers.append(self._start("worker", self.address, "--no-nanny", "--nthreads", "4"))
        wait_until(lambda: all("Registered to" in worker.log.read_text() for worker in self.workers), 120)
        return self

    def kill_worker(self):
        worker = self.workers.pop()
        worker.kill()
        worker.wait()

    def _start(self, *arguments):
        log = self.folder / f"{len(self._started)}.log"
        with log.open("w") as stream:
            command = [sys.executable, "-m", "dask", *arguments, *_QUIET]
            process = subprocess.Popen(command, cwd=self.folder, env=self._environment, stdout=stream, stderr=stream)
        process.log = log
        self._started.append(process)
        return process
