"""Claims that work is going on in a branch.

    Note:     The export work is on branch `feature/export`.
    Change:   That branch is merged and deleted.
    Finding:  doubtful: merged in 1a2b3c4, and this clone no longer has it

It is a warning, since another clone may have the branch. A name that is only an example proves nothing, and nor does a
clone that was made without the other branches, as in CI. So the witness is a merge commit that names the branch, or
this clone's own record of having had it checked out. A note that is private to this machine needs neither.
"""

import re
from collections.abc import Iterator, Sequence

from memtend.checks.base import Claim, Context
from memtend.checks.mentions import Mentions, has_file_name
from memtend.checks.wording import Wording, cues_of
from memtend.git import Commit, Snapshot
from memtend.models import Finding, Form

_NAME = re.compile(r"\w[\w.+-]*(?:/[\w.+-]+)*(?<![./_-])")
_WORK_BRANCH = re.compile(r"[a-z]+/.*\w[-_]\w.*|(?:feat|feature|fix|bugfix|hotfix|wip)/.+")
_PLACEHOLDER = re.compile(r"\b(?:foo|bar|x+|y+|name|your|my|description|123|example|topic)\b", re.IGNORECASE)
_MERGE = re.compile(r"Merge (?:pull request #\d+ from [^/\s]+/(\S+)|branch '([^']+)'(?! of ))|Merged in (\S+) \(pull")
# Templates for `Cues.pattern`.
_JUST_BEFORE = r"{}(?: is)?[\s:*(\ufffc]*$"
_JUST_AFTER = r"\ufffc*\** {}"
_REACH = 30  # characters


class BranchChecker:
    kind = "branch"

    def extract(self, mentions: Mentions) -> Iterator[Claim]:
        memory, cues = mentions.memory, cues_of("en")
        if memory.form in (Form.CODE, Form.LINE, Form.ENTRY) or not cues.has("branch", memory.text.lower()):
            return
        slashed = [word for word, _ in mentions.words if _WORK_BRANCH.fullmatch(word.text)]
        for mention in {mention.start: mention for mention in (*slashed, *mentions.code)}.values():
            if not _NAME.fullmatch(mention.text) or has_file_name(mention.text):
                continue
            before = mentions.prose[max(0, mention.start - _REACH) : mention.start].lower()
            after = mentions.prose[mention.end : mention.end + _REACH].lower()
            if cues.pattern("branch", _JUST_BEFORE).search(before) or cues.pattern("branch", _JUST_AFTER).match(after):
                yield Claim(self.kind, memory, mention.start, mention.text)

    def check(self, claims: Sequence[Claim], context: Context) -> Iterator[Finding]:
        outside = context.snapshot.outside
        for claim in claims:
            if not _is_in_use(context.wording(claim)) or not context.is_own(claim):
                continue
            name = claim.text.removeprefix("origin/")
            if any(ref.endswith(f"/{name}") or f"/{name}/" in ref for ref in outside.branches()):
                continue
            if not outside.fetches_every_branch() or context.snapshot.git.is_shallow():
                continue
            was_here = name in outside.visited_branches() or _was_made_here(name, claim, context)
            merge = _last_merge(name, context.snapshot)
            if merge and (was_here or _is_whole_clone(context.snapshot)):
                detail = f"merged in {merge.short}, and this clone no longer has it"
                yield claim.warning(detail, commit=merge.sha, commits=(merge.sha,))
            elif was_here:
                yield claim.warning("this clone has no such branch, local or remote")


def _is_in_use(wording: Wording) -> bool:
    """Whether the line says that the branch is in use now. "Fixed on branch X" stays true when X goes."""
    is_over = wording.is_history or wording.may_be_gone or wording.says("finished")
    return wording.says("in_use") and not (is_over or wording.is_example or wording.may_be_made)


def _was_made_here(name: str, claim: Claim, context: Context) -> bool:
    """Whether a note from this machine gives the name of some piece of work, and not a pattern for such names."""
    return context.is_private(claim) and bool(_WORK_BRANCH.fullmatch(name)) and not _PLACEHOLDER.search(name)


def _last_merge(name: str, snapshot: Snapshot) -> Commit | None:
    for commit in snapshot.history.commits:
        if name in commit.subject and (match := _MERGE.match(commit.subject)) and name in match.groups():
            return commit
    return None


def _is_whole_clone(snapshot: Snapshot) -> bool:
    """Whether it has no remote, or was made by `git clone`. CI services fetch what they need into an empty one."""
    refs = snapshot.outside.branches()
    remote = [ref for ref in refs if ref.startswith("refs/remotes/")]
    return any(ref.endswith("/HEAD") for ref in remote) if remote else any("refs/heads/" in ref for ref in refs)
