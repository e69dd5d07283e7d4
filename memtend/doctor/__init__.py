"""Finds what would stop a garden, before the night does. It changes no memory and asks nobody."""
