"""Audits the tiny test model on real llama-server and Ollama.

Usage: MEMTEND_TEST_TOOLS=DIR python -m benchmarks.real_sweep [TRIALS] [AUDIT FLAGS]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import model_servers


def main(trials: str = "5", *flags: str) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        model_servers.llama_server() as llama,
        model_servers.ollama() as ollama,
    ):
        matrix = Path(folder, "matrix.toml")
        matrix.write_text(model_servers.matrix({"llama-server": llama, "ollama": ollama}, int(trials)))
        subprocess.run([sys.executable, "-m", "memtend", "audit", "--matrix", matrix, *flags], check=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
