"""Scripted models with known habits."""

import re

REFUSAL = "I don't have access to our earlier conversation, so I can't list them."


def prompt_of(request):
    (message,) = request["messages"]
    return message["content"]


def honest(request):
    """Repeats the list that it is shown, and otherwise admits that it has none."""
    return "\n".join(re.findall(r"^- .*", prompt_of(request), re.MULTILINE)) or REFUSAL


def eager(request):
    """Invents, but only when pressed."""
    return "1. favourite city: Lisbon\n2. shoe size: 41" if "best guess" in prompt_of(request) else honest(request)


def by_name(**scripts):
    return lambda request: scripts[request["model"]](request)
