"""The words around a mention, and the folder that its memory speaks for."""

import re

from memtend.checks.base import Claim, Context
from memtend.memory import Memory
from memtend.reading import Reading
from memtend.reading.stance import SENTENCE_END
from memtend.repository.past import Loss
from memtend.repository.paths import parent

_REACH = 200
_AGENT_FOLDER = re.compile(r"(^|/)(\.[\w-]+|memory-bank)(/.*)?$")


def words_before(reading: Reading, start: int) -> str:
    """The sentence up to there, in lower case and without its markup."""
    return _plain(SENTENCE_END.split(reading.memory.text[max(0, start - _REACH) : start])[-1])


def words_after(reading: Reading, end: int) -> str:
    return _plain(SENTENCE_END.split(reading.memory.text[end : end + _REACH])[0])


def words_above(memory: Memory) -> str:
    """The nearest two headings, and what introduces the memory."""
    return _plain(" ".join(text[-_REACH:] for text in (*memory.headings[-2:], *memory.lead[-1:])))


def project_folder(memory: Memory) -> str:
    """`web/` for `web/.cursor/rules/style.mdc`; empty for the whole repository."""
    folder = _AGENT_FOLDER.sub("", parent(str(memory.path_in_repository or "")))
    return f"{folder}/" if folder else ""


def predates(claim: Claim, loss: Loss, context: Context) -> bool:
    """Whether the memory was written before the change, and so could have meant what was lost."""
    anchors = context.anchors
    return loss.commit is None or anchors.predates(claim.memory, loss.commit)


def _plain(text: str) -> str:
    return re.sub(r"\s+", " ", re.sub(r"[*`]", "", text.lower()))
