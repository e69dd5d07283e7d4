"""The command line, read as a Go program reads it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from memtend.errors import UsageError

USAGE = """\
Usage: memory-gardener [-dry-run] [-no-judge] [-json] [-version]

  -dry-run   check and judge, but ask, apply, post and record nothing
  -no-judge  a dry run that does not call the model
  -json      print the report as JSON
  -version   print the version

Settings come from MEMORY_GARDENER_* variables and from policy.json."""

_TRUE, _FALSE = "1 t T true True TRUE".split(), "0 f F false False FALSE".split()


@dataclass(frozen=True)
class Flags:
    dry_run: bool
    no_judge: bool
    json: bool
    version: bool

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> "Flags":
        given = dict.fromkeys(("dry-run", "no-judge", "json", "version"), False)
        for argument in arguments[:-1] if list(arguments[-1:]) == ["--"] else arguments:
            flag = re.fullmatch(r"--?([a-z-]+)(?:=(.*))?", argument)
            if flag and flag[1] in ("h", "help"):
                raise UsageError(USAGE)
            # Go stops reading at a bare word, so `-json true -dry-run` would be a real run.
            if not flag or flag[1] not in given:
                raise UsageError(f"{argument.partition('=')[0]} is not a flag of this command\n\n{USAGE}")
            if flag[2] not in (None, *_TRUE, *_FALSE):
                raise UsageError(f"-{flag[1]} takes true or false\n\n{USAGE}")
            given[flag[1]] = flag[2] not in _FALSE
        return cls(given["dry-run"] or given["no-judge"], given["no-judge"], given["json"], given["version"])
