"""`memtend mcp`: serves memtend's tools to a coding agent."""

import sys

import click

from memtend.cli.output import complain


@click.command()
def mcp() -> None:
    """Serve MCP on standard input and output. Your agent runs this.

    The agent can check a text, list the stale memories and open questions, and draft a rewrite for you to review.

    \b
    memtend mcp
    """
    from memtend.agents.server import make_server

    if sys.stdin.isatty():
        complain("note", "waiting for an MCP client on standard input; `memtend agent install` sets one up")
    make_server().run("stdio")
