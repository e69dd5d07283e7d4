"""Reads source code, manifests and shell commands. Nothing here knows of git or of memories."""
