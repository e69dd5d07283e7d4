"""What one change put in a name's place. Where more than one thing might have taken it, there is no successor."""

import re
from difflib import SequenceMatcher

from memtend.code.languages import lines_with
from memtend.code.syntax import Definition, definitions
from memtend.code.words import whole
from memtend.git.past import Loss

_SAME_CODE = 0.85
_COMPARED_TOKENS = 120
_TELLING_TOKENS = 25  # shorter bodies are all much alike
_MAX_CANDIDATES = 200


def renamed_definition(name: str, old_path: str, loss: Loss) -> str | None:
    """The one new definition that is plainly the same code."""
    originals = definitions(old_path, loss.before, [name])
    newcomers = set(re.findall(r"\w+", loss.after)) - set(re.findall(r"\w+", loss.before))
    if not originals or len(newcomers) > _MAX_CANDIDATES:
        return None
    likeness: dict[str, float] = {}
    for new in definitions(loss.path, loss.after, newcomers):
        likeness[new.name] = max(likeness.get(new.name, 0), _likeness(originals[0], new))
    alike = sorted((score, candidate) for candidate, score in likeness.items() if score >= _SAME_CODE)
    is_clear = len(alike) == 1 or (len(alike) > 1 and alike[-1][0] - alike[-2][0] > 0.1)
    return alike[-1][1] if is_clear else None


def replacement_in_line(word: str, loss: Loss) -> str | None:
    """The word that now stands where it stood, on a line that is otherwise the same and unlike any other."""
    old_lines = {line.strip() for line in loss.before.split("\n")}
    new_lines = {line.strip() for line in loss.after.split("\n")}
    found = set()
    for line in lines_with(word, loss.before):
        pieces = whole(word).split(line.strip(), maxsplit=1)
        if len(pieces) == 2 and re.search(r"\w\w", "".join(pieces)):
            shape = re.compile(r"([\w@./:-]+)".join(map(re.escape, pieces)))
            lost, gained = (
                [match[1] for other in lines if (match := shape.fullmatch(other))]
                for lines in (old_lines - new_lines, new_lines - old_lines)
            )
            if len(lost) == 1 and not any(map(shape.fullmatch, old_lines & new_lines)):
                found.update(gained)
    return found.pop() if len(found) == 1 else None


def _likeness(old: Definition, new: Definition) -> float:
    """Short bodies must be the same, or have names that are alike too."""
    old_body, new_body = _tokens(old), _tokens(new)
    bodies = SequenceMatcher(None, old_body, new_body, autojunk=False).ratio()
    names = SequenceMatcher(None, old.name.lower(), new.name.lower()).ratio()
    is_signature = old.text.rstrip("; \n").endswith(")") and not re.search(r"\{|:\s*\n|=>", old.text)
    is_telling = (len(old_body) >= _TELLING_TOKENS and not is_signature) or (bodies == 1 and len(old_body) > 4)
    return bodies if is_telling or names >= 0.6 else 0


def _tokens(definition: Definition) -> list[str]:
    return re.findall(r"\w+|\S", whole(definition.name).sub("", definition.text))[:_COMPARED_TOKENS]
