"""Measures the garden's judge on memories whose answers git history already knows."""
