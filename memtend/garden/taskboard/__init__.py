"""Asks on a Taskboard: one task, with one blocking question, for each proposal."""
