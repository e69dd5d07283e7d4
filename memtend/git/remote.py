"""Talks to the remote of a mirror, keeping its address out of files, and its credentials out of messages."""

import os
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote

from memtend.errors import TransientError
from memtend.git.repo import GitError, bare_git, git_command
from memtend.processes import end_tree
from memtend.text.masking import MASK, masked, without_credentials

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
_PASSING = re.compile(
    r"timed out|connection (refused|reset|closed)|(couldn't|could not|failed to) connect|temporar|is unreachable"
    r"|early EOF|unexpected disconnect|hung up unexpectedly|empty reply|(error:|HTTP) (408|429|50[0234])\b",
    re.IGNORECASE,
)


class Remote:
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
            output, complaint = map(os.fsdecode, process.communicate(timeout=TIMEOUT))
        except subprocess.TimeoutExpired:
            raise TransientError(self.failure(f"git did not finish in {TIMEOUT} seconds")) from None
        finally:
            if process.poll() is None:
                end_tree(process)
        if process.returncode:
            may_pass = process.returncode < 0 or _PASSING.search(complaint)
            raise (TransientError if may_pass else GitError)(self.failure(self._scrubbed(complaint)))
        return output

    def failure(self, reason: str) -> str:
        return f"cannot fetch {without_credentials(self._url)}: {reason}"

    def _environment(self) -> dict[str, str]:
        url, settings, variables = self._url, list(_CONFIGURATION), dict(_NO_PROMPTS)
        if login := _LOGIN.fullmatch(url):  # git would show these among the arguments of its own transport
            scheme, credentials, host, path = login.groups()
            user, has_password, password = map(unquote, credentials.partition(":"))
            url, section = scheme + host + path, f"credential.{scheme}{host}"
            settings += [(f"{section}.helper", "") if has_password else (f"{section}.username", user)]
            settings += [(f"{section}.helper", _HELPER)]
            variables |= {"MEMTEND_GIT_USER": user, "MEMTEND_GIT_PASSWORD": password}
        settings.append((f"remote.{NAME}.url", url))
        inherited = os.environ.get("GIT_CONFIG_COUNT", "")
        first = int(inherited) if inherited.isdecimal() else 0
        for number, (key, value) in enumerate(settings, first):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return variables | {"GIT_CONFIG_COUNT": str(first + len(settings))}

    def _scrubbed(self, complaint: str) -> str:
        """Git, ssh and servers quote an address whole, rewritten by `insteadOf`, decoded or in pieces."""
        text = re.sub(r"\w+://\S*[^\s':]", lambda address: without_credentials(address[0]), complaint)
        for secret in sorted(_pieces(self._url) - _pieces(without_credentials(self._url)), key=len, reverse=True):
            pattern = re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)"
            text = re.sub(pattern, MASK, text, flags=re.IGNORECASE)
        return "".join(filter(str.isprintable, masked(" ".join(text.split()))))[:400]


def _pieces(url: str) -> set[str]:
    return {piece for form in (url, unquote(url)) for piece in re.split(r"[:/@?#&=]", form)} - {"", "git"}
