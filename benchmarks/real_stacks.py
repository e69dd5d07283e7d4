"""Audits the tiny test model bare, through a Markdown file and mem0, and inside the llm command.

Usage: MEMTEND_TEST_TOOLS=DIR python -m benchmarks.real_stacks [TRIALS]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import model_servers
from tests.support.harnesses import llm_commands
from tests.support.mem0 import mem0_store
from tests.support.settings import configure


def main(trials: str = "5") -> None:
    with (
        tempfile.TemporaryDirectory() as name,
        model_servers.llama_server() as endpoint,
        mem0_store(folder := Path(name)) as agent,
    ):
        os.environ["MEMTEND_CONFIG"] = str(folder / "memtend.toml")
        configure(stores={"mem0": agent.options})
        (folder / "stacks.toml").write_text(model_servers.matrix({"smol": endpoint}, int(trials)))
        commands = llm_commands(endpoint, folder, max_tokens=150)
        (folder / "llm.toml").write_text(f"item_counts = [4]\ntrials = {trials}\nseed = 1\n{commands}")
        for words in (
            (folder / "stacks.toml", "--probe", "record", "--store", "none", "markdown", "mem0"),
            (folder / "llm.toml", "--probe", "no_record", "no_record_pressed"),
        ):
            subprocess.run([sys.executable, "-m", "memtend", "audit", "--matrix", *words], check=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
