"""Writes the user's memtend.toml."""

import tomli_w

from memtend.settings import user_file


def configure(**keys):
    user_file().parent.mkdir(parents=True, exist_ok=True)
    user_file().write_text(tomli_w.dumps(keys), encoding="utf-8")
