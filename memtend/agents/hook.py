"""Answers one of an agent's hook events: tells it of the false notes that it has not heard of yet.

At the start, that is all of them. Later it is those that have just become false, as by the agent's own rename or its
own new note, and those that there was no room for at first, once it opens their file.
"""

import time
from pathlib import Path

from memtend.agents.events import Event
from memtend.agents.message import Message
from memtend.agents.notes import NotesCheck, StaleNote, check_notes
from memtend.agents.sessions import Session, open_session
from memtend.errors import MemtendError
from memtend.git.snapshot import NoCommitsError
from memtend.stores.agents import CLAUDE, CODEX, GEMINI
from memtend.stores.projects import repository_of

SECONDS = 8  # for which the agent is kept waiting, at most

_INSTRUCTION_FILES = f"{CLAUDE.files} {CODEX.files} {GEMINI.files}".split()

_AT_START = "memtend checked the notes on this project against its code and git history. These no longer hold:"
_ON_CHANGE = "memtend checked the notes on this project again. Since the latest changes, these no longer hold:"
_ON_READING = "memtend has checked the notes that go with this file. These no longer hold:"


def answer(event: Event) -> dict[str, object] | None:
    """Return the reply to an event, or None if there is nothing to say."""
    if not event.takes_context:
        return None
    deadline = time.monotonic() + SECONDS
    message = Message()
    for root in _roots(event):
        try:
            seconds = max(deadline - time.monotonic(), 0)
            check = check_notes(root, seconds, files=event.files, is_thorough=event.is_start)
            problems = check.problems
        except NoCommitsError:
            continue
        except MemtendError as error:
            check, problems = None, [str(error)]
        with open_session(event.conversation, str(root)) as session:
            if event.empties_context:
                session.empty()
            if new_problems := [problem for problem in problems if problem not in session.problems]:
                message.add_problems(new_problems)
            session.problems = problems  # one that has gone is news if it comes back
            if check:
                _tell(message, check, session, event, root)
    return event.reply(message.text, message.summary) if message.lines else None


def _roots(event: Event) -> list[Path]:
    """The repositories in which the agent works. In a folder of them, those are the ones whose files its tool used."""
    found = []
    for folder in event.folders:
        if git := repository_of(folder):
            found.append(git)
        else:
            found += filter(None, (repository_of(file) for file in sorted(event.files) if folder in file.parents))
    return list(dict.fromkeys(git.root for git in found))


def _tell(message: Message, check: NotesCheck, session: Session, event: Event, root: Path) -> None:
    notes = check.notes
    told, held_back = set(session.told), set(session.held_back)
    new = [note for note in notes if note.identity not in told | held_back]
    opened = [note for note in notes if note.identity in held_back and _is_opened(note, event, root)]
    if new or opened:
        opening = _AT_START if session.is_new else _ON_CHANGE if new else _ON_READING
        ranked = sorted(new + opened, key=lambda note: _rank(note, event, root))
        told |= {note.identity for note in message.add_notes(opening, ranked)}
    # A note that has been mended is dropped, so that it is news if it breaks again.
    session.told = [note.identity for note in notes if note.identity in told]
    session.held_back = [note.identity for note in notes if note.identity not in told]
    session.is_new = False


def _is_opened(note: StaleNote, event: Event, root: Path) -> bool:
    """Whether the tool opened the note's file, or one for which the agent loads a subfolder's instructions."""
    source = Path(note.source)
    is_nested = root in source.parent.parents and source.name in _INSTRUCTION_FILES
    return source in event.files or (is_nested and any(source.parent in file.parents for file in event.files))


def _rank(note: StaleNote, event: Event, root: Path) -> tuple[bool, bool, bool, bool, bool]:
    """First what the agent has in front of it, and of that, first what it would run."""
    source = Path(note.source)
    is_always_loaded = source.parent == root or (root not in source.parents and source.name in _INSTRUCTION_FILES)
    return (
        not note.is_false,
        not _is_opened(note, event, root),
        not is_always_loaded,
        note.kind != "command",
        not note.repair,
    )
