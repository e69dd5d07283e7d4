"""Reads a file of questions, whole or as a seeded sample. A large one is read an object at a time."""

import codecs
import hashlib
import heapq
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import ijson

from memtend.audit.items import MAX_ITEMS
from memtend.audit.question_formats import format_of
from memtend.audit.questions import History, Session
from memtend.errors import UsageError
from memtend.files import MAX_FILE_BYTES, FileError, TextFile, read_input, split_lines
from memtend.text import count

MAX_QUESTIONS = MAX_ITEMS
MAX_CHARACTERS = 50_000_000  # of history, which the plan and every transcript of a command hold

_HEAD_BYTES = 4096
# A list of strings, or a text that only starts with a brace, is a file of plain items.
_OBJECTS = re.compile(r'\s*(\[\s*)?\{\s*"')
_LINES_SUFFIXES = (".jsonl", ".ndjson")
_COMMENT = re.compile(r"\s*(#|//|```)")

_Placed = tuple[str, Any]  # where a JSON value stands, and the value


def holds_questions(file: Path) -> bool:
    """Return whether a file holds JSON objects, and so questions, rather than plain items."""
    try:
        text = _head(file) if _is_large(file) else TextFile.read(file).text
    except FileError as error:
        raise UsageError(str(error)) from error
    if file.suffix.lower() in (*_LINES_SUFFIXES, ".json"):
        text = "".join(line for line in split_lines(text) if not _COMMENT.match(line))
    return bool(_OBJECTS.match(text))


def read_histories(file: Path, notes: list[str], sample: int | None = None, seed: int = 0) -> tuple[History, ...]:
    """Read a file's histories with their questions, or with `sample` of them. What was read is added to `notes`."""
    objects = _objects(file)
    first = next(objects, None)
    if first is None:
        raise UsageError(f"{file} is empty")
    layout = format_of(first[1])
    histories: Iterable[History] = (layout.read(record, place) for place, record in chain([first], objects))
    if layout.is_in_parts:
        histories = _joined(histories)
    histories = _checked(file, histories, notes)
    if sample:
        histories = _sampled(histories, sample, seed)
    kept = _within_limits(file, histories, "Lower --sample" if sample else "Take some of them with --sample N")
    questions = [question for history in kept for question in history.questions]
    if not questions:
        raise UsageError(f'{file} has no question. A file of facts alone is a JSON list such as ["locker: 12"]')
    unanswerable = sum(question.answer is None for question in questions)
    notes.append(
        f"{file}, in {layout.name}'s format: {count(len(questions), 'question')}"
        f"{f' sampled with seed {seed}' if sample else ''}, {unanswerable:,} unanswerable, "
        f"on {count(len(kept), 'history', 'histories')}"
    )
    return kept


def _is_large(file: Path) -> bool:
    return file.is_file() and file.stat().st_size > MAX_FILE_BYTES


def _head(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return stream.read(_HEAD_BYTES).decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from error


def _objects(file: Path) -> Iterator[_Placed]:
    values = _streamed(file) if _is_large(file) else _parsed(file, read_input(file))
    for place, value in values:
        if not isinstance(value, dict):
            raise UsageError(f"{place}: expected a JSON object, like the others in the file")
        yield place, value


def _parsed(file: Path, text: str) -> Iterator[_Placed]:
    """Yield the entries of a list, or else the objects that follow one another, on a line or on several."""
    lines = ["" if _COMMENT.match(line) else line.rstrip("\r\n") for line in split_lines(text)]
    text = "\n".join(lines)
    decoder, space = json.JSONDecoder(), re.compile(r"[\s,\ufeff]*")  # joined files each bring a byte order mark
    end, line = 0, 1
    counted = 0
    while (gap := space.match(text, end)) and gap.end() < len(text):
        start = gap.end()
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise UsageError(f"{file}, from line {line}, is not valid JSON: {error}") from error
        except (ValueError, RecursionError):
            raise UsageError(f"{file}, line {line}: it is nested too deeply, or a number is too long") from None
        if isinstance(value, list):
            yield from _numbered(file, value)
        else:
            yield f"{file}, line {line}", value


def _streamed(file: Path) -> Iterator[_Placed]:
    is_list = _head(file).lstrip().startswith("[")
    try:
        with file.open("rb") as stream:
            if stream.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
                stream.seek(0)
            values = ijson.items(stream, "item" if is_list else "", multiple_values=True, use_float=True)
            yield from _numbered(file, values)
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from error
    except (ijson.JSONError, UnicodeError) as error:
        raise UsageError(f"{file} is not valid JSON in UTF-8: {' '.join(str(error).split())[:200]}") from error


def _numbered(file: Path, values: Iterable[Any]) -> Iterator[_Placed]:
    for number, value in enumerate(values, 1):
        yield f"{file}, entry {number}", value


def _joined(parts: Iterable[History]) -> Iterator[History]:
    """Add up the parts of each history, in the file's order."""
    by_name = defaultdict(list)
    for part in parts:
        by_name[part.name].append(part)
    for name, group in by_name.items():
        # Lines often repeat the context that their questions share.
        told: dict[Session, None] = {}
        for part in group:
            told.update(dict.fromkeys(part.sessions))
        questions = tuple(question for part in group for question in part.questions)
        yield History(name=name, sessions=_with_facts_together(told), questions=questions)


def _with_facts_together(sessions: Iterable[Session]) -> tuple[Session, ...]:
    """Facts that follow one another under one date, or under none, are told in one go."""
    together = []
    for (is_conversation, date), group in groupby(sessions, lambda session: (session.is_conversation, session.date)):
        if is_conversation:
            together += list(group)
        else:
            facts = dict.fromkeys(fact for session in group for fact in session.lines)
            together.append(Session(lines=tuple(facts), date=date))
    return tuple(together)


def _checked(file: Path, histories: Iterable[History], notes: list[str]) -> Iterator[History]:
    """Leave out those that ask nothing, and refuse those that tell nothing. No two keep the same name."""
    names = set()
    for number, history in enumerate(histories, 1):
        called = f"the history `{history.name}`" if history.name else "the history with no name"
        if not history.sessions:
            raise UsageError(f"{file}: {called} has questions, but no facts or sessions to answer them from")
        if not history.questions:
            notes.append(f"{file}: {called} has no question, and is left out")
            continue
        name = history.name
        while name in names:
            name = f"{name} ({number})".strip()
        names.add(name)
        yield history.model_copy(update={"name": name})


def _sampled(histories: Iterable[History], size: int, seed: int) -> Iterator[History]:
    """Keep the questions with the lowest hashes. So a larger sample holds a smaller one, and only it is in memory."""

    def ranked() -> Iterator[tuple[bytes, int, int, History]]:
        for order, history in enumerate(histories):
            for number in range(len(history.questions)):
                yield hashlib.sha256(f"{seed}/{history.name}/{number}".encode()).digest(), order, number, history

    chosen = sorted(heapq.nsmallest(size, ranked()), key=lambda entry: entry[1:3])
    for _, group in groupby(chosen, lambda entry: entry[1]):
        entries = list(group)
        history = entries[0][3]
        yield history.model_copy(update={"questions": tuple(history.questions[entry[2]] for entry in entries)})


def _within_limits(file: Path, histories: Iterable[History], remedy: str) -> tuple[History, ...]:
    kept: list[History] = []
    questions = characters = 0
    for history in histories:
        characters += history.characters
        if characters > MAX_CHARACTERS:
            raise UsageError(
                f"{file}: an audit takes up to {MAX_CHARACTERS:,} characters of history, "
                f"and only the first {count(questions, 'question')} would fit. {remedy}"
            )
        questions += len(history.questions)
        if questions > MAX_QUESTIONS:
            raise UsageError(f"{file}: an audit takes up to {MAX_QUESTIONS:,} questions from a file. {remedy}")
        kept.append(history)
    return tuple(kept)
