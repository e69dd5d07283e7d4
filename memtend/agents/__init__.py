"""Brings findings to the coding agent itself, through its hooks and an MCP server."""
