"""A synchronous client for the tools of MCP servers. The SDK is slow to import, so it loads at the first call."""

from memtend.mcp.errors import ReplyLostError, ServerRefusedError, ServerUnreachableError, ToolError
from memtend.mcp.http import HttpServer
from memtend.mcp.pace import RateLimit
from memtend.mcp.server import McpServer
from memtend.mcp.stdio import StdioServer

__all__ = [
    "HttpServer",
    "RateLimit",
    "ServerRefusedError",
    "ReplyLostError",
    "McpServer",
    "StdioServer",
    "ToolError",
    "ServerUnreachableError",
]
