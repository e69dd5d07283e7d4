import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

LOCAL = {None, "127.0.0.1", "::1", "localhost"}


class Watched:
    """Runs the installed commands, with the recorder in them and in each of their Python children."""

    def __init__(self, folder):
        folder.mkdir()
        shutil.copy(Path(__file__).with_name("recorder.py"), folder / "sitecustomize.py")
        self._log = folder / "log"
        # Neither a proxy nor an opt-out of the tester's own may hide an attempt.
        theirs = ("PREFECT_", "DO_NOT_TRACK")
        kept = {k: v for k, v in os.environ.items() if not (k.startswith(theirs) or k.lower().endswith("_proxy"))}
        self._environment = kept | {"PYTHONPATH": str(folder)}

    def start(self, program, *arguments):
        command = [Path(sys.executable).with_name(program), *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(command, env=self._environment, text=True, umask=0o022, **pipes)

    def __call__(self, *arguments, program="memtend", given="", expect=0):
        with self.start(program, *arguments) as process:
            output, _ = process.communicate(given)
        assert process.returncode == expect, (arguments, output)
        return output

    def events(self, *kinds):
        events = map(json.loads, self._log.read_text().splitlines())
        return [event[1:] for event in events if not kinds or event[0] in kinds]

    def ports_of_others(self):
        """Those that were connected to and not listened on. No address off this machine was so much as looked up."""
        assert [event for event in self.events() if event[0] not in LOCAL] == []
        return {port for _, port, _ in self.events("socket.connect")} - {port for _, port, _ in self.events("listen")}
