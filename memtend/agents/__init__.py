"""Brings findings to the coding agent itself, through its hooks and an MCP server.

    install     adds both to an agent's settings
    hook        answers one event, with the help of these:
      events      each agent's way of asking and of being answered
      sessions    what a conversation has been told
      message     the words that it is told
    server      the MCP server

Both ask `notes` what is false now. It answers from the last check if nothing has changed, and otherwise runs `worker`,
which checks again those memories that are `affected` by the change, and reads the person's `keeps`.
"""
