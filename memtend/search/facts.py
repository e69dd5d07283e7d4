"""What no passage can show: what a folder holds, how long a file is, and that a name occurs nowhere."""

import re
from collections import Counter

from memtend.checks.places import PathClaim, anywhere, places, tails
from memtend.checks.wording import cues_of
from memtend.code.languages import is_test
from memtend.code.runners import FORMATS
from memtend.code.shell import TaskCall, calls
from memtend.code.words import is_compound
from memtend.git import Snapshot
from memtend.git.paths import name, parent, upwards
from memtend.search.query import Query
from memtend.search.terms import terms_in, terms_of, words_in
from memtend.text import count

_MAX_LISTING = 1400  # characters
_FEW = 20
_MAX_NAMESAKES = 2
_MAX_PRODUCTS = 3
_MAX_FOLDERS = 3  # of each kind
_MAX_DENIED_FILES = 5

_PROPER_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
_PORT = re.compile(r"(?:localhost|\.\d{1,3}|//[\w.-]+):(\d{4,5})\b")


def absent_names(query: Query) -> list[str]:
    """Return the memory's names that have a word that no code or configuration has, in any spelling."""
    paths = " ".join(claim.text for claim, meant in query.paths.items() if meant or "." in name(claim.text))
    return [found for found in query.names if found not in paths and any(is_absent(w, query) for w in words_in(found))]


def is_absent(word: str, query: Query) -> bool:
    """Return whether a word is in no file of code or configuration, and in no file's name."""
    return _is_in_none(word, query, ("code", "test", "path"))


def _is_in_none(word: str, query: Query, columns: tuple[str, ...]) -> bool:
    return any(not any(query.index.uses(whole, column) for column in columns) for whole in terms_of(word)[:1])


def names_only_in_tests(query: Query) -> list[str]:
    """Return the memory's names that only tests have. A test often keeps a name that the code has given up."""
    if "test" in query.emphasis:
        return []
    names = [
        found for found in query.names if is_compound(found) and not any(is_absent(w, query) for w in words_in(found))
    ]
    return [found for found in names if any(_is_in_none(word, query, ("code", "path")) for word in words_in(found))]


def absences(query: Query) -> list[str]:
    """Return a line for each path, name or port of the memory's that the repository does not have."""
    paths, lines = query.index.snapshot.paths, []
    for claim in missing_paths(query):
        line = f"`{claim.text}` is no file or folder that git knows"
        if namesakes := paths.named(name(claim.path.rstrip("/")))[:_MAX_NAMESAKES]:
            line += f", but there is {' and '.join(namesakes)}"
        lines.append(line)
    products = [word for word in _PROPER_NAME.findall(query.mentions.prose) if is_absent(word, query)][:_MAX_PRODUCTS]
    code = " ".join(span.text for span in query.mentions.code)
    ports = [number for number in _PORT.findall(code) if is_absent(number, query)]
    for found in dict.fromkeys([*absent_names(query), *products, *ports]):
        lines.append(f"`{found}` occurs nowhere in the code or configuration")
    return lines + [f"`{found}` occurs nowhere but in tests" for found in names_only_in_tests(query)]


def task_lists(query: Query) -> list[str]:
    """Return a line with all the tasks of each runner that the memory calls."""
    snapshot, lines = query.index.snapshot, []
    called = {call.runner for command in query.commands for call in calls(command.words) if isinstance(call, TaskCall)}
    for runner in (FORMATS[key] for key in sorted(called)):
        for path in query.project_files:
            if name(path) in runner.names and (tasks := list(runner.read(snapshot.read(path)).bodies)):
                lines.append(f"{path} has {count(len(tasks), runner.noun)}: {_some_of(tasks, query)}")
    return lines


def folders_to_list(query: Query) -> list[str]:
    """Return the folders that the memory cites, and those in which its missing paths would be."""
    snapshot = query.index.snapshot
    folders = [_nearest_folder(claim, snapshot) for claim in missing_paths(query)]
    for meant in query.paths.values():
        folders += [path for path in meant[:1] if path in snapshot.paths.folders]
    return list(dict.fromkeys(folders))


def listings(query: Query) -> list[str]:
    """Return a line for each folder whose contents bear on the memory, and the length of each file that it cites."""
    snapshot = query.index.snapshot
    finders = (folders_to_list, _former_folders, _folders_along, _folder_of_names, _folders_by_name)
    folders = dict.fromkeys(folder for find in finders for folder in find(query))
    lines = [listing(folder, query) for folder in folders]
    for word, files in denied_files(query).items():
        some = " ".join(files[:_MAX_DENIED_FILES]) + (" ..." if len(files) > _MAX_DENIED_FILES else "")
        lines.append(f"`{word}` is in the path of {count(len(files), 'file')}: {some}")
    if query.mentions.numbers:
        files = [meant[0] for meant in query.paths.values() if meant and meant[0] in snapshot.paths.files]
        lines += [f"{file} has {count(len(query.index.lines(file)), 'line')}" for file in dict.fromkeys(files)]
    return lines


def denied_files(query: Query) -> dict[str, list[str]]:
    """Return the files that are named for something that the memory denies, as "there are no tests" does."""
    found = {}
    for denial in cues_of().pattern("denial", r"{}\s+([\w-]+)(?: ([\w-]+))?").finditer(query.mentions.prose.lower()):
        for word in filter(None, denial.groups()):
            for term in query.own_terms.intersection(terms_of(word)[:1]):
                if files := query.index.files_named(term):
                    found[word] = files
    return found


def listing(folder: str, query: Query) -> str:
    """Return the names in a folder."""
    paths = query.index.snapshot.paths
    entries = [name(path) + ("/" if path in paths.folders else "") for path in paths.children(folder)]
    folders = sum(entry.endswith("/") for entry in entries)
    holds = f"{count(len(entries) - folders, 'file')} and {count(folders, 'folder')}"
    return f"{folder or '.'}/ holds {holds}: {_some_of(entries, query)}"


def _some_of(names: list[str], query: Query) -> str:
    """All the names, or of a long list the few that are most like the memory's words."""
    names = [" ".join(found.split()) for found in names]
    if len(whole := " ".join(sorted(names))) <= _MAX_LISTING or len(names) <= _FEW:
        return whole
    likest = sorted(names, key=lambda found: -len(terms_in(found) & query.own_terms))[:_FEW]
    return f"{' '.join(sorted(likest))} and {len(names) - _FEW} more"


def missing_paths(query: Query) -> list[PathClaim]:
    """Return the paths that the memory gives and the repository does not have."""
    missing = [claim for claim, meant in query.paths.items() if not meant and not claim.path.startswith(("/", "~"))]
    return list({claim.text: claim for claim in missing}.values())


def _nearest_folder(claim: PathClaim, snapshot: Snapshot) -> str:
    """What is left of the folder in which a missing path was, or in which it would be."""
    paths = snapshot.paths
    options = [place.path for place in anywhere(claim, snapshot.history.paths, snapshot)]
    if not options:
        options = [place.path for place in places(claim, snapshot)]
        for tail in tails(claim, snapshot):
            options += [f"{folder}/{name(tail)}" for folder in paths.ending_in(parent(tail))[:1]]
    nearest = [(next(folder for folder in upwards(path) if folder in paths.folders), path) for path in options]
    return min(nearest, key=lambda pair: pair[1].removeprefix(pair[0]).strip("/").count("/"), default=("", ""))[0]


def _folders_along(query: Query) -> list[str]:
    """The last real folder along each path in the memory's code or above it, be it a pattern or written from `/`."""
    paths, memory = query.index.snapshot.paths, query.memory
    text = " ".join([*(span.text for span in query.mentions.code), *memory.headings[-1:], *memory.lead[-1:]])
    folders = []
    for word in re.findall(r"(?<![\w./:~-])[\w.-]*/[\w./-]{0,200}", text):
        path = word.removeprefix("./").strip("/")
        if path and path not in paths.files and not paths.ending_in(path):
            path = next((above for above in upwards(path) if above and paths.ending_in(above)), "")
        meant = [found for found in paths.ending_in(path) if found in paths.folders] if path else []
        if meant:
            folders.append(min(meant, key=lambda found: (not found.startswith(query.home), found.count("/"), found)))
    return list(dict.fromkeys(folders))[:_MAX_FOLDERS]


def _former_folders(query: Query) -> list[str]:
    """Where a file or folder with one of the memory's names used to be, if there is none today."""
    paths, history = query.index.snapshot.paths, query.index.snapshot.history
    folders = []
    for found in dict.fromkeys([*(span.text.strip("/") for span in query.mentions.code), *query.names]):
        if not paths.named(found):
            for path in history.paths.named(found)[:_MAX_NAMESAKES]:
                folders.append(next(folder for folder in upwards(path) if folder in paths.folders))
    return list(dict.fromkeys(folders))[:_MAX_FOLDERS]


def _folder_of_names(query: Query) -> list[str]:
    """The folder with an entry for each of several of the memory's names, of which the memory is then a list."""
    paths = query.index.snapshot.paths
    parents = Counter(parent(path) for found in query.names for path in paths.named(found))
    return [folder for folder, entries in parents.most_common(1) if entries > 1]


def _folders_by_name(query: Query) -> list[str]:
    """The folder that the memory's plain words name, as "there are no tests" or "five migrations" do."""
    paths, home = query.index.snapshot.paths, query.home
    named = []
    for word in dict.fromkeys(words_in(query.mentions.prose.lower())):
        named += [
            path for form in (word, f"{word}s", word.title()) for path in paths.named(form) if path in paths.folders
        ]
    # "21 tools" is settled by the folder of that name, whatever else the memory speaks of.
    counted = terms_in(" ".join(re.findall(r"\d+((?: [a-z]+){1,3})", query.mentions.prose.lower())))
    named.sort(key=lambda path: (is_test(f"{path}/"), not path.startswith(home), path.count("/")))
    return [*[path for path in named if terms_in(name(path)) & counted][:1], *named[:1]]
