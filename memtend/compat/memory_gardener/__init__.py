"""Stands in for memory-gardener: its command, its settings and its reports."""
