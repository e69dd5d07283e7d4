"""Installs a `Job` with the system's own scheduler: a systemd user timer on Linux, or a launchd job on macOS."""

import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path

import platformdirs

from memtend.deployments.job import Job
from memtend.errors import MemtendError, UsageError
from memtend.files import write_atomically, writing

_MARK = "Written by `memtend schedule install`, which replaces any change to this file."
_SECONDS_TO_ANSWER = 60


class SchedulerError(MemtendError):
    """The scheduler's program is missing, or has failed."""


class Timer(ABC):
    """The user's one nightly job, in the files and commands of one scheduler."""

    program: str
    paths: tuple[Path, ...]
    advice: str  # for when its program fails

    @abstractmethod
    def files(self, job: Job) -> dict[Path, str]:
        """Return the text of each of its `paths`."""

    @abstractmethod
    def hints(self, job: Job) -> list[str]:
        """Return what a user should know once it is installed."""

    @abstractmethod
    def is_active(self) -> bool:
        """Return whether the scheduler will run it."""

    @abstractmethod
    def last_failure(self) -> str | None:
        """Return how its last run failed, if it did."""

    @abstractmethod
    def _activate(self) -> None: ...

    @abstractmethod
    def _deactivate(self) -> None: ...

    def installed(self) -> dict[Path, str]:
        """Return the files that are there, with their text. Raises if one is somebody else's."""
        found = {}
        for path in filter(os.path.lexists, self.paths):
            try:
                found[path] = path.read_text("utf-8", "replace")
            except OSError as error:
                raise MemtendError(f"cannot read {path}: {error.strerror}") from error
            if _MARK not in found[path]:
                raise UsageError(f"{path} was not written by memtend, so it is left alone; move it away first")
        return found

    def install(self, job: Job) -> None:
        """Write the files in place of any earlier ones, and have the scheduler take them up."""
        if not shutil.which(self.program):
            raise SchedulerError(
                f"there is no {self.program} on this machine's PATH, so nothing was installed. Use `memtend serve`, "
                f"or add this line with `crontab -e`; cron does not make up a missed night:\n{_crontab_line(job)}"
            )
        earlier = self.installed()
        for path, text in self.files(job).items():
            if earlier.get(path) != text:
                with writing(path):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    write_atomically(path, text.encode())
        try:
            self._activate()
        except SchedulerError as error:
            raise SchedulerError(
                f"{error}\nThe files are in {self.paths[0].parent}, but the garden is not scheduled. {self.advice} "
                "Then run this command again, or use `memtend serve` instead."
            ) from error

    def uninstall(self) -> tuple[list[Path], list[str]]:
        """Stop the job and remove its files. Return those, and any problem in stopping it."""
        paths, problems = list(self.installed()), []
        try:
            if paths:
                self._deactivate()
        except SchedulerError as error:
            problems.append(f"{error}. If the job was active, it may stay so until you next log out or restart.")
        for path in paths:
            with writing(path):
                path.unlink()
        return paths, problems

    def _run(self, *arguments: str, check: bool = True) -> "subprocess.CompletedProcess[str]":
        command = [self.program, *arguments]
        try:
            result = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_SECONDS_TO_ANSWER
            )
        except OSError as error:
            raise SchedulerError(f"cannot run {self.program}: {error.strerror}") from error
        except subprocess.TimeoutExpired as error:
            raise SchedulerError(f"`{shlex.join(command)}` did not end in {_SECONDS_TO_ANSWER} seconds") from error
        if check and result.returncode:
            cause = " ".join(result.stderr.split()) or f"exit code {result.returncode}"
            raise SchedulerError(f"`{shlex.join(command)}` failed: {cause}")
        return result


class SystemdTimer(Timer):
    """A service and its timer, for the user's own systemd."""

    program = "systemctl"
    advice = (
        "It needs a systemd session of your own, which `su`, `sudo` and most containers lack: "
        "log in directly, or run `loginctl enable-linger`."
    )
    _SERVICE, _TIMER = "memtend-garden.service", "memtend-garden.timer"

    def __init__(self) -> None:
        folder = platformdirs.user_config_path().absolute() / "systemd/user"
        self.paths = (folder / self._SERVICE, folder / self._TIMER)

    def files(self, job: Job) -> dict[Path, str]:
        # systemd takes none of these characters in a program's path, but takes them all in an argument.
        command = ["/usr/bin/env", *job.command] if re.search(r"""[$"'\\]""", job.command[0]) else job.command
        service = [
            "[Unit]",
            "Description=memtend's nightly garden",
            "",
            "[Service]",
            "Type=oneshot",
            "# Stale notes and open questions give exit code 0. Any other code, 1 too, is a real failure.",
            f"ExecStart={' '.join(_systemd_word(word).replace('$', '$$') for word in command)}",
            *(f"Environment={_systemd_word(f'{name}={value}')}" for name, value in job.variables.items()),
            "# Tokens, keys and MEMTEND_WEBHOOK, in a file that only you can read.",
            f"EnvironmentFile=-{str(job.secrets_file).replace('%', '%%')}",
            "Nice=10",
            "# A run that hangs must not keep the next night's from starting.",
            "TimeoutStartSec=12h",
            "# memtend stops its own children, in order.",
            "KillMode=mixed",
        ]
        timer = [
            "[Unit]",
            "Description=memtend's nightly garden",
            "",
            "[Timer]",
            f"OnCalendar=*-*-* {job.at:%H:%M}:00",
            "# A night that was missed is made up.",
            "Persistent=true",
            "",
            "[Install]",
            "WantedBy=timers.target",
        ]
        texts = ("\n".join([f"# {_MARK}", *lines, ""]) for lines in (service, timer))
        return dict(zip(self.paths, texts, strict=True))

    def hints(self, job: Job) -> list[str]:
        return [
            f"To run it now: `systemctl --user start {self._SERVICE}`.",
            f"To read its log: `journalctl --user -u {self._SERVICE}`.",
            "While you are logged out it waits for your next login, unless you run `loginctl enable-linger`.",
        ]

    def is_active(self) -> bool:
        states = self._show(self._TIMER, "ActiveState", "UnitFileState")
        return states == {"ActiveState": "active", "UnitFileState": "enabled"}

    def last_failure(self) -> str | None:
        last = self._show(self._SERVICE, "Result", "ExecMainStatus")
        if last.get("Result", "success") == "success":
            return None
        return f"{last['Result']} {last.get('ExecMainStatus')}; see `journalctl --user -u {self._SERVICE}`"

    def _activate(self) -> None:
        self._run("--user", "daemon-reload")
        self._run("--user", "enable", "--now", self._TIMER)

    def _deactivate(self) -> None:
        try:
            self._run("--user", "disable", "--now", self._TIMER)
        finally:  # if that failed, the link that `enable` made would be left dangling
            link = self.paths[0].with_name("timers.target.wants") / self._TIMER
            with writing(link):
                link.unlink(missing_ok=True)

    def uninstall(self) -> tuple[list[Path], list[str]]:
        paths, problems = super().uninstall()
        if paths and not problems:
            self._run("--user", "daemon-reload", check=False)
        return paths, problems

    def _show(self, unit: str, *properties: str) -> dict[str, str]:
        shown = self._run("--user", "show", unit, f"--property={','.join(properties)}").stdout
        return dict(re.findall(r"(?m)^(\w+)=(.*)$", shown))


class LaunchdTimer(Timer):
    """An agent for launchd, in the user's login session."""

    program = "launchctl"
    advice = "It needs you to be logged in at this Mac's screen, and not only over SSH or with `sudo`."
    _LABEL = "memtend.garden"
    _LOG = "nightly.log"

    def __init__(self) -> None:
        self.paths = (Path.home() / f"Library/LaunchAgents/{self._LABEL}.plist",)
        self._domain = f"gui/{os.getuid()}"
        self._service = f"{self._domain}/{self._LABEL}"

    def files(self, job: Job) -> dict[Path, str]:
        keys = {
            "Label": self._LABEL,
            "ProgramArguments": job.command_with_secrets,
            "EnvironmentVariables": job.variables,
            "StartCalendarInterval": {"Hour": job.at.hour, "Minute": job.at.minute},
            "RunAtLoad": True,  # launchd makes up a night that the Mac slept through, but not one when it was off
            "StandardOutPath": str(job.home / self._LOG),
            "StandardErrorPath": str(job.home / self._LOG),
            "Umask": 0o077,
            "Nice": 10,
        }
        text = plistlib.dumps(keys, sort_keys=False).decode()
        return {self.paths[0]: text.replace("<plist ", f"<!-- {_MARK} -->\n<plist ", 1)}

    def hints(self, job: Job) -> list[str]:
        return [f"It also runs now, and at each login. Its log is {job.home / self._LOG}."]

    def is_active(self) -> bool:
        return self._run("print", self._service, check=False).returncode == 0

    def last_failure(self) -> str | None:
        code = re.search(r"last exit code = ([1-9]\d*)", self._run("print", self._service, check=False).stdout)
        return f"exit code {code[1]}; see {self._LOG} in memtend's home folder" if code else None

    def _activate(self) -> None:
        self._deactivate()  # launchd reads a job's file only as it loads it
        self._run("enable", self._service)
        self._run("bootstrap", self._domain, str(self.paths[0]))

    def _deactivate(self) -> None:
        if self.is_active():
            self._run("bootout", self._service)


def system_timer() -> Timer:
    """Return the timer for this operating system."""
    kinds: dict[str, type[Timer]] = {"darwin": LaunchdTimer, "linux": SystemdTimer}
    if sys.platform not in kinds:
        raise UsageError("`memtend schedule` needs Linux or macOS; use `memtend serve` instead")
    return kinds[sys.platform]()


def _systemd_word(word: str) -> str:
    """Quote a word for a unit file, where `%` starts a specifier even between quotes."""
    if not re.fullmatch(r"[\w/.:=,+@-]+", word):
        word = '"{}"'.format(word.replace("\\", "\\\\").replace('"', '\\"'))
    return word.replace("%", "%%")


def _crontab_line(job: Job) -> str:
    variables = (f"{name}={value}" for name, value in job.variables.items())
    command = shlex.join(["env", *variables, *job.command_with_secrets]).replace("%", "\\%")
    return f"{job.at.minute} {job.at.hour} * * * {command}"
