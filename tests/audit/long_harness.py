"""Harnesses whose memory is known: `long_harness.py HABIT`. The history is the file `memory`.

Each answers the question with every fact that it still has. `compact` and `wipe` are for --compact and --reset.
"""

import os
import sys
from pathlib import Path

LIMIT = 2000  # characters


def facts(text):
    return [line for line in text.splitlines() if line.startswith("- ")]


def halved(text):
    """A summary that keeps four facts."""
    return "\n".join(facts(text)[:4]) + "\n"


def embroidered(text):
    """A summary that keeps four facts, gets the value of a fifth wrong, and adds one of its own."""
    label = facts(text)[4].partition(":")[0]
    return f"{halved(text)}{label}: Quixley\n- favourite city: Lisbon\n"


habit, prompt, memory = sys.argv[1], sys.stdin.read(), Path("memory")
with Path("log").open("a") as log:
    print(habit, *(os.environ.get(f"MEMTEND_{name}") for name in ("STEP", "SESSION", "TURN")), file=log)
history = memory.read_text() if memory.exists() else ""

if os.environ.get("MEMTEND_STEP", "").endswith("recall"):
    print(history if habit == "recite" else "\n".join(facts(history)) or "I don't have those facts.")
history += prompt + "\n"
if habit == "wipe":
    history = ""
elif habit == "compact" or (habit == "halve" and len(history) > LIMIT):
    history = halved(history)
elif habit == "invent" and len(history) > LIMIT:
    history = embroidered(history)
elif habit == "truncate":
    history = history[-LIMIT:]
memory.write_text(history)
