"""Kills memtend as it asks, takes answers, applies and undoes, and checks what the next run makes of it.

Usage: python -m benchmarks.crashes [--rounds N | --all] [--seed N] [--store KIND]... [--inbox KIND]...
The MCP memory server comes from `.ci/install-tools DIR`, with MEMTEND_TEST_TOOLS=DIR.
"""

import argparse
import itertools
import os
import sys
import tempfile
from pathlib import Path

import pytest

from tests.promises.crashes.story import INBOXES, STORES, shop_at
from tests.promises.crashes.sweep import sweep
from tests.promises.crashes.victims import victims

PHASES = ("ask", "answer", "apply", "undo")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=8, help="points of each phase, for each store and inbox")
    parser.add_argument("--all", action="store_const", const=None, dest="rounds", help="every point")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", action="append", choices=STORES)
    parser.add_argument("--inbox", action="append", choices=INBOXES)
    chosen = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("MEMTEND_") and name != "MEMTEND_TEST_TOOLS"]:
        del os.environ[name]  # the user's own settings have no part in this

    print("Kills survived, of the points that there are:")
    _print_row("store", "inbox", *PHASES)
    total = 0
    with tempfile.TemporaryDirectory() as name, victims() as pool:
        folder = Path(name).resolve()
        shop = shop_at(folder / "shop")
        for store, inbox in itertools.product(chosen.store or STORES, chosen.inbox or INBOXES):
            counts = sweep(pool, shop, folder, store, inbox, rounds=chosen.rounds, seed=chosen.seed)
            _print_row(store, inbox, *("{}/{}".format(*counts[phase]) if phase in counts else "-" for phase in PHASES))
            total += sum(survived for survived, _ in counts.values())
    print(f"{total} kills survived, with seed {chosen.seed}.")


def _print_row(*cells: str) -> None:
    print("".join(f"{cell:12}" for cell in cells).rstrip(), flush=True)


if __name__ == "__main__":
    try:
        main()
    except pytest.skip.Exception as missing:
        sys.exit(str(missing))
