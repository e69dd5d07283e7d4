"""The one real path that a wrong one was meant to be."""

import re
from difflib import SequenceMatcher

from memtend.repository.paths import PathSet, name, parent

_SAME_FORMAT = ({"yml", "yaml"}, {"ts", "tsx"}, {"js", "jsx"}, {"md", "mdx"}, {"json", "jsonc"})


def near_miss(path: str, paths: PathSet) -> str | None:
    """A path that differs by one missing, extra or misspelt segment, if exactly one does."""
    segments = path.split("/")
    near = [real for real in paths.named(segments[-1]) if _one_folder_apart(segments[:-1], real.split("/")[:-1])]
    near += [real for real in paths.children(parent(path)) if _is_misspelling(name(path), name(real))]
    if not near and parent(path) in paths.folders and len(namesakes := paths.named(segments[-1])) == 1:
        near = [
            real for real in namesakes if real in paths.files and parent(parent(real)) == parent(parent(path)) != ""
        ]
    return near[0] if len(near) == 1 else None


def _one_folder_apart(written: list[str], real: list[str]) -> bool:
    if len(written) == len(real):
        differing = [(ours, theirs) for ours, theirs in zip(written, real, strict=True) if ours != theirs]
        return len(differing) == 1 and _is_misspelling(*differing[0])
    shorter, longer = sorted((written, real), key=len)
    # Both start at the same top folder: `dist/app/main.js` is no slip for `app/main.js`.
    return bool(shorter) and any(longer[:n] + longer[n + 1 :] == shorter for n in range(1, len(longer)))


def _is_misspelling(written: str, real: str) -> bool:
    (stem, _, extension), (real_stem, _, real_extension) = written.partition("."), real.partition(".")
    if extension != real_extension:
        return stem == real_stem and {extension, real_extension} in _SAME_FORMAT
    if _letters(stem) == _letters(real_stem):
        return True
    if min(len(stem), len(real_stem)) < 5 or re.findall(r"\d+", stem) != re.findall(r"\d+", real_stem):
        return False
    slips = [step for step in SequenceMatcher(None, stem, real_stem).get_opcodes() if step[0] != "equal"]
    changed = sum(max(end - start, real_end - real_start) for _, start, end, real_start, real_end in slips)
    # One letter swapped for another makes a different word too easily: `reader`, `header`.
    if changed == 1:
        return len(stem) != len(real_stem) or len(stem) >= 10
    return changed == 2 and sorted(stem) == sorted(real_stem)


def _letters(text: str) -> str:
    return re.sub(r"[-_ ]", "", text.lower())
