"""Replaces or removes a file that an agent, which takes no lock of ours, may be writing at that very moment.

The old file is moved aside, not destroyed, and then looked at. If it has been written to, it goes back. If both it and
the new file have, it is kept under a name that the next run reports.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from memtend import files
from memtend.errors import ConflictError
from memtend.files import writing


class ConcurrentWriteError(ConflictError):
    """Another program wrote first, and the file is as it left it."""

    def __init__(self, path: Path | str) -> None:
        super().__init__(f"{path} changed just as it was to be written")


def rescue_path(path: Path, number: int = 1) -> Path:
    """Return the name under which another program's version of a file is kept."""
    return path.with_name(f"{files.draft_of(path).name[1:]}-rescued-{number}")


@dataclass(frozen=True)
class Swap:
    """One replacement of a file: its bytes before and after, which are None where there is no file."""

    path: Path
    before: bytes | None
    after: bytes | None
    mode: int | None = None  # for a file that is created

    def prepare(self) -> None:
        """Write the draft beside the file."""
        if self.after is not None:
            with writing(self.path):
                files.write_draft(self.path, self.after)
                if self.before is None and self.mode is not None:
                    self._draft.chmod(self.mode)

    def make(self) -> None:
        """Put the draft in the file's place, or raise `ConcurrentWriteError` if the file is not as expected."""
        with writing(self.path):
            self._clear_aside()
            if self.after is not None and _read(self._draft) != self.after:
                self.prepare()
            if _read(self.path) != self.before:
                raise ConcurrentWriteError(self.path)
            self._change()
            files.sync_folder(self.path.parent)  # which also gives a write that is under way time to land
            if not self.settle():
                raise ConcurrentWriteError(self.path)

    def settle(self) -> bool:
        """Deal with what was moved aside, after the change or a crash.

        Returns False if the change is known not to stand.
        """
        with writing(self.path):
            aside = _read(self._aside)
            stands = not os.path.lexists(self._draft) and (aside is None or aside != self.after)
            # Another program wrote to the old file after it was last read, so that version goes back.
            if aside not in (None, self.before, self.after) and _read(self.path) == self.after:
                stands = False
                if not files.exchange(self._aside, self.path):
                    self._aside.replace(self.path)
            self._clear_aside()
            self.discard()
            return stands

    def discard(self) -> None:
        """Remove the draft."""
        with writing(self.path):
            self._draft.unlink(missing_ok=True)

    def _change(self) -> None:
        if self.after is None:
            self.path.replace(self._aside)
        elif self.before is None:
            self._create()
        else:
            self._replace()

    def _create(self) -> None:
        try:
            os.link(self._draft, self.path)  # unlike a rename, it never overwrites
        except FileExistsError:
            raise ConcurrentWriteError(self.path) from None
        except OSError:  # not every file system has hard links
            self._draft.replace(self.path)
        self.discard()

    def _replace(self) -> None:
        self._draft.replace(self._aside)
        if files.exchange(self._aside, self.path):
            return
        self._aside.replace(self._draft)
        with suppress(OSError):
            os.link(self.path, self._aside)
        if _read(self.path) != self.before:
            self._clear_aside()
            raise ConcurrentWriteError(self.path)
        self._draft.replace(self.path)

    def _clear_aside(self) -> None:
        aside = _read(self._aside)
        if aside is None or aside in (self.before, self.after) or aside == _read(self.path):
            self._aside.unlink(missing_ok=True)
        else:
            names = (rescue_path(self.path, number) for number in count(1))
            self._aside.replace(next(name for name in names if not os.path.lexists(name)))

    @property
    def _draft(self) -> Path:
        return files.draft_of(self.path)

    @property
    def _aside(self) -> Path:
        return self._draft.with_suffix(".memtend-old")


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if os.path.isfile(path) and not path.is_symlink() else None
