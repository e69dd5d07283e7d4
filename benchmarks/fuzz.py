"""Looks for text that crashes one of our readers, or whose cost grows faster than its length.

Usage: python -m benchmarks.fuzz [READER...]

It exits with 1 if it finds any. It needs a system with interval timers, so not Windows.
"""

import random
import signal
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import FrameType

from memtend.checks.runner import extract
from memtend.errors import MemtendError
from memtend.files import TextFile
from memtend.models import Form, Memory, Record
from memtend.scoring import score
from memtend.secrets import masked, without_credentials
from memtend.settings import Settings
from memtend.stores.markdown.document import Document

SHORT, LONG = 8_000, 32_000  # characters; the second is the longest memory
QUICK, PATIENCE = 0.02, 1.5  # seconds of CPU: too short to matter, and long enough to give up
STEEPEST = 9  # for four times the text: 4 is in line, and 16 is the square
TRIES = 3  # a pause for garbage collection can make one try look steep
MIXTURES = 3000

RUNS = [
    *"` [ ] ( { < > / . - _ * # | \\ \" ' : = @ ~ $ , 1 a A é 猫".split(),
    *"a/ a. a- a_ a: aB 1. 1, ../ [a] [a]( <a> <!-- ~~a `a $( eyJ- ://a: <think>".split(),
    *(" ", "\t", "\n", "\u0301", "a ", "1 ", "` ", "- ", "> ", "not ", "`a.py` ", "`a.py`, ", "[a](b.md) ", "a.py "),
    *("- `a.py`\n", "a: 1\n", "| a |\n", "cd a\n", "make a && ", "port 80 ", "token=", "Bearer ", "A_B=1 "),
    *("# a\n<!-- memtend: ignore-section -->\n", "<!-- memtend: ignore -->\n", "```\na\n```\n"),
]
FRAMES = ["{}!", "See `a.py` {}x", "```\nnpm run {}x\n```"]
WORDS = [
    *RUNS,
    *"make npm run python -m pytest uv cd && ; Node 20 v1.2 >= src/db.py MAX_SIZE is uses verified 2026-03-03".split(),
    *"db.corp.example http:// :8080 3f9c2ab f() --flag ² ٣ İ ß \x0c \u2028 \ufffc ├── --- description:".split(" "),
    "9" * 5000,
]

_SETTINGS = Settings(host_suffixes=("corp.example",))


def _claims(form: Form, record: Record | None = None) -> Callable[[str], object]:
    def read(text: str) -> object:
        memory = Memory("id", "any", "/shop/CLAUDE.md", 1, text, form, "/shop", lead=("| a |",), record=record)
        return text.strip() and extract([memory], {}, _SETTINGS)

    return read


READERS: dict[str, Callable[[str], object]] = {
    "splitter": lambda text: Document(Path("/CLAUDE.md"), TextFile(text), None).memories,
    "prose": _claims(Form.PARAGRAPH),
    "record": _claims(Form.PARAGRAPH, Record("key", "")),
    "line": _claims(Form.LINE),
    "code": _claims(Form.CODE),
    "masking": lambda text: (masked(text), without_credentials(text)),
    "scorer": lambda text: score(["locker: 12", "gate: C9"], text),
}


class _OutOfPatience(BaseException):
    pass


def _give_up(_: int, __: FrameType | None) -> None:
    raise _OutOfPatience


def seconds(read: Callable[[str], object], text: str) -> float:
    start = time.process_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE)
    try:
        with suppress(MemtendError):  # a refusal is an answer
            read(text)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.process_time() - start


def fault_in_run(read: Callable[[str], object], frame: str, run: str) -> str | None:
    short = seconds(read, frame.format(run * (SHORT // len(run))))
    if short <= QUICK:
        return None
    for _ in range(TRIES):
        long = seconds(read, frame.format(run * (LONG // len(run))))
        if long <= STEEPEST * short:
            return None
    return f"{long / short:.0f} times the cost for 4 times the text"


def faults(read: Callable[[str], object]) -> Iterator[tuple[str, str]]:
    chance = random.Random(0)
    mixtures = [chance.choice(["", " "]).join(chance.choices(WORDS, k=chance.randint(1, 12))) for _ in range(MIXTURES)]
    for text, run in [*((frame, run) for frame in FRAMES for run in RUNS), *((text, None) for text in mixtures)]:
        sample = f"{text[:80]!r} with {run!r}" if run else repr(text[:80])
        try:
            if run is None:
                seconds(read, text)
            elif fault := fault_in_run(read, text, run):
                yield fault, sample
        except (Exception, _OutOfPatience) as error:
            ours = [step for step in traceback.extract_tb(error.__traceback__) if "/memtend/" in step.filename]
            yield f"{type(error).__name__} at {ours[-1].filename.rpartition('/memtend/')[2]}:{ours[-1].lineno}", sample


def main(names: list[str]) -> int:
    signal.signal(signal.SIGVTALRM, _give_up)
    found: Counter[str] = Counter()
    for name in names or READERS:
        READERS[name]("`a.py`")  # so that no import is timed
        for fault, sample in faults(READERS[name]):
            found[name] += 1
            print(f"  {fault}: {sample}", flush=True)
        print(f"{name}: {found[name]} faults in {len(FRAMES) * len(RUNS)} runs and {MIXTURES} mixtures", flush=True)
    return int(any(found.values()))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
