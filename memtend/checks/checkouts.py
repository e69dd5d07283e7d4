"""Claims that a checkout is at some place on this machine.

    Note:     The checkout of the billing service is at `~/billing`.
    Change:   That folder is deleted.
    Finding:  doubtful: there is no such folder on this machine

It is a warning, since no history shows that the folder was ever there. A path on somebody else's machine proves
nothing, so the note or the path itself must show that this machine is meant.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from memtend.checks.base import Claim, Context
from memtend.checks.mentions import Mentions, TextKind, has_file_name
from memtend.checks.wording import Wording, cues_of
from memtend.models import Finding, Form

_FOLDER = re.compile(r"~?(?:/[\w@+-][\w.@+-]*|/\.[\w-]+)+/?")
_PLACEHOLDER = re.compile(r"path/to|\b(?:foo|bar|xxx+|name|your\w*|my[-_]?(?:repo|project|app))\b|[-_]$", re.IGNORECASE)
_NEXT_DOOR = re.compile(r"(?:other|another|separate) repo\w*|sibling|upstream|downstream")
_REACH = 200  # characters
_NEAR = 8  # words


class CheckoutChecker:
    kind = "checkout"

    def extract(self, mentions: Mentions) -> Iterator[Claim]:
        memory = mentions.memory
        if memory.form in (Form.CODE, Form.LINE, Form.ENTRY) or not re.search(r"~/|(?<![\w./])/\w+/", memory.text):
            return
        for word, span in mentions.words:
            is_argument = span.text_kind is TextKind.CODE and span.text != word.text
            if is_argument or not _FOLDER.fullmatch(word.text) or has_file_name(word.text):
                continue
            words_before = mentions.prose[max(0, word.start - _REACH) : word.start].lower().split()[-_NEAR:]
            words_after = mentions.prose[word.end : word.end + _REACH].lower().split()[:3]
            if cues_of().has("checkout", " ".join(words_before + words_after)) and not _PLACEHOLDER.search(word.text):
                yield Claim(self.kind, memory, word.start, word.text)

    def check(self, claims: Sequence[Claim], context: Context) -> Iterator[Finding]:
        outside = context.snapshot.outside
        for claim in claims:
            folder = Path(os.path.expanduser(claim.text))
            if not _is_on_this_machine(folder, claim, context) or outside.exists(folder):
                continue
            # With its parent gone too, it may be on a disk that is not mounted, or in another machine's layout.
            if outside.exists(folder.parent) and _says_it_is_there(context.wording(claim)) and context.is_own(claim):
                yield claim.warning("there is no such folder on this machine")


def _is_on_this_machine(folder: Path, claim: Claim, context: Context) -> bool:
    """Whether the folder is this user's. In a note that others share, `~` is the home of whoever wrote it."""
    neighbourhood = context.snapshot.git.root.parent
    is_next_door = folder.is_relative_to(neighbourhood) and len(neighbourhood.parts) > 2  # not all of /srv or /tmp
    if context.is_private(claim):
        return is_next_door or folder.is_relative_to(Path.home())
    # Many machines have a /root or a /home/ubuntu, so the home alone does not tell.
    return not claim.text.startswith("~") and (is_next_door or folder.parent.parent.is_relative_to(Path.home()))


def _says_it_is_there(wording: Wording) -> bool:
    sentence = _NEXT_DOOR.sub("", f"{wording.before} @ {wording.after}")
    is_elsewhere = wording.says("other_machine") or wording.cues.has("plan", sentence)
    is_gone = wording.says("past") or wording.says("denial") or wording.says("removing") or wording.is_history
    return not (is_elsewhere or is_gone or wording.is_example)
