"""Stands in for memory-gardener: its command, its settings, its reports and its state."""
