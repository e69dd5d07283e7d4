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
from memtend.checks.mentions import CodeSpan, Link, Mentions, TextKind, has_file_name, mentions_in, trimmed
from memtend.git import Snapshot
from memtend.git.paths import PathSet, name, parent, upwards
from memtend.models import Edit, Form, Memory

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
_OUTPUT = re.compile(r"(>|\s(-o|--out\w*(-\w+)?)|\b(touch|mkdir( -p)?|tee|rm( -\w+)?|(cp|mv)( -\w+)? \S+))[\s=]*$")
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
    path: str  # `text`, with forward slashes and no escapes
    manner: PathStyle
    label: CodeSpan | None = None  # a link's label that repeats the path

    @property
    def is_tentative(self) -> bool:
        """`order.total` is a file only if the repository has known one of that name."""
        return (self.is_bare and not self.is_unmistakable and "/" not in self.path) or self.is_placeholder

    @property
    def is_placeholder(self) -> bool:
        """Whether it looks made up, as `MyWidget.kt` does. Only history can show that it was not."""
        return bool(_PLACEHOLDER.search(self.path)) and not self.path.startswith("/")

    @property
    def is_bare(self) -> bool:
        return "/" not in self.path.strip("/")

    @property
    def is_unmistakable(self) -> bool:
        """Whether it could be nothing but a path, unlike `and/or`, `text/csv` or a branch's name."""
        return self.manner is PathStyle.LINK or self.path.endswith("/") or has_file_name(self.path)


@dataclass(frozen=True)
class Place:
    """A path from the repository's root, and the folder that it was read from."""

    path: str
    base: str


def path_claims(mentions: Mentions) -> Iterator[PathClaim]:
    memory = mentions.memory
    for link in mentions.links:
        yield from _from_link(memory, link)
    for span in mentions.code:
        if (
            span.setting is TextKind.CODE
            and _SPACED.fullmatch(normalize("NFC", span.text))
            and has_file_name(span.text)
        ):
            yield from _claim(memory, span, span.text, PathStyle.SPACED)
    probes = {span.start for span in mentions.code if _PROBE.search(span.text[:_LONGEST_COMMAND])}
    for word, span in mentions.words:
        before = span.text[max(0, word.start - span.start - 200) : word.start - span.start]
        if span.setting is TextKind.SOURCE and not _CITING_LINE.match(before.rpartition("\n")[2]):
            continue
        manner = _manner(memory, span, word)
        path = word.text.replace("\\", "/") if has_file_name(word.text) else word.text
        is_written = span.setting is TextKind.CODE and (span.start in probes or _OUTPUT.search(before))
        if is_written:
            continue
        if _is_path(normalize("NFC", path), manner):
            yield from _claim(memory, word, path, manner)
        elif manner is not PathStyle.ENTRY and (template := _TEMPLATE.match(word.text)):
            yield from _claim(memory, word._replace(text=template[1]), template[1], PathStyle.TEMPLATE)


def cited(memory: Memory, snapshot: Snapshot) -> list[tuple[PathClaim, str]]:
    """Each path in the memory that leads to one file or folder, with that path from the repository's root."""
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
    """The paths in what introduces the memory, or else in its heading."""
    for text in (*memory.lead[-1:], *memory.headings[-1:]):
        if paths := [path for _, path in cited(replace(memory, text=text, form=Form.PARAGRAPH, lead=()), snapshot)]:
            return paths
    return []


def tails(claim: PathClaim, snapshot: Snapshot) -> list[str]:
    """The path as written, with a diagram's parents before it."""
    path = claim.path.strip("/")
    if claim.manner is not PathStyle.ENTRY:
        named = (f"{name}/" for name in claim.memory.repo_names)
        return [path, *(path.removeprefix(name) for name in named if path.startswith(name))]
    folders = [folder.strip("/") for folder in claim.memory.folders]
    drawn = ["/".join([*folders, path])]
    # The top of a diagram is often the project's name, under which nothing is stored.
    if folders and not snapshot.paths.ending_in(folders[0]) and not snapshot.history.paths.ending_in(folders[0]):
        drawn = ["/".join([*folders[1:], path])]
    elif folders and "/" not in folders[0] and folders[0] not in snapshot.paths:
        drawn.append("/".join([*folders[1:], path]))
    return drawn


def places(claim: PathClaim, snapshot: Snapshot) -> list[Place]:
    """Likeliest first."""
    found: dict[str, Place] = {}
    written = tails(claim, snapshot)
    for base in _bases(claim):
        for tail in written:
            path = posixpath.normpath(posixpath.join(base, tail))
            if path != ".." and not path.startswith(("../", "/")):
                found.setdefault(path.removeprefix(".") if path == "." else path, Place(path, base))
    return list(found.values())


def anywhere(claim: PathClaim, paths: PathSet, snapshot: Snapshot) -> list[Place]:
    """The places whose path ends as the claim is written."""
    if claim.path.startswith("../"):
        return []
    for tail in (tail.removeprefix("./") for tail in tails(claim, snapshot)):
        if found := paths.ending_in(tail):
            return [Place(path, path.removesuffix(tail).rstrip("/")) for path in found]
    return []


def repair(claim: PathClaim, old: Place, new: str) -> tuple[Edit, ...]:
    text = _respelt(claim, old, new)
    if text is None or text == claim.text:
        return ()
    is_quoted = claim.memory.text[claim.start - 1 : claim.start] in ("'", '"')
    if claim.manner is PathStyle.ARGUMENT and " " in text and not is_quoted:
        text = f'"{text}"'
    edits = [claim.edit(text)]
    if label := claim.label:
        shown = name(new) + "/" * label.text.endswith("/") if "/" not in label.text.strip("/") else text
        if shown != label.text:
            edits.insert(0, Edit(label.start, label.text, shown))
    return tuple(edits)


def _respelt(claim: PathClaim, old: Place, new: str) -> str | None:
    slash = "/" * claim.path.endswith("/")
    written = claim.text.replace("\\", "/").rstrip("/")
    if claim.manner is PathStyle.ENTRY:
        # Moving an entry to another branch of the drawing is more than an edit of its line.
        folder = old.path.removesuffix(posixpath.normpath(written.strip("/")))
        return new.removeprefix(folder) + slash if new.startswith(folder) else None
    if claim.manner is PathStyle.LINK and not written.startswith("/"):
        text = _dotted(claim, posixpath.relpath(f"/{new}", f"/{old.base}"))
        return (quote(text) if "%" in written or (" " in text and " " not in written) else text) + slash
    if written.endswith(f"/{old.path}"):
        text = written.removesuffix(old.path) + new  # keeps `./`, `/` or the repository's own path
    elif claim.is_bare and claim.manner is not PathStyle.ARGUMENT and parent(new) == parent(old.path):
        text = name(new)
    elif old.base and new.startswith(f"{old.base}/") and (not claim.is_bare or claim.manner is PathStyle.ARGUMENT):
        text = "/" * written.startswith("/") + _dotted(claim, new.removeprefix(f"{old.base}/"))
    elif written.startswith(("./", "../")):
        text = _dotted(claim, posixpath.relpath(f"/{new}", f"/{old.base}"))
    else:
        text = new
    return (text.replace("/", "\\") if "\\" in claim.text else text) + slash


def _dotted(claim: PathClaim, text: str) -> str:
    return f"./{text}" if claim.path.startswith("./") and not text.startswith("../") else text


def _bases(claim: PathClaim) -> list[str]:
    memory = claim.memory
    file = memory.path_in_repository
    own = parent(str(file)) if file else ""
    project = project_folder(memory).rstrip("/")
    if claim.manner is PathStyle.LINK and not claim.path.startswith("/"):
        from_root = memory.text[: claim.start].endswith("mdc:")
        return [project, "", own] if from_root else [own, project, ""]
    homes = upwards(project)
    named = [] if claim.manner is PathStyle.ENTRY else ["/".join(memory.folders), *memory.folders[-1:]]
    for text in (memory.text[: claim.start][-500:], *reversed(memory.lead), *reversed(memory.headings)):
        named += _folders_in(text)
    nearby = [posixpath.normpath(posixpath.join(home, folder)) for folder in filter(None, named) for home in homes]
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
        label = trimmed(link.label._replace(text=link.label.text.replace("`", "*")))
        repeats = label.text and text.rstrip("/").endswith(label.text.rstrip("/").removeprefix("./"))
        target = CodeSpan(link.target.start + skip, text, TextKind.CODE)
        yield from _claim(memory, target, unquote(text), PathStyle.LINK, label if repeats else None)


def _claim(
    memory: Memory, span: CodeSpan, path: str, manner: PathStyle, label: CodeSpan | None = None
) -> Iterator[PathClaim]:
    prefixed = ((known, prefix) for known in memory.known for prefix in known.prefixes)
    owner, prefix = next(((known.root, prefix) for known, prefix in prefixed if path.startswith(prefix)), (None, ""))
    if owner:
        if owner != memory.repository or path == prefix:
            return
        path = f"/{path.removeprefix(prefix)}"
    elif path.startswith(("/", "~")) and (inside := _inside_repository(path, memory.repository)):
        path = inside
    elif path.startswith("~") or (path.startswith("/") and _PLACEHOLDER.search(path)):
        return
    yield PathClaim("path", memory, span.start, span.text, path, manner, label)


def _inside_repository(path: str, repository: str | None) -> str | None:
    absolute = Path(os.path.expanduser(path))
    if repository is None or not absolute.is_relative_to(repository):
        return None
    return f"/{absolute.relative_to(repository).as_posix()}" + "/" * path.endswith("/")


def _manner(memory: Memory, span: CodeSpan, word: CodeSpan) -> PathStyle:
    if span.setting is not TextKind.CODE:
        return PathStyle.PROSE
    if memory.form is Form.ENTRY and word.start == 0:
        return PathStyle.ENTRY
    return PathStyle.ARGUMENT if word.start > span.start + 1 or word.text.startswith("./") else PathStyle.CODE


def _is_path(text: str, manner: PathStyle) -> bool:
    if "/" not in text and "." not in text and not text.endswith(("file", "LICENSE", "CODEOWNERS")):
        return False
    if (
        not _SHAPE.fullmatch(text)
        or not re.search(r"[^\W\d]", text)
        or text.startswith(("-", "$", ")"))
        or "..." in text
    ):
        return False
    if "/" not in text:
        if manner is PathStyle.PROSE and (_PRODUCT.fullmatch(text) or "." not in text):
            return False
        return has_file_name(text) or (manner is not PathStyle.PROSE and "." in text)
    return not re.match(r"[\w-]+(\.[\w-]+)*\.(com|org|net|io|dev|ai|land|in)/", text)
