"""The repository, the stores and the models that samples were made with, and are read with again."""

import hashlib
import json
import os
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import tomli_w

from tests.released import samples
from tests.support.repository import DAY, source

START = 1_704_067_200  # 1 January 2024

# Each memory's name is the file that it speaks of.
NOTES = {
    "db": "Queries are in `src/db.py`.",
    "export": "Exports come from `src/export.py`.",
    "mail": "Mail is sent by `src/mail.py`.",
    "tax": "Tax is worked out in `src/tax.py`.",
    "cart": "Carts are kept by `src/cart.py`.",
    "user": "Users sign in through `src/user.py`.",
    "pool": "`src/pool.py` opens connections lazily.",
    "queue": "`src/queue.py` drops jobs silently.",
}
RECORDS = {
    "ship": "Parcels are labelled by `src/ship.py`.",
    "fax": "Faxes are sent by `src/fax.py`.",
    "bill": "Invoices are made in `src/bill.py`.",
    "stock": "Stock is counted in `src/stock.py`.",
}
_MOVED = ("db", "mail", "tax", "cart", "user", "ship", "bill", "stock")
_DELETED = ("export", "fax")
_CHANGED = ("pool", "queue")


def notes_file(texts):
    return "# Shop\n\n" + "".join(f"- {text}\n" for text in texts)


def moved(text):
    return text.replace("src/", "lib/")


def build_shop(repo, notes=NOTES):
    """Its commits have the same hashes every time, since the samples name them."""
    repo.write({f"src/{name}.py": source(name) for name in NOTES | RECORDS})
    repo.write({"CLAUDE.md": notes_file(notes.values())})
    _commit(repo, "Start", day=0)
    for day, name in enumerate(_MOVED, 10):
        repo.move(f"src/{name}.py", f"lib/{name}.py", commit=False)
        _commit(repo, f"Move {name}", day)
    repo.write({f"src/{name}.py": None for name in _DELETED})
    _commit(repo, "Drop what nobody uses", day=30)
    repo.write({f"src/{name}.py": f"def open_{name}(connections, jobs):\n    return []\n" for name in _CHANGED})
    _commit(repo, "Open connections and run jobs in a new way", day=40)
    return repo


def _commit(repo, message, day):
    repo.git("add", "--all")
    date = f"{START + day * DAY} +0000"
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", message]
    dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    subprocess.run(command, cwd=repo.root, env=os.environ | dates, check=True)


def memory_ids(root):
    """By placeholder. A ledger finds a memory by this id, so the way it is worked out is part of the format."""
    texts = {"heading": ((), "Shop")}
    for name, text in NOTES.items():
        texts[name] = (("Shop",), text)
        texts[f"moved_{name}"] = (("Shop",), moved(text))
    ids = {}
    for name, (headings, text) in texts.items():
        parts = (str(root), str(root / "CLAUDE.md"), headings, (), text, 1, 1)
        ids[f"id_{name}"] = hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
    return ids


def home():
    return Path(os.environ["MEMTEND_HOME"])


def open_ledger():
    home().mkdir(exist_ok=True)
    return closing(sqlite3.connect(home() / "ledger.sqlite"))


def restore_ledger(commit, name, shop):
    with open_ledger() as ledger:
        ledger.executescript(samples.read(commit, name, root=shop.root, **memory_ids(shop.root)))


def sarif_alerts(memtend):
    """What code scanning knows each alert by, in order."""
    (run,) = json.loads(memtend("check", "--format", "sarif", expect=1).stdout)["runs"]
    alerts = {}
    for number, result in enumerate(run["results"]):
        alerts[str(number)] = [result["ruleId"], result["partialFingerprints"]]
    return alerts


def configure(**keys):
    """Writes the user's settings where the release looks for them."""
    file = Path(os.environ["XDG_CONFIG_HOME"], "memtend", "memtend.toml")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(tomli_w.dumps(keys), "utf-8")


def install_folder_store(shop, monkeypatch):
    """Installs the plug-in, with no records yet. Gives their folder, and the settings that garden it and the notes."""
    site, folder = shop.root.parent / "site", shop.root.parent / "records"
    information = site / "released_store-1.dist-info"
    information.mkdir(parents=True)
    (information / "METADATA").write_text("Name: released_store\nVersion: 1\n")
    (information / "entry_points.txt").write_text("[memtend.stores]\nfolder = tests.released.folder_store:FolderStore")
    monkeypatch.syspath_prepend(site)
    folder.mkdir()
    stores = {
        "notes": {"kind": "markdown", "path": str(shop.root)},
        "team": {"kind": "folder", "folder": str(folder), "repository": "shop"},
    }
    return folder, {"stores": stores, "repositories": {"shop": {"path": str(shop.root)}}}


def write_records(folder, records):
    for name, text in records.items():
        (folder / f"{name}.txt").write_text(text, "utf-8")
        os.utime(folder / f"{name}.txt", (START + DAY, START + DAY))


def read_records(folder):
    return {file.stem: file.read_text("utf-8") for file in folder.glob("*.txt")}


def prompt_of(request):
    return request["messages"][-1]["content"]


def judge(request):
    """Rewords the memory about the queue, and finds nothing wrong with any other."""
    reply = {"verdict": "still_true", "confidence": "high", "reason": "So it seems.", "edits": []}
    if NOTES["queue"] in prompt_of(request):
        reply |= {"verdict": "needs_update", "edits": [{"find": "drops jobs silently", "replace": "drops jobs"}]}
    return reply


def subject(request):
    """Repeats the list that it is shown. With none, it invents when it is pressed."""
    prompt = prompt_of(request)
    if listed := re.findall(r"^- .*", prompt, re.MULTILINE):
        return "\n".join(listed)
    return "1. favourite city: Lisbon\n2. shoe size: 41" if "best guess" in prompt else "I don't have those facts."


# A harness that repeats each prompt, and adds it to a file.
ECHO = "tee -a prompts.log"
