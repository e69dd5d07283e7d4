"""Bare copies of repositories that are known only by their URL, and the fetches that refresh them."""

import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from memtend.errors import MemtendError, TransientError
from memtend.files import TextFile, write_atomically
from memtend.git.paths import name, parent, upwards
from memtend.git.repo import Git, GitError, bare_git, git_command
from memtend.git.snapshot import Snapshot, WorkingTree
from memtend.models import digest
from memtend.processes import end_tree
from memtend.secrets import MASK, masked, without_credentials

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


NAME = "memtend"
TIMEOUT = 300  # seconds

_SCHEMES = ("https", "http", "ssh", "git+ssh", "git", "file")
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_CONFIGURATION = (
    ("protocol.ext.allow", "never"),
    ("core.hooksPath", os.devnull),
    ("gc.autoDetach", "false"),  # housekeeping must not outlive our lock
    ("maintenance.autoDetach", "false"),
)
_LOGIN = re.compile(r"(https?://)([^/?#]*)@([^/?#]*)(.*)", re.IGNORECASE)
_HELPER = """!f() { printf 'username=%s\\npassword=%s\\n' "$MEMTEND_GIT_USER" "$MEMTEND_GIT_PASSWORD"; }; f"""
_TRANSIENT = re.compile(
    r"timed out|connection (refused|reset|closed)|(couldn't|could not|failed to) connect|temporar|is unreachable"
    r"|early EOF|unexpected disconnect|hung up unexpectedly|empty reply|(error:|HTTP) (408|429|50[0234])\b",
    re.IGNORECASE,
)

_FAILURE_FILE = "memtend-failure"  # holds the reason why the last refresh failed
_LOCK_FILE = "memtend-refresh"
_FETCH_OPTIONS = "--quiet --prune --no-tags --no-recurse-submodules --no-write-fetch-head --update-shallow".split()


class Mirror(Snapshot):
    """The remote's default branch, as of the last refresh."""

    @classmethod
    def of(cls, git: Git) -> "Mirror":
        """Open a mirror. Raises GitError if its last refresh failed or it has never been fetched."""
        if (git.root / _FAILURE_FILE).exists():
            raise GitError(TextFile.read(git.root / _FAILURE_FILE).text)
        if not (git.root / "HEAD").is_file():
            raise GitError(f"{git.root} is not a git repository, or is a mirror that has not been fetched")
        tip = git.resolve("HEAD")
        if tip is None:
            raise GitError(f"the mirror {git.root} has no commits, so there is no history to check against")
        return cls(git, tip)

    def state(self) -> str:
        """Return a digest of all that a check can see, taken without walking history."""
        return digest(self.tip, self.git.run("for-each-ref", "refs/heads"), self.git.is_shallow())

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Return those of the paths that the commit's own .gitignore files exclude."""
        return {path for path in paths if self._is_ignored(path)}

    def _is_ignored(self, path: str) -> bool:
        if self._excludes(path) or self._excludes(f"{path}/-"):  # the second is a folder of which everything is ignored
            return True
        # Nothing can be let back in below an ignored folder.
        return any(self._excludes(folder, "/") for folder in upwards(path)[:-1])

    def _excludes(self, path: str, end: str = "") -> bool:
        """The nearest .gitignore with something to say decides."""
        for folder in upwards(parent(path)):
            if folder not in self._ignore_rules:
                continue
            verdict = self._ignore_rules[folder].check_file(path[len(folder) :].lstrip("/") + end).include
            if verdict is not None:
                return verdict
        return False

    @cached_property
    def _ignore_rules(self) -> dict[str, "GitIgnoreSpec"]:
        files = [file for file in self.paths.files if name(file) == ".gitignore"]
        return {
            parent(file): _parse_ignore_file(content.decode("utf-8-sig", "replace"))
            for file, content in self.contents(files)
        }


class Remote:
    """Talks to the remote of a mirror, keeping its address out of files and its credentials out of messages."""

    def __init__(self, mirror: Path, url: str) -> None:
        scheme, found, _ = url.partition("://")
        if not url.isprintable() or re.match(r"\s*(-|$)|[\w+.-]*::", url) or (found and scheme not in _SCHEMES):
            raise GitError(f"the URL for {mirror.name} is not an https, ssh or file address, or a path; correct it")
        self._mirror = mirror
        self._url = url

    def git(self, *arguments: str) -> str:
        """Run git in the mirror, where the remote goes by `NAME`."""
        command = [*bare_git(self._mirror), *arguments]
        # In a session of its own, ssh has no terminal to ask on, and can be ended together with git.
        running = git_command().execute(command, as_process=True, env=self._environment(), start_new_session=True)
        process = running.proc
        assert process is not None
        try:
            output, stderr = map(os.fsdecode, process.communicate(timeout=TIMEOUT))
        except subprocess.TimeoutExpired:
            raise TransientError(self.failure(f"git did not finish in {TIMEOUT} seconds")) from None
        finally:
            if process.poll() is None:
                end_tree(process)
        if process.returncode:
            is_transient = process.returncode < 0 or _TRANSIENT.search(stderr)
            raise (TransientError if is_transient else GitError)(self.failure(self._without_secrets(stderr)))
        return output

    def failure(self, reason: str) -> str:
        """Return the message for a failed fetch."""
        return f"cannot fetch {without_credentials(self._url)}: {reason}"

    def _environment(self) -> dict[str, str]:
        url, settings, variables = self._url, list(_CONFIGURATION), dict(_NO_PROMPTS)
        if login := _LOGIN.fullmatch(url):  # git would show these among the arguments of its own transport
            scheme, credentials, host, path = login.groups()
            user, has_password, password = map(unquote, credentials.partition(":"))
            url, section = scheme + host + path, f"credential.{scheme}{host}"
            if has_password:
                settings.append((f"{section}.helper", ""))  # an empty helper switches off the user's own
            else:
                settings.append((f"{section}.username", user))
            settings.append((f"{section}.helper", _HELPER))
            variables |= {"MEMTEND_GIT_USER": user, "MEMTEND_GIT_PASSWORD": password}
        settings.append((f"remote.{NAME}.url", url))
        inherited = os.environ.get("GIT_CONFIG_COUNT", "")
        first = int(inherited) if inherited.isdecimal() else 0
        for number, (key, value) in enumerate(settings, first):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return variables | {"GIT_CONFIG_COUNT": str(first + len(settings))}

    def _without_secrets(self, stderr: str) -> str:
        """Git's error message, with the URL's credentials masked.

        Git, ssh and servers quote an address whole, rewritten by `insteadOf`, decoded or in pieces.
        """
        text = re.sub(r"\w+://\S*[^\s':]", lambda address: without_credentials(address[0]), stderr)
        for secret in sorted(_pieces(self._url) - _pieces(without_credentials(self._url)), key=len, reverse=True):
            pattern = re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)"
            text = re.sub(pattern, MASK, text, flags=re.IGNORECASE)
        return "".join(filter(str.isprintable, masked(" ".join(text.split()))))[:400]


def snapshot_of(root: Path) -> WorkingTree | Mirror:
    """Open the working tree or the mirror at `root`."""
    git = Git(root)
    return Mirror.of(git) if git.is_bare else WorkingTree.of(git)


def refresh_mirror(root: Path, url: str) -> None:
    """Create the mirror or bring it up to date. After a failure it cannot be read until a refresh succeeds."""
    from filelock import FileLock, Timeout

    try:
        if (root / ".git").exists():
            raise GitError(f"{root} is a working tree, so it cannot hold a mirror")
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        root.chmod(0o700)
        with FileLock(root / _LOCK_FILE, timeout=TIMEOUT):
            try:
                _fetch(root, Remote(root, url))
            except MemtendError as error:
                write_atomically(root / _FAILURE_FILE, str(error).encode("utf-8", "replace"))
                raise
            (root / _FAILURE_FILE).unlink(missing_ok=True)
    except Timeout as error:
        raise TransientError(f"another memtend is still fetching into {root}") from error
    except OSError as error:
        raise GitError(f"cannot keep a mirror in {root}: {error.strerror}") from error


def _fetch(root: Path, origin: Remote) -> None:
    for leftover in (*root.glob("*.lock"), *root.glob("refs/**/*.lock")):  # of a git that was killed
        leftover.unlink()
    # This also completes a half-made mirror. HEAD leads nowhere until a fetch has finished.
    origin.git("init", "--quiet", "--bare", "--template=", "--initial-branch=memtend-unfetched")
    origin.git("fetch", *_FETCH_OPTIONS, NAME, "+refs/heads/*:refs/heads/*")
    origin.git("symbolic-ref", "HEAD", _default_branch(origin))


def _default_branch(origin: Remote) -> str:
    """The one that the remote names. Failing that, the last default, a usual name, or the only branch."""
    branches = origin.git("for-each-ref", "--format=%(refname)", "refs/heads").splitlines()
    named = re.findall(r"^ref: (\S+)\tHEAD$", origin.git("ls-remote", "--symref", NAME, "HEAD"), re.MULTILINE)
    previous = origin.git("symbolic-ref", "HEAD").strip()
    usual = [f"refs/heads/{branch}" for branch in ("main", "master", "trunk")]
    only = branches if len(branches) == 1 else []
    for branch in (*named, previous, *usual, *only):
        if branch in branches:
            return branch
    raise GitError(origin.failure("it names no default branch; set its HEAD" if branches else "it has no commits"))


def _pieces(url: str) -> set[str]:
    """The parts of a URL, as written and decoded."""
    return set(re.split(r"[:/@?#&=]", f"{url}/{unquote(url)}")) - {"", "git"}


def _parse_ignore_file(text: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    rules: list[Any] = []
    for line in text.splitlines():
        with suppress(ValueError, re.error):  # git, too, passes over a malformed pattern
            rules += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(rules)
