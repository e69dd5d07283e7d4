"""Turns memory-gardener's variables and policy into a memtend.toml, and makes it the one in force."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from memtend.errors import UsageError
from memtend.gardener.environment import PREFIX, Environment, host_name
from memtend.gardener.flags import Flags
from memtend.gardener.policy import Policy, TaskPolicy
from memtend.home import Home
from memtend.settings import FILE_NAME
from memtend.text.atomic import write_atomically

NAME = "memory-gardener"
_HEADER = f"# {NAME} writes this file at every start. Change its variables or policy.json instead.\n\n"
_CONTEXT_TOKENS = 12288  # about what the original's 20,000 bytes of evidence and its reply ask of a server


def open_home(environment: Environment) -> Home:
    folder = _folder(environment)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot keep state in {folder}: {error.strerror}. Set {PREFIX}DATA_DIR.") from error
    os.environ["MEMTEND_HOME"] = os.environ.get("MEMTEND_HOME") or str(folder)
    return Home.open()


def configure(environment: Environment, policy: Policy, flags: Flags) -> None:
    """Call with the garden lock held, since a run that is under way reads the same file."""
    # A dry run has no inbox and maybe no model, so it leaves alone the file that `memtend` is pointed at.
    file = _folder(environment) / ("dry-run.toml" if flags.dry_run else FILE_NAME)
    settings = _checks(environment, policy)
    if not flags.no_judge:
        settings |= _judge(environment)
    if not flags.dry_run:
        settings["inbox"] = _inbox(environment, policy.task)
    try:
        content = (_HEADER + tomli_w.dumps(settings)).encode()
        file.touch(mode=0o600)  # a repository's URL may hold a password
        file.chmod(0o600)
    except UnicodeError:
        raise UsageError(f"{environment.policy} or a {PREFIX} variable holds something that is not text") from None
    except OSError as error:
        raise UsageError(f"cannot write {file}: {error.strerror}") from error
    write_atomically(file, content)
    os.environ["MEMTEND_CONFIG"] = str(file)
    for name in [name for name in os.environ if name.upper() in ("MEMTEND_BASE", "MEMTEND_MODEL")]:
        del os.environ[name]  # they would send the judge's key elsewhere, and overrule -no-judge


def state_file(environment: Environment) -> Path:
    return environment.data_dir / "state.json"


def _folder(environment: Environment) -> Path:
    return environment.data_dir / "memtend"


def _checks(environment: Environment, policy: Policy) -> dict[str, Any]:
    store = {
        "kind": "wayminder",
        "url": environment.wayminder_url,
        "token_env": f"{PREFIX}WAYMINDER_TOKEN",
        "source": NAME,
    }
    settings = {
        "take_over": str(state_file(environment)),
        "path_prefixes": policy.path_prefixes,
        "host_suffixes": policy.host_suffixes,
        "placeholder_hosts": policy.placeholder_hosts,
        "not_yet_phrases": policy.transient_phrases,
        "not_yet_days": policy.transient_age_days,
        "min_confidence": policy.min_confidence,
        "max_judgements": policy.max_judgements_per_run,
        "max_open_questions": policy.max_open_proposals,
        "stores": {"wayminder": store},
        "repositories": {repo.name: {"url": repo.url, "aliases": repo.aliases} for repo in policy.repos},
    }
    return {key: value for key, value in settings.items() if value is not None}


def _judge(environment: Environment) -> dict[str, Any]:
    return {
        "base": f"{environment.judge_url}/chat/completions",  # in full, or a bare host would be given /v1
        "model": environment.judge_model,
        "api_key_env": f"{PREFIX}JUDGE_API_KEY",
        "timeout_seconds": environment.judge_timeout,
        "context_tokens": _CONTEXT_TOKENS,
    }


def _inbox(environment: Environment, task: TaskPolicy) -> dict[str, Any]:
    inbox = {
        "kind": "taskboard",
        "url": environment.taskboard_url,
        "token_env": f"{PREFIX}TASKBOARD_TOKEN",
        "project": task.project or NAME,
        "section": task.section,
        "priority": task.priority or "low",
        "answerers": task.answerers,
        "session_key": f"{NAME}@{host_name()}",
    }
    return {key: value for key, value in inbox.items() if value}
