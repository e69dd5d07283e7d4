"""An agent's settings file: read with care, edited in memory, shown as a diff, and then saved."""

import json
import os
from contextlib import suppress
from difflib import unified_diff
from pathlib import Path
from typing import Any

import platformdirs

from memtend.agents.documents import Keys
from memtend.agents.setups import Place
from memtend.errors import ConflictError, UsageError
from memtend.files import FileError, TextFile, write_atomically, writing
from memtend.models import digest
from memtend.secrets import masked


class SettingsFile:
    """One of an agent's settings files, with the edits that are planned for it."""

    def __init__(self, place: Place, root: Path | None) -> None:
        self.path = place.path(root)
        self._root = root
        self._target = Path(os.path.realpath(self.path))
        if root and (not self._target.is_relative_to(root) or ".git" in self._target.relative_to(root).parts):
            raise UsageError(f"{self.path} leads out of the repository's files, to {self._target}; remove the link")
        self._original = self._read()
        self._old_text = self._original.text if self._original else ""
        try:
            self.document = place.format(self._old_text)
        except ValueError as error:
            raise UsageError(f"{self.path} is malformed: {masked(str(error))}. Correct it, and try again.") from error
        self.expect((), dict)
        self._unedited_text = self.document.text
        self._found: list[Keys] = []  # for the receipt
        self._is_unneeded = False
        self._receipt = platformdirs.user_cache_path("memtend") / "installs" / f"{digest(str(self._target))}.json"

    @property
    def is_changed(self) -> bool:
        return self.document.text != self._unedited_text

    def expect(self, keys: Keys, kind: type) -> Any:
        """Return the table or list at those keys, or an empty one if there is none."""
        if keys and keys[-1] not in (self.document.get(*keys[:-1]) or {}):
            return kind()
        value = self.document.get(*keys)
        if not isinstance(value, kind):
            subject = f"`{'.'.join(map(str, keys))}`" if keys else "it"
            wanted = "a list" if kind is list else "keys and values"
            raise UsageError(f"{self.path} is malformed: {subject} should hold {wanted}. Correct it, and try again.")
        return value

    def add(self, keys: Keys, value: Any) -> None:
        """Plan to add a value if it is missing, with the tables above it."""
        for length in range(len(keys)) if self._original else ():
            if self.document.get(*keys[:length]) in ({}, []):
                self._found.append(keys[:length])
        if self.document.get(*keys) is None:
            self.document.set(keys, value)
        elif len(self.document.value) == 1:
            self._found.append(keys)

    def remove(self, keys: Keys) -> None:
        """Plan to remove a value, with the tables above it that were only there to hold it."""
        while len(keys) > 1 and len(self.document.get(*keys[:-1])) == 1 and not self.was_there(keys[:-1]):
            keys = keys[:-1]
        self.document.remove(keys)
        is_blank = self.document.text.strip() in ("", "{}")
        self._is_unneeded = is_blank and not self.was_there(()) and not self.path.is_symlink()

    def was_there(self, keys: Keys) -> bool:
        """Whether the receipt says that the user had this before memtend was installed."""
        try:
            return list(keys) in json.loads(self._receipt.read_bytes())
        except (OSError, ValueError, TypeError):
            return False

    def diff(self) -> list[str]:
        """Return the planned change as a unified diff. It has no context, since the lines nearby may hold secrets."""
        old_name = str(self.path) if self._original else os.devnull
        new_name, new_text = (os.devnull, "") if self._is_unneeded else (str(self.path), self.document.text)
        lines = unified_diff(self._old_text.splitlines(), new_text.splitlines(), old_name, new_name, n=0, lineterm="")
        return [line[0] + masked(line[1:]) for line in lines]

    def require_writable(self) -> None:
        """Raise if the file is read-only, or if its agent has written it since it was read."""
        nearest = next(path for path in (self._target, *self._target.parents) if os.path.lexists(path))
        if not os.access(nearest, os.W_OK) or (nearest != self._target and not nearest.is_dir()):
            raise UsageError(f"cannot write {self.path}, because {nearest} is not writable; nothing was changed")
        if self._read() != self._original:
            raise ConflictError(f"{self.path} changed while memtend was reading it; try again")

    def save(self) -> None:
        """Make the planned change."""
        if self._is_unneeded:
            self._delete()
        else:
            self._write()

    def save_receipt(self) -> None:
        """Record the file or the tables that the user had with nothing in them, so that uninstalling leaves those."""
        with suppress(OSError):  # it is only a cache
            if self._found:
                self._receipt.parent.mkdir(parents=True, exist_ok=True)
                self._receipt.write_text(json.dumps(self._found))
            else:
                self._receipt.unlink(missing_ok=True)

    def _read(self) -> TextFile | None:
        try:
            if self._root is None and self._target.is_file():  # the user's .claude.json can outgrow the usual limit
                return TextFile.from_bytes(self._target.read_bytes(), str(self.path))
            return TextFile.read(self._target) if os.path.lexists(self._target) else None
        except OSError as error:
            raise UsageError(f"cannot read {self.path}: {error.strerror}") from error
        except FileError as error:
            raise UsageError(str(error)) from error

    def _write(self) -> None:
        original = self._original or TextFile("")
        with writing(self.path):
            self._target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path, TextFile(self.document.text, original.encoding, original.marked).to_bytes())
        if not (self._original or self._root):
            self._target.chmod(0o600)  # the agent goes on to keep tokens there

    def _delete(self) -> None:
        with writing(self.path):
            self.path.unlink()
        folder = self.path.parent
        is_named_by_user = folder in (self._root, Path.home(), *map(Path, os.environ.values()))
        if not is_named_by_user:
            with suppress(OSError):  # it has other files
                folder.rmdir()
