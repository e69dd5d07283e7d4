"""Uses an installed memtend from a folder of its own. `.ci/ship` runs this: python -m tests.ship BIN"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from tests.audit.subjects import honest
from tests.support.endpoint import ScriptedEndpoint
from tests.support.repository import Repository, source


def main(programs, folder):
    shop = Repository(folder / "shop")
    shop.commit({"db.py": source("db"), "CLAUDE.md": "See `db.py`.\n"})
    shop.move("db.py", "store.py")
    environment = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "HOME": str(folder), "LANG": "C.UTF-8"}

    def run(*words):
        return subprocess.check_output(words, cwd=shop.root, env=environment, text=True)

    assert (run("gapcheck", "--help") and run("memory-gardener", "-version") and run("memtend", "init")) != ""
    assert '"memtend agent hook"' in run("memtend", "agent", "install", "codex")
    run("memtend", "agent", "uninstall", "codex")
    typed = "import importlib.resources as r; print((r.files('memtend') / 'py.typed').is_file())"
    assert run("python", "-c", typed) == "True\n"
    serve = ("memtend", "serve", "--port", "0", "--prefect-port", "0", "--cron", "0 0 29 2 *")
    with (
        subprocess.Popen(serve, cwd=shop.root, env=environment, stdout=subprocess.PIPE, text=True) as service,
        ScriptedEndpoint(honest) as model,
        httpx.Client(follow_redirects=True, trust_env=False) as browser,
    ):
        try:
            address = service.stdout.readline().strip()
            assert json.loads(run("memtend", "garden", "--format", "json"))["proposed"] == 1
            page = browser.get(address)
            assets = re.findall(r'(?:href|src)="([^"]+\.(?:css|js))', page.text)
            assert "db.py" in page.text
            assert assets
            assert all(browser.get(page.url.join(asset)).is_success for asset in assets)
            words = ("--base", model.base, "--model", "m", "--items", "werkstatt", "--store", "markdown")
            assert "calls" in run("memtend", "audit", *words[:4], "--filler-tokens", "500", "--dry-run")
            report = json.loads(run("memtend", "audit", *words, "--format", "json"))
            assert (report["summary"][0]["retention"], Path(report["folder"], "report.html").is_file()) == (1, True)
        finally:
            service.terminate()
    assert shop.git("status", "--porcelain", "--ignored") == ""


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(sys.argv[1], Path(name).resolve())
