"""Real git repositories, built commit by commit."""

import os
import subprocess
import time

DAY = 24 * 60 * 60


def source(name, lines=12):
    """Contents distinct enough for git to follow through a rename."""
    return "".join(f"{name}_{number} = '{name * 3} {number}'\n" for number in range(lines))


class Repository:
    def __init__(self, root, clone_of=None, options=()):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        if clone_of:
            self.git("clone", "--quiet", *options, clone_of.root.as_uri(), ".")
        else:
            self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments, days_ago=0, check=True):
        date = f"{int(time.time() - days_ago * DAY)} +0000"
        result = subprocess.run(
            ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments],
            cwd=self.root,
            env={**os.environ, "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date},
            capture_output=True,
            text=True,
            check=False,
        )
        assert not (check and result.returncode), result.stderr
        return result.stdout.strip()

    def write(self, files):
        """Text or bytes for each path; None deletes it."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                self.git("rm", "-rqf", "--", name)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files=None, message="Change", days_ago=0):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message, days_ago=days_ago)
        return self.git("rev-parse", "HEAD")

    def move(self, old, new, *, commit=True):
        (self.root / new).parent.mkdir(parents=True, exist_ok=True)
        self.git("mv", old, new)
        return self.commit(message=f"Move {old}") if commit else None

    def read(self, name):
        return (self.root / name).read_bytes().decode()
