"""A synchronous client for the tools of MCP servers. The SDK is slow to import, so it loads at the first call."""

from memtend.mcp.errors import Refused, ReplyLost, ToolError, Unreachable
from memtend.mcp.http import HttpServer
from memtend.mcp.pace import Pace
from memtend.mcp.server import Server
from memtend.mcp.stdio import StdioServer

__all__ = ["HttpServer", "Pace", "Refused", "ReplyLost", "Server", "StdioServer", "ToolError", "Unreachable"]
