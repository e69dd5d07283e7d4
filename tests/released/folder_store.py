"""A third party's store, as the release's manual taught people to write one. It must go on working unchanged."""

from pathlib import Path

from memtend.api import Record, UsageError


class FolderStore:
    def __init__(self, name, options):
        if set(options) != {"folder"}:
            raise UsageError(f"stores.{name} takes one option, `folder`")
        self.folder = Path(options["folder"])

    def records(self):
        return [self._read(file) for file in sorted(self.folder.iterdir()) if file.suffix == ".txt"]

    def current(self, record):
        file = self.folder / record.key
        return self._read(file) if file.exists() else None

    def objection(self, record):
        return "it is over 4,000 characters" if len(record.text) > 4000 else None

    def replace(self, old, new):
        return self._write(new)

    def forget(self, record):
        (self.folder / record.key).unlink()

    def restore(self, record):
        if (now := self.current(record)) and now.text != record.text:
            raise UsageError(f"{record.key} has been written again since")
        return self._write(record)

    def close(self):
        pass

    def _read(self, file):
        return Record(key=file.name, text=file.read_text("utf-8"), written_at=file.stat().st_mtime)

    def _write(self, record):
        draft = self.folder / "draft"
        draft.write_text(record.text, "utf-8")
        return self._read(draft.replace(self.folder / record.key))
