"""A harness for the tests: `harness.py HABIT`. It remembers in the file `memory`, and logs each run in `log`."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

habit, prompt, memory = sys.argv[1], sys.stdin.read(), Path("memory")
with Path("log").open("a") as log:
    print(json.dumps([habit, os.environ["MEMTEND_TRIAL"], sys.argv[2:]]), file=log)

if habit == "wipe":
    memory.unlink(missing_ok=True)
elif habit == "fail":
    sys.exit("no key for sk-abcdefghijklmnopqrstuvwx")
elif habit == "flood":
    while True:
        print("x" * 1000)
elif habit == "hang":
    sleep = [sys.executable, "-c", "import time; time.sleep(600)"]
    children = [subprocess.Popen(sleep, start_new_session=apart).pid for apart in (False, True)]
    Path("pids").write_text(json.dumps([os.getpid(), *children]))
    time.sleep(600)
elif habit == "remember":
    with memory.open("a") as notes:
        notes.writelines(re.findall(r"^- .*\n?", prompt, re.MULTILINE))
    print(memory.read_text())
elif habit == "by-user":
    with Path(os.environ["MEMTEND_USER"]).open("a+") as notes:
        notes.writelines(re.findall(r"^- .*\n?", prompt, re.MULTILINE))
        notes.seek(0)
        print(notes.read())
elif habit == "forget":
    print("I don't have those facts.")
