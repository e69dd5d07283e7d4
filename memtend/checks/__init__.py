"""Checks claims against git and DNS. Each kind of claim has a module."""
