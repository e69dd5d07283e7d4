"""Claims that some files match a pattern, in a memory's text or in the frontmatter that scopes a rule.

    Note:     Money is handled in `server/billing/*.php`.
    Change:   The folder `server/billing` is moved to `app/billing`.
    Finding:  stale: matches nothing now: server/billing/tax.php was renamed to app/billing/tax.php in 1a2b3c4
    Repair:   Money is handled in `app/billing/*.php`.

An agent loads a scoped rule only for files that match, so it silently loses a rule whose glob matches nothing.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from memtend.checks.base import Break, Claim, Context, project_folder
from memtend.checks.mentions import Mentions, TextKind
from memtend.git import Snapshot
from memtend.git.paths import PathSet, parent
from memtend.models import Finding, Form

_GLOB = re.compile(r"(?<![^\s\"'`,\[(=（、])(?:[\w./*?@-]|\{[\w.,*/-]+\}|(?<=/)\[[\w.]+\])++(?![^\s\"'`,\])）、])")
_WILDCARD = re.compile(r"[*?{]")
_MAX_WILDCARDS = 6  # each more multiplies the cost of a match that fails
_MAX_COMMAS = 16  # with more alternatives than this, braces cost too much to expand


class GlobChecker:
    kind = "glob"

    def extract(self, mentions: Mentions) -> Iterator[Claim]:
        memory = mentions.memory
        if memory.form is Form.SCOPE:
            spans = [(0, memory.text)]
        else:
            spans = [
                (span.start, span.text)
                for span in mentions.code
                if span.text_kind is TextKind.CODE and "*" in span.text
            ]
        for start, text in spans:
            for match in _GLOB.finditer(text):
                is_pattern = memory.form is Form.SCOPE or ("*" in match[0] and "/" in match[0].strip("*/"))
                wildcards = len(re.findall(r"\*+|\{", match[0]))
                if is_pattern and re.search(r"\w", match[0]) and wildcards <= _MAX_WILDCARDS and match[0][0] != "/":
                    yield Claim(self.kind, memory, start + match.start(), match[0])

    def check(self, claims: Sequence[Claim], context: Context) -> Iterator[Finding]:
        snapshot = context.snapshot
        present = cache(partial(_matching, paths=snapshot.paths))
        former = cache(partial(_matching, paths=snapshot.history.paths))
        empty = [claim for claim in claims if not present(claim.text)]
        alive = {claim.memory.id for claim in claims if present(claim.text)}
        for claim in empty:
            is_scope = claim.memory.form is Form.SCOPE
            files = [file for file in former(claim.text) if _is_from_home(claim, file)]
            # A rule for `*.js` and `*.ts` loses nothing when the last JavaScript file goes.
            is_spare = is_scope and claim.memory.id in alive and not _folder_of(claim.text)
            if files and not is_spare and not snapshot.ignored(files[:20]):
                yield context.weigh(claim, _emptied(claim, files, snapshot, present))
            elif is_scope and not is_spare:
                yield from context.unverified(claim, "matches no file, so the rule is never loaded for it")


def _matching(pattern: str, paths: PathSet) -> list[str]:
    """The files that match, or are in a folder that does. The pattern may start at any folder."""
    from wcmatch import glob  # most runs have no globs

    pattern = pattern.removeprefix("./").rstrip("/")
    words = re.findall(r"[\w.-]+", re.sub(r"\{.*?\}", "*", pattern))
    longest_word = max(words, key=len, default="")
    candidates = [file for file in paths.files if longest_word in file]
    if pattern.count(",") > _MAX_COMMAS:
        return candidates
    escaped = re.sub(r"([\[\]])", r"\\\1", pattern)  # in a path these are a route's brackets
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB
    matcher = glob.compile([f"**/{escaped}", f"**/{escaped}/**"], flags=flags, limit=0)
    return sorted(matcher.filter(candidates))


def _folder_of(pattern: str) -> str:
    """The folders before its first wildcard."""
    plain = _WILDCARD.split(pattern.removeprefix("./"))
    return parent(plain[0]) if len(plain) > 1 else plain[0]


def _is_from_home(claim: Claim, file: str) -> bool:
    """Whether an old file matched from where the memory stands, and not in some far-off folder."""
    folder = _folder_of(claim.text)
    return file.startswith((folder, project_folder(claim.memory) + folder))


def _emptied(claim: Claim, files: list[str], snapshot: Snapshot, present: Callable[[str], list[str]]) -> Break:
    """The change that took the last of the files that once matched."""
    history, renames = snapshot.history, snapshot.renames
    newest = min(files, key=lambda file: -1 if file in snapshot.committed else history.touching(file)[0].position)
    fate = renames.fate(newest)
    last = [file for file in files if renames.fate(file).commit == fate.commit] if len(files) < 200 else [newest]
    detail = f"matches nothing now: {newest} was {fate.description}"
    repaired = _moved(claim, last, snapshot)
    edits = (claim.edit(repaired),) if repaired and present(repaired) and repaired not in claim.memory.text else ()
    paths = (newest, fate.successor) if fate.successor else (newest,)
    return Break(detail, fate.commit, paths, edits, is_of_path=True)


def _moved(claim: Claim, files: list[str], snapshot: Snapshot) -> str | None:
    """The pattern for the folder that nearly all of its files went to, keeping their places inside it."""
    folder = _folder_of(claim.text)
    if not folder:
        return None
    homes: Counter[str] = Counter()
    for file in files:
        inside, successor = file.partition(folder)[2], snapshot.renames.fate(file).successor
        if successor and successor.endswith(inside) and file.startswith(folder):
            homes[successor.removesuffix(inside)] += 1
    home, votes = homes.most_common(1)[0] if homes else ("", 0)
    if not home or votes < 0.9 * len(files):
        return None
    return posixpath.normpath(claim.text).replace(folder, home, 1)
