"""Checks a text that is kept in no file, such as a memory that an agent is about to store."""

from pathlib import Path

from memtend.checks.report import CheckReport, check_loaded
from memtend.errors import UsageError
from memtend.files import TextFile
from memtend.models import TEXT_FILE
from memtend.stores.base import LoadResult
from memtend.stores.markdown.document import Document, TooLargeError
from memtend.stores.targets import Target


def check_text(text: str, target: Target, *, stale_only: bool = True) -> CheckReport:
    """Check Markdown against the target's working tree, as if it had just been written in a file at the root.

    So a line that cites a renamed file is stale, and one that tells of the rename is not.
    """
    if target.was_found or target.shared:
        raise UsageError("the current folder is not in a git repository; name the one to check against with --repo DIR")
    path = Path(target.repository or target.path, TEXT_FILE)
    document = Document(path, TextFile(text.removeprefix("\ufeff")), target.repository_key)
    loaded = LoadResult()
    try:
        for memory in document.memories:
            loaded.add(memory)
    except TooLargeError as error:
        raise UsageError(f"cannot check the text: {error}") from error
    if not document.memories:
        loaded.notices.append("the text holds nothing to check")
    return check_loaded(loaded, target.settings, stale_only=stale_only)
