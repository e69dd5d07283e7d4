"""What no passage can show: what a folder holds, how long a file is, and that a name occurs nowhere."""

from os.path import commonprefix

from memtend.checks.places import PathClaim, anywhere, places, tails
from memtend.git import Snapshot
from memtend.git.paths import name, parent, upwards
from memtend.search.query import Query
from memtend.search.terms import terms_in, terms_of, words_in
from memtend.text import count

_MAX_ENTRIES = 40
_MAX_NAMESAKES = 2


def absent_names(query: Query) -> list[str]:
    """Return the memory's names that have a word that no code or configuration has, in any spelling."""
    paths = " ".join(claim.text for claim in query.paths)
    return [found for found in query.names if found not in paths and any(is_absent(w, query) for w in words_in(found))]


def is_absent(word: str, query: Query) -> bool:
    """Return whether a word is in no file of code or configuration, and in no file's name."""
    index = query.index
    return any(not (index.uses(whole, "code") or index.uses(whole, "path")) for whole in terms_of(word)[:1])


def absences(query: Query) -> list[str]:
    """Return a line for each path or name of the memory's that the repository does not have."""
    paths, lines = query.index.snapshot.paths, []
    for claim in _missing(query):
        line = f"`{claim.text}` is no file or folder that git knows"
        if namesakes := paths.named(name(claim.path.rstrip("/")))[:_MAX_NAMESAKES]:
            line += f", but there is {' and '.join(namesakes)}"
        lines.append(line)
    return lines + [f"`{found}` occurs nowhere in the code or configuration" for found in absent_names(query)]


def folders_to_list(query: Query) -> list[str]:
    """Return the folders that the memory cites, and those in which its missing paths would be."""
    snapshot = query.index.snapshot
    folders = [_nearest_folder(claim, snapshot) for claim in _missing(query)]
    for meant in query.paths.values():
        folders += [path for path in meant[:1] if path in snapshot.paths.folders]
    return list(dict.fromkeys(folders))


def listings(query: Query) -> list[str]:
    """Return a line for each folder whose contents bear on the memory, and the length of each file that it cites."""
    snapshot = query.index.snapshot
    folders = dict.fromkeys([*folders_to_list(query), *_folders_by_name(query)])
    lines = [listing(folder, query) for folder in folders]
    if query.mentions.numbers:
        files = [meant[0] for meant in query.paths.values() if meant and meant[0] in snapshot.paths.files]
        lines += [f"{file} has {count(len(query.index.lines(file)), 'line')}" for file in dict.fromkeys(files)]
    return lines


def listing(folder: str, query: Query) -> str:
    """Return the names in a folder. Of a long list, those most like the memory's words are given."""
    paths = query.index.snapshot.paths
    entries = [name(path) + ("/" if path in paths.folders else "") for path in paths.children(folder)]
    folders = sum(entry.endswith("/") for entry in entries)
    shown = sorted(entries, key=lambda entry: -len(terms_in(entry) & query.own_terms))[:_MAX_ENTRIES]
    rest = f" and {len(entries) - len(shown)} more" if len(shown) < len(entries) else ""
    holds = f"{count(len(entries) - folders, 'file')} and {count(folders, 'folder')}"
    return f"{folder or '.'}/ holds {holds}: {' '.join(sorted(shown))}{rest}"


def _missing(query: Query) -> list[PathClaim]:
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


def _folders_by_name(query: Query) -> list[str]:
    """The folder that the memory's plain words name, as "there are no tests" or "five migrations" do."""
    paths, home = query.index.snapshot.paths, query.home
    named = []
    for word in dict.fromkeys(words_in(query.mentions.prose.lower())):
        named += [path for path in paths.named(word) if path in paths.folders]
    return sorted(named, key=lambda path: (-len(commonprefix([home, path])), path.count("/")))[:1]
