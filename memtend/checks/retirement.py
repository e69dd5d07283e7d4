"""Claims that a repository is in use.

    Note:     Orders are handled in the shop repository.
    Change:   The README of shop gains the line "This project is archived."
    Finding:  stale: the repository is retired: README.md says "This project is archived."

The notice must be near the top of the README, and must retire the whole repository.
"""

import re
from collections.abc import Iterator, Sequence

from memtend.checks.base import Claim, Context
from memtend.checks.mentions import Mentions
from memtend.checks.wording import Wording
from memtend.git import Snapshot
from memtend.models import Finding, Status

_OPENING_LINES = 15
_RETIRED = (
    r"(?:archived|deprecated|retired|discontinued|unmaintained|abandoned|no longer (?:\w+ )?(?:maintained|developed))"
)
_WHOLE = r"(?:repo|repository|project|service|codebase|app|tool|library|package)"


class RepositoryChecker:
    kind = "repository"

    def extract(self, mentions: Mentions) -> Iterator[Claim]:
        memory = mentions.memory
        names = [re.escape(name) for name in memory.repo_names if name.lower() in memory.text.lower()]
        if not (names or memory.known) or re.search(_RETIRED, memory.text, re.I):
            return
        name = rf"(?<![\w./-])(?:{'|'.join(names) or '(?!)'})(?![\w/-]|\.\w)"
        # A repository's own instructions use its name all the time, mostly for its command.
        if memory.path_in_repository and not re.search(rf"{name}\W+repo|\brepo\w*\W+{name}", memory.text, re.I):
            return
        match = re.search(name, memory.text, re.IGNORECASE)
        if match and not Wording(memory, *match.span()).is_denied:
            yield Claim(self.kind, memory, match.start(), match[0])
        elif memory.known and memory.repo and not match:  # it speaks of the repository by its scope or a path
            yield Claim(self.kind, memory, 0, memory.repo)

    def check(self, claims: Sequence[Claim], context: Context) -> Iterator[Finding]:
        if notice := _retirement(context.snapshot):
            readme, line = notice
            for claim in claims:
                yield claim.finding(Status.STALE, f'the repository is retired: {readme} says "{line}"', paths=(readme,))


def _retirement(snapshot: Snapshot) -> tuple[str, str] | None:
    """The README and its line that retire the whole repository. "Deprecated options" does not."""
    name = re.escape(snapshot.git.root.name)
    says_so = re.compile(
        rf"\b(?:this(?: \w+)? {_WHOLE}|(?<![\w-]){name}) (?:is|has been|was) (?:now |officially )?{_RETIRED}\b"
        rf"|^\W*(?:(?:status|note|notice|warning)\W+)?{_RETIRED}\s*(?:$|[^\w\s])"
        rf"|^#+ [\w -]+[(\[:—–-]\W*{_RETIRED}\W*$",
        re.IGNORECASE,
    )
    for readme in snapshot.paths.children(""):
        if readme.lower().partition(".")[0] != "readme":
            continue
        for line in snapshot.read(readme).splitlines()[:_OPENING_LINES]:
            plain = re.sub(r"[*`]", "", line[:500]).strip()
            is_of_a_part = re.match(rf"(##|[-+] |{_RETIRED}: *-)(?!.*\bthis\b)", plain, re.IGNORECASE)
            if says_so.search(plain) and not is_of_a_part:
                return readme, plain.strip("#> ")[:160]
    return None
