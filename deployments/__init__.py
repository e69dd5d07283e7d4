"""Schedules for the flows."""
