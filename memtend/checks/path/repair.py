"""Writes a path's new place the way that the old one was written."""

import posixpath
from urllib.parse import quote

from memtend.checks.path.mentions import Manner, PathClaim
from memtend.checks.path.places import Place
from memtend.memory import Edit
from memtend.repository.paths import name, parent


def repair(claim: PathClaim, old: Place, new: str) -> tuple[Edit, ...]:
    text = _respelt(claim, old, new)
    if text is None or text == claim.text:
        return ()
    edits = [claim.edit(text)]
    if label := claim.label:
        shown = name(new) + "/" * label.text.endswith("/") if "/" not in label.text.strip("/") else text
        if shown != label.text:
            edits.insert(0, Edit(label.start, label.text, shown))
    return tuple(edits)


def _respelt(claim: PathClaim, old: Place, new: str) -> str | None:
    slash = "/" * claim.path.endswith("/")
    written = claim.text.replace("\\", "/").rstrip("/")
    if claim.manner is Manner.ENTRY:
        # Moving an entry to another branch of the drawing is more than an edit of its line.
        folder = old.path.removesuffix(posixpath.normpath(written.strip("/")))
        return new.removeprefix(folder) + slash if new.startswith(folder) else None
    if claim.manner is Manner.LINK and not written.startswith("/"):
        text = _dotted(claim, posixpath.relpath(f"/{new}", f"/{old.base}"))
        return (quote(text) if "%" in written or (" " in text and " " not in written) else text) + slash
    if written.endswith(f"/{old.path}"):
        text = written.removesuffix(old.path) + new  # keeps `./`, `/` or the repository's own path
    elif claim.is_bare and claim.manner is not Manner.ARGUMENT and parent(new) == parent(old.path):
        text = name(new)
    elif old.base and new.startswith(f"{old.base}/") and (not claim.is_bare or claim.manner is Manner.ARGUMENT):
        text = "/" * written.startswith("/") + _dotted(claim, new.removeprefix(f"{old.base}/"))
    elif written.startswith(("./", "../")):
        text = _dotted(claim, posixpath.relpath(f"/{new}", f"/{old.base}"))
    else:
        text = new
    return (text.replace("/", "\\") if "\\" in claim.text else text) + slash


def _dotted(claim: PathClaim, text: str) -> str:
    return f"./{text}" if claim.path.startswith("./") and not text.startswith("../") else text
