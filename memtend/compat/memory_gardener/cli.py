"""memory-gardener: the drop-in command. One garden over Wayminder, with its questions on Taskboard."""

import json
import sys
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NoReturn

from memtend import __version__
from memtend.cli.output import echo, echo_json
from memtend.compat.memory_gardener.config import Environment, Flags, Policy, configure, open_home, state_file
from memtend.compat.memory_gardener.report import GardenerReport, post_failure, post_report
from memtend.errors import MemtendError, UsageError
from memtend.flows.launch import run_garden
from memtend.garden.run import GardenRun
from memtend.garden.takeover import read_state, read_struct
from memtend.secrets import masked
from memtend.text import plain

_FAILED, _INCOMPLETE, _INTERRUPTED = 1, 3, 130


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    try:
        flags = Flags.parse(sys.argv[1:] if arguments is None else arguments)
    except UsageError as error:
        print(plain(error), file=sys.stderr)
        sys.exit(_FAILED)
    if flags.version:
        echo(__version__)
        sys.exit(0)
    try:
        sys.exit(_publish(_garden(flags), flags))
    except KeyboardInterrupt:
        _log("ERROR", "interrupted")
        sys.exit(_INTERRUPTED)
    except MemtendError as error:
        _fail(str(error), flags)
        sys.exit(_FAILED)
    except Exception as error:  # a fault of ours must still reach whoever watches Fleetglass
        _fail(f"the run ended with an unexpected {type(error).__name__}", flags)
        raise


def _garden(flags: Flags) -> GardenerReport:
    environment = Environment.read(dry=flags.dry_run)
    policy = read_struct(Policy, environment.policy)
    read_state(state_file(environment))
    with open_home(environment).garden_lock():
        configure(environment, policy, flags)
        run = GardenRun.prepare([], None, [], {}, time.time())  # bad settings are refused before Prefect's slow start
        if not flags.dry_run:
            with run.open_inbox() as inbox:
                inbox.probe()  # a garden with nothing to ask would never find out that Taskboard is down
        _log("INFO", "run started", dry_run=flags.dry_run, repos=len(policy.repos))
        garden = run_garden([], None, dry_run=flags.dry_run)
    if not flags.no_judge:
        for notice in garden.notices:
            _log("INFO", notice)
    if not garden.complete:
        raise MemtendError(f"could not list every memory: {'; '.join(garden.problems)}")
    return GardenerReport.of(garden, flags, run.settings.min_confidence)


def _publish(report: GardenerReport, flags: Flags) -> int:
    if not flags.dry_run:
        report.problems.extend(post_report(report))
    for problem in report.problems:
        _log("WARN", problem)
    _log("INFO", "run finished", **report.counts)
    if flags.json:
        echo_json(report.to_json())
    else:
        echo(plain("\n".join(report.lines())))
    return _INCOMPLETE if report.problems else 0


def _fail(message: str, flags: Flags) -> None:
    _log("ERROR", message)
    if not flags.dry_run:
        for problem in post_failure(message):
            _log("WARN", problem)


def _log(level: Literal["INFO", "WARN", "ERROR"], message: str, **details: object) -> None:
    """Write one JSON object on standard error."""
    line = {"time": datetime.now().astimezone().isoformat(), "level": level, "msg": masked(message), **details}
    print(json.dumps(line), file=sys.stderr, flush=True)
