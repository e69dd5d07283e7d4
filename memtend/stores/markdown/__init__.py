"""Memories kept in Markdown files."""
