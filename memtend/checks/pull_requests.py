"""Claims that a pull request is open.

    Note:     PR #412 is still open.
    Change:   A commit with the subject "Add exports (#412)" lands.
    Finding:  stale: merged in 1a2b3c4
    Repair:   PR #412 is merged.

The witness is the subject that a forge gives to a merge or a squash on the default branch. Another repository's pull
request may have the same number, so a note that speaks of one is left alone. It is only a warning where a name beside
the number may be another project's, and where the note waits for the merge, since that has expired but is not false.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memtend.checks.base import Claim, Context
from memtend.checks.mentions import Mentions
from memtend.checks.wording import Cues, Wording, cues_of
from memtend.git import Commit, Snapshot
from memtend.models import Edit, Finding, Form, Memory, Status
from memtend.text import DAY

_HINT = re.compile(r"#\d|PR ?\d|ull.{1,9}\d")  # a quick test, which spares most memories the rest
_REFERENCE = re.compile(
    r"(?:\b(?:PR|[Pp]ull [Rr]equest) ?#?|(?<![\w/&#])#|https://[\w.-]+/[\w.-]+/(?P<repository>[\w.-]+)/pull/)"
    r"(?P<number>\d{1,7})\b(?![.-]\w)"
)
_MERGE = re.compile(r"(?:Merge pull request (?:'.*' \()?#|Merged in \S+ \(pull request #|Merged PR )(\d+)\b")
_SQUASH = re.compile(r"\(#(\d+)\)$")
_OTHER_REPOSITORY = re.compile(r"(?<![\w.-])[\w.-]+/([\w.-]+)(?:#|/pull/|/issues/|`? (?:PR|pull request)\b)")
_LIST_TITLE = r"^\W*{} (?:prs|pull requests?|pr)\b[^a-z]*$"
# Templates for `Cues.pattern`. After the number, "open" must end its phrase, unlike in "PR #7 open redirect fix".
_JUST_BEFORE = r"(?:\b(?:an|the|in|by|see|on|one|has|have|still)|^|[^\w\s])[\s*]*{}[\s:*\[]+$"
_JUST_AFTER = (
    r"[\]*]*(?: ?\([^()]*\)(?=[\s*]*(?:is|remains|[—–:-])))?[\s:,(—–|*-]*(?:(?:is|remains) )?"
    r"(?P<state>(?:still |currently )?{})\**(?=\s*(?:$|[^\w\s-]|- )| (?:and|but|for|on|against|with|so|as|since)\b)"
)
# With no article, "open" is as often an order, unless a label's punctuation stands on one side of the number.
_OPEN_AS_VERB = re.compile(r"(?:^|[^\w\s*])[\s*]*open[\s*\[]+$"), re.compile(r"[\]*]*(?:[.,;]| [a-z])")
_SUPPOSED = re.compile(r"\b(?:if|whether|unless|in case)(?: \w+){0,2}$")
_NAMES = re.compile(r"([\w.@-]*[\w@])(?:'s)?$"), re.compile(r"\b(?:in|on|at|against) (?:the )?([\w@][\w/-]*)")
_AWAITED = re.compile(r"\b(?:until|once|when|after)\W+$"), re.compile(r"[\]*]* (?:merges|lands|is merged)\b")
_REACH = 150  # characters
_NEWS_TRAVELS = 30 * DAY  # a note may be written this long after a merge by someone who has not heard of it


@dataclass(frozen=True)
class PullRequestClaim(Claim):
    """A pull request that the words beside it call open, or wait for."""

    number: str
    is_called_open: bool
    repair: tuple[Edit, ...]


class PullRequestChecker:
    kind = "pr"

    def extract(self, mentions: Mentions) -> Iterator[PullRequestClaim]:
        memory = mentions.memory
        if memory.form in (Form.CODE, Form.LINE, Form.ENTRY) or not _HINT.search(memory.text):
            return
        cues = cues_of("en")
        for match in _REFERENCE.finditer(memory.text):
            is_shown = match["repository"] or mentions.prose[match.start()] == match[0][0]
            is_listed = match.start() < 4 and _is_in_list_of_open(memory, cues)
            if not is_shown or (match[0].startswith("#") and not is_listed):  # a bare number may be an issue's
                continue
            before = memory.text[max(0, match.start() - _REACH) : match.start()].lower()
            after = memory.text[match.end() : match.end() + _REACH].lower()
            state = cues.pattern("unmerged", _JUST_AFTER).match(after)
            is_awaited = _AWAITED[0].search(before) and _AWAITED[1].match(after)
            is_order = _OPEN_AS_VERB[0].search(before) and _OPEN_AS_VERB[1].match(after)
            is_introduced = cues.pattern("unmerged", _JUST_BEFORE).search(before) and not is_order
            is_called_open = bool(state or is_listed or is_introduced)
            if is_called_open or is_awaited:
                repair = _repair(memory, match.end(), state) if state else ()
                yield PullRequestClaim(
                    self.kind, memory, match.start(), match[0], match["number"], is_called_open, repair
                )

    def check(self, claims: Sequence[PullRequestClaim], context: Context) -> Iterator[Finding]:
        merges = _merges(context.snapshot)
        for claim in claims:
            commit, wording = merges.get(claim.number), context.wording(claim)
            if commit is None or not _is_about_now(claim, wording) or not context.is_own(claim):
                continue
            if not _has_landed(commit, context.snapshot):
                continue
            detail, commits = f"merged in {commit.short}", (commit.sha,)
            written = context.anchors.written(claim.memory)
            is_timely = written.time < commit.time + _NEWS_TRAVELS
            if is_timely and claim.is_called_open and not _may_name_another_project(claim, wording):
                yield claim.finding(Status.STALE, detail, commit=commit.sha, commits=commits, edits=claim.repair)
            elif is_timely or written.commit is None:  # where only its file is dated, the line may be much older
                yield claim.warning(detail, commit=commit.sha, commits=commits, edits=claim.repair)


def _is_in_list_of_open(memory: Memory, cues: Cues) -> bool:
    titles = [text for text in memory.lead if not text.startswith("|")] or memory.headings
    return bool(titles and cues.pattern("unmerged", _LIST_TITLE).match(titles[-1].lower()))


def _repair(memory: Memory, offset: int, state: re.Match[str]) -> tuple[Edit, ...]:
    """Only a plain "open" can be swapped for "merged". What else the note says needs a reader."""
    start, end = offset + state.start("state"), offset + state.end("state")
    words = memory.text[start:end]
    if not words.lower().endswith("open") or not re.match(r"\**(?:[.)|]|$| \|)", memory.text[end:]):
        return ()
    return (Edit(start, words, "MERGED" if words.isupper() else "merged"),)


def _is_about_now(claim: PullRequestClaim, wording: Wording) -> bool:
    """Whether the line calls this repository's pull request open today, and does not tell of when it was."""
    memory = claim.memory
    around = " ".join([*memory.headings[-1:], *memory.lead[-1:], memory.text])
    is_foreign = any(name not in memory.repo_names for name in _OTHER_REPOSITORY.findall(around))
    if is_foreign or wording.is_elsewhere or wording.cues.has("other_project", around.lower()):
        return False
    is_past = re.search(r"\b(?:was|were|as of|at the time)\b", f"{wording.before} {wording.after}")
    if is_past or _SUPPOSED.search(wording.before):
        return False
    return not (wording.is_history or wording.is_example or wording.says("finished"))


def _may_name_another_project(claim: PullRequestClaim, wording: Wording) -> bool:
    """Nothing tells "the vitest PR #7" from "the exports PR #7", or "open in vitest" from "open in staging"."""
    if claim.text.startswith("https:"):
        return False  # the address has given its repository
    cues = wording.cues
    before, after = (cues.pattern("unmerged").sub("", half).strip() for half in (wording.before, wording.after))
    own = {name.lower() for name in claim.memory.repo_names}
    for word in _NAMES[0].findall(before) + _NAMES[1].findall(after):
        if word not in own and not any(cues.has(name, word) for name in ("common", "place", "not_a_project")):
            return True
    return False


def _merges(snapshot: Snapshot) -> dict[str, Commit]:
    """By number, the commit that merged each pull request."""
    merges, squashes = {}, defaultdict(list)
    for commit in reversed(snapshot.history.commits):
        if match := _MERGE.match(commit.subject):
            merges[match[1]] = commit
        elif match := _SQUASH.search(commit.subject):
            squashes[match[1]].append(commit)
    # Several subjects with one number are a person's own references to it.
    return {number: commits[0] for number, commits in squashes.items() if len(commits) == 1} | merges


def _has_landed(commit: Commit, snapshot: Snapshot) -> bool:
    """Whether it is on the default branch. On the pull request's own, a subject may cite its number too."""
    if _MERGE.match(commit.subject):
        return True
    git = snapshot.git
    branch = git.default_branch() or git.resolve("origin/main") or git.resolve("origin/master")  # CI has no local one
    if branch is None:
        return commit.position > 0
    return not git.run("rev-list", "--max-count=1", commit.sha, "--not", branch, "--")
