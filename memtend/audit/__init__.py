"""Sends probes across a matrix of models, and reports what was retained and what was invented."""
