"""Log lines on standard error, one JSON object each."""

import json
import sys
from datetime import datetime
from typing import Literal

from memtend.text.masking import masked


def log(level: Literal["INFO", "WARN", "ERROR"], message: str, **details: object) -> None:
    line = {"time": datetime.now().astimezone().isoformat(), "level": level, "msg": masked(message), **details}
    print(json.dumps(line), file=sys.stderr, flush=True)
