"""Clients for other systems: model servers, MCP servers, Taskboard, DNS and the webhook."""
