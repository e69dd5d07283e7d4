"""Text on its way in and out: files, TOML, secrets, diffs and the wording of messages."""
