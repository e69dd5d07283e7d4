"""Paths as people write them, and the places in the repository that each may mean."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from unicodedata import normalize
from urllib.parse import quote, unquote

from memtend.checks.base import Claim, project_folder
from memtend.checks.mentions import Link, Mention, Mentions, TextKind, has_file_name, mentions_in, trim_path
from memtend.git import Snapshot
from memtend.git.paths import PathSet, name, parent, upwards
from memtend.models import Edit, Form, Memory

# In prose, "Next.js" is no file.
_PRODUCT = re.compile(r"[A-Z][A-Za-z0-9]*\.(js|ts|sh)|(node|next|nuxt|vue|react|three|d3|chart|express)\.js")
_PLACEHOLDER = re.compile(
    r"path/to|(^|[/_.-])(foo|bar|baz|xxx+|yyy+|nnn+|yyyy\w*|your\w*|my[-_]\w+|some[-_]?\w+)([/_.-]|$)|[a-z]Here\b|\bMy[A-Z]"
)
_SHAPE = re.compile(r"(~|\.{1,2})?/?[\w.@+\[\]()$-]+(/[\w.@+\[\]()$-]+)*/?")
_TEMPLATE = re.compile(r"((?:\w[\w.-]*/){2,})[\w.-]*[<{][\w -]+[>}]")
_SPACED = re.compile(r"[\w.][\w./-]*( [\w(][\w./()-]*){1,5}")
# In a code example, a path in a comment is a citation. One in a string is sample data.
_CITING_LINE = re.compile(r"[ \t]*(#|//|/?\*)")
# A command that looks to see whether a file is there does not say that it is.
_PROBE = re.compile(r"\b(ls|cat|head|stat) .*(2> ?/dev/null|\|\| *(true|echo))|(\btest|\[) -[defs] ")
# What stands before a file that a command makes or removes.
_OUTPUT = re.compile(r"(>|\s(-o|--out\w*(-\w+)?)|\b(touch|mkdir( -p)?|tee|rm( -\w+)?|(cp|mv)( -\w+)? \S+))[\s=]*$")
# A folder that a text names: by a path, by one word in backticks, or after `cd`.
_FOLDER = re.compile(r"(?<![\w/.:-])\.?/?((?:[\w.@-]+/)+[\w-]*)(?![\w.-]*\w)|`([\w-]+)`|\bcd +([\w./-]+)")
_LONGEST_COMMAND = 1000


class PathStyle(Enum):
    """How a path is written, which decides how literally it is taken."""

    PROSE = auto()
    CODE = auto()
    ARGUMENT = auto()  # of a command, so it must be right from where the command runs
    LINK = auto()
    ENTRY = auto()  # of a diagram
    TEMPLATE = auto()  # the folders before a placeholder, as in `db/seeds/<name>.sql`
    SPACED = auto()  # a code span with spaces in it: one path, or else a command


@dataclass(frozen=True)
class PathClaim(Claim):
    """A path that a memory gives."""

    path: str  # `text`, with forward slashes and no escapes
    style: PathStyle
    label: Mention | None = None  # a link's label that repeats the path

    @property
    def is_tentative(self) -> bool:
        """Whether it may be no path at all. `order.total` is a file only if the repository has known one so named."""
        return (self.is_bare and not self.is_unmistakable and "/" not in self.path) or self.is_placeholder

    @property
    def is_placeholder(self) -> bool:
        """Whether it looks made up, as `MyWidget.kt` does. Only history can show that it was not."""
        return bool(_PLACEHOLDER.search(self.path)) and not self.path.startswith("/")

    @property
    def is_bare(self) -> bool:
        """Whether it is a name alone, with no folder before it."""
        return "/" not in self.path.strip("/")

    @property
    def is_unmistakable(self) -> bool:
        """Whether it could be nothing but a path, unlike `and/or`, `text/csv` or a branch's name."""
        return self.style is PathStyle.LINK or self.path.endswith("/") or has_file_name(self.path)


@dataclass(frozen=True)
class Place:
    """A path from the repository's root, and the folder that it was read from."""

    path: str
    base: str


def path_claims(mentions: Mentions) -> Iterator[PathClaim]:
    """Yield each path that a memory gives, in a link, in code or in prose."""
    memory = mentions.memory
    for link in mentions.links:
        yield from _from_link(memory, link)
    for span in mentions.code:
        is_spaced = span.text_kind is TextKind.CODE and _SPACED.fullmatch(normalize("NFC", span.text))
        if is_spaced and has_file_name(span.text):
            yield from _claim(memory, span, span.text, PathStyle.SPACED)
    probes = {span.start for span in mentions.code if _PROBE.search(span.text[:_LONGEST_COMMAND])}
    for word, span in mentions.words:
        offset = word.start - span.start
        before = span.text[max(0, offset - 200) : offset]
        if span.text_kind is TextKind.SOURCE and not _CITING_LINE.match(before.rpartition("\n")[2]):
            continue
        if span.text_kind is TextKind.CODE and (span.start in probes or _OUTPUT.search(before)):
            continue  # the command only looks for the file, or makes it
        style = _style(memory, span, word)
        path = word.text.replace("\\", "/") if has_file_name(word.text) else word.text
        if _is_path(normalize("NFC", path), style):
            yield from _claim(memory, word, path, style)
        elif style is not PathStyle.ENTRY and (template := _TEMPLATE.match(word.text)):
            yield from _claim(memory, word._replace(text=template[1]), template[1], PathStyle.TEMPLATE)


def cited(memory: Memory, snapshot: Snapshot) -> list[tuple[PathClaim, str]]:
    """Return each path claim in the memory that leads to one file or folder, with its path from the root."""
    found = []
    for claim in path_claims(mentions_in(memory)):
        if claim.is_tentative and not snapshot.paths.named(claim.path):
            continue
        options = [place for place in places(claim, snapshot) if place.path and place.path in snapshot.paths]
        options = options[:1] or anywhere(claim, snapshot.paths, snapshot)
        if len(options) == 1:
            found.append((claim, options[0].path))
    return sorted(found, key=lambda pair: pair[0].start)


def cited_above(memory: Memory, snapshot: Snapshot) -> list[str]:
    """Return the paths in what introduces the memory, or else in its heading."""
    for text in (*memory.lead[-1:], *memory.headings[-1:]):
        introduction = replace(memory, text=text, form=Form.PARAGRAPH, lead=())
        paths = [path for _, path in cited(introduction, snapshot)]
        if paths:
            return paths
    return []


def tails(claim: PathClaim, snapshot: Snapshot) -> list[str]:
    """Return the ways in which the real path may end: as written, or with a diagram's parents before it."""
    path = claim.path.strip("/")
    if claim.style is not PathStyle.ENTRY:
        prefixes = [f"{repository}/" for repository in claim.memory.repo_names]
        return [path] + [path.removeprefix(prefix) for prefix in prefixes if path.startswith(prefix)]
    folders = [folder.strip("/") for folder in claim.memory.folders]
    if not folders:
        return [path]
    top = folders[0]
    with_top, without_top = "/".join([*folders, path]), "/".join([*folders[1:], path])
    # The top of a diagram is often the project's name, under which nothing is stored.
    if not snapshot.paths.ending_in(top) and not snapshot.history.paths.ending_in(top):
        return [without_top]
    if "/" not in top and top not in snapshot.paths:
        return [with_top, without_top]
    return [with_top]


def places(claim: PathClaim, snapshot: Snapshot) -> list[Place]:
    """Return the places that a claim may mean, likeliest first, whether or not anything is there."""
    found: dict[str, Place] = {}
    written = tails(claim, snapshot)
    for base in _bases(claim):
        for tail in written:
            path = posixpath.normpath(posixpath.join(base, tail))
            if path != ".." and not path.startswith(("../", "/")):
                found.setdefault("" if path == "." else path, Place(path, base))
    return list(found.values())


def anywhere(claim: PathClaim, paths: PathSet, snapshot: Snapshot) -> list[Place]:
    """Return the places whose path ends as the claim is written."""
    if claim.path.startswith("../"):
        return []
    for written in tails(claim, snapshot):
        tail = written.removeprefix("./")
        if found := paths.ending_in(tail):
            return [Place(path, path.removesuffix(tail).rstrip("/")) for path in found]
    return []


def repair(claim: PathClaim, old: Place, new: str) -> tuple[Edit, ...]:
    """Return the edits that make a claim lead to `new`, in the way in which it was written. There may be none."""
    text = _rewritten(claim, old, new)
    if text is None or text == claim.text:
        return ()
    is_quoted = claim.memory.text[claim.start - 1 : claim.start] in ("'", '"')
    if claim.style is PathStyle.ARGUMENT and " " in text and not is_quoted:
        text = f'"{text}"'
    edits = [claim.edit(text)]
    if label := claim.label:
        shown = text if "/" in label.text.strip("/") else name(new) + _trailing_slash(label.text)
        if shown != label.text:
            edits.insert(0, Edit(label.start, label.text, shown))
    return tuple(edits)


def _rewritten(claim: PathClaim, old: Place, new: str) -> str | None:
    slash = _trailing_slash(claim.path)
    written = claim.text.replace("\\", "/").rstrip("/")
    if claim.style is PathStyle.ENTRY:
        # Moving an entry to another branch of the drawing is more than an edit of its line.
        folder = old.path.removesuffix(posixpath.normpath(written.strip("/")))
        return new.removeprefix(folder) + slash if new.startswith(folder) else None
    if claim.style is PathStyle.LINK and not written.startswith("/"):
        text = _keeping_dot(claim, posixpath.relpath(f"/{new}", f"/{old.base}"))
        needs_escapes = "%" in written or (" " in text and " " not in written)
        return (quote(text) if needs_escapes else text) + slash
    if written.endswith(f"/{old.path}"):
        text = written.removesuffix(old.path) + new  # keeps `./`, `/` or the repository's own path
    elif claim.is_bare and claim.style is not PathStyle.ARGUMENT and parent(new) == parent(old.path):
        text = name(new)
    elif old.base and new.startswith(f"{old.base}/") and (not claim.is_bare or claim.style is PathStyle.ARGUMENT):
        leading_slash = "/" if written.startswith("/") else ""
        text = leading_slash + _keeping_dot(claim, new.removeprefix(f"{old.base}/"))
    elif written.startswith(("./", "../")):
        text = _keeping_dot(claim, posixpath.relpath(f"/{new}", f"/{old.base}"))
    else:
        text = new
    return (text.replace("/", "\\") if "\\" in claim.text else text) + slash


def _trailing_slash(path: str) -> str:
    return "/" if path.endswith("/") else ""


def _keeping_dot(claim: PathClaim, text: str) -> str:
    return f"./{text}" if claim.path.startswith("./") and not text.startswith("../") else text


def _bases(claim: PathClaim) -> list[str]:
    """The folders from which a claim's path may be meant to start, likeliest first."""
    memory = claim.memory
    file = memory.path_in_repository
    own = parent(str(file)) if file else ""
    project = project_folder(memory).rstrip("/")
    if claim.style is PathStyle.LINK and not claim.path.startswith("/"):
        from_root = memory.text[: claim.start].endswith("mdc:")
        return [project, "", own] if from_root else [own, project, ""]
    homes = upwards(project)
    named = [] if claim.style is PathStyle.ENTRY else ["/".join(memory.folders), *memory.folders[-1:]]
    for text in (memory.text[: claim.start][-500:], *reversed(memory.lead), *reversed(memory.headings)):
        named += _folders_in(text)
    nearby = []
    for folder in filter(None, named):
        nearby += [posixpath.normpath(posixpath.join(home, folder)) for home in homes]
    # A path that starts at a top-level folder means that one, whatever was named before it.
    ordered = [*nearby, *homes] if claim.is_bare or memory.folders else [*homes, *nearby]
    return list(dict.fromkeys([*ordered, own]))


@lru_cache(maxsize=4096)
def _folders_in(text: str) -> tuple[str, ...]:
    """The folders that a text names, last first."""
    return tuple("".join(groups).rstrip("/") for groups in reversed(_FOLDER.findall(text[-500:])))


def _from_link(memory: Memory, link: Link) -> Iterator[PathClaim]:
    skip = len("mdc:") if link.target.text.startswith("mdc:") else 0
    text = re.split(r"[#?]|:\d+", link.target.text[skip:])[0]
    if text and not re.search(r"[:{}<>*$]|^//", text) and ("/" in text or "." in text):
        label = trim_path(link.label._replace(text=link.label.text.replace("`", "*")))
        repeats = label.text and text.rstrip("/").endswith(label.text.rstrip("/").removeprefix("./"))
        target = Mention(link.target.start + skip, text, TextKind.CODE)
        yield from _claim(memory, target, unquote(text), PathStyle.LINK, label if repeats else None)


def _claim(
    memory: Memory, span: Mention, path: str, style: PathStyle, label: Mention | None = None
) -> Iterator[PathClaim]:
    """The claim for a path, unless it is plainly about somewhere other than the memory's repository."""
    owner, prefix = _repository_by_prefix(memory, path)
    if owner:
        if owner != memory.repository or path == prefix:
            return
        path = f"/{path.removeprefix(prefix)}"
    elif path.startswith(("/", "~")) and (inside := _inside_repository(path, memory.repository)):
        path = inside
    elif path.startswith("~") or (path.startswith("/") and _PLACEHOLDER.search(path)):
        return
    yield PathClaim("path", memory, span.start, span.text, path, style, label)


def _repository_by_prefix(memory: Memory, path: str) -> tuple[str | None, str]:
    """The root of the known repository that a path such as `~/code/shop/db.py` leads into, and the prefix that does."""
    for known in memory.known:
        for prefix in known.prefixes:
            if path.startswith(prefix):
                return known.root, prefix
    return None, ""


def _inside_repository(path: str, repository: str | None) -> str | None:
    absolute = Path(os.path.expanduser(path))
    if repository is None or not absolute.is_relative_to(repository):
        return None
    return f"/{absolute.relative_to(repository).as_posix()}" + _trailing_slash(path)


def _style(memory: Memory, span: Mention, word: Mention) -> PathStyle:
    if span.text_kind is not TextKind.CODE:
        return PathStyle.PROSE
    if memory.form is Form.ENTRY and word.start == 0:
        return PathStyle.ENTRY
    return PathStyle.ARGUMENT if word.start > span.start + 1 or word.text.startswith("./") else PathStyle.CODE


def _is_path(text: str, style: PathStyle) -> bool:
    if "/" not in text and "." not in text and not text.endswith(("file", "LICENSE", "CODEOWNERS")):
        return False
    has_letter = re.search(r"[^\W\d]", text)
    if not _SHAPE.fullmatch(text) or not has_letter or text.startswith(("-", "$", ")")) or "..." in text:
        return False
    if "/" not in text:
        if style is PathStyle.PROSE and (_PRODUCT.fullmatch(text) or "." not in text):
            return False
        return has_file_name(text) or (style is not PathStyle.PROSE and "." in text)
    return not re.match(r"[\w-]+(\.[\w-]+)*\.(com|org|net|io|dev|ai|land|in)/", text)
