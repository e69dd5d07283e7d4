"""Checks what memories say against git and DNS.

A memory is read once for its *mentions*: its code spans, links, names and numbers. Each checker picks out the *claims*
of its own kind, looks in the repository for the *witness* that made each one true, and follows that to the present.
If the witness is gone or has changed, `Context.weigh` decides how sure that is, and gives a *finding*.

Kinds of claim. Each opens with an example, and some have helper modules:

    paths           a file or folder exists                 places
    names           a function, type or setting exists      lost_names
    commands        a command can be run                    invocations, programs
    globs           some files match a pattern
    lines           something is at a line of a file
    values          something has a value or a version      numbers, labels, products
    counts          there are so many of something          numbers, sets
    lists           a set has these members                 sets
    dependencies    the project uses a library or a tool    products
    commits         a commit is in the history
    retirement      a repository is in use
    plans           something has not happened yet
    deadlines       a date is still ahead
    checkouts       a checkout is on this machine
    branches        a branch is in use
    pull_requests   a pull request is open
    indexes         Claude Code's MEMORY.md leads to its notes
    hosts           a host exists (asks DNS, and not git)

The machinery, which all kinds share:

    base            Claim, Break, Context and the Checker protocol; start here
    mentions        what a memory mentions
    wording         what the words around a claim say of it
    anchors         when a claim was written, or last known true
    skills          whether a memory is the project's own
    runner          lists the checkers, and runs them
    report          `memtend check`, from the files to the report
    text            a text that is in no file
    since           what was not stale at a merge base
    baseline        the stale claims that a project has accepted
    formats         the report as SARIF or GitHub annotations
    summary         the report as Markdown

To add a kind of claim, write a module with a class that fits `base.Checker`, and list it in `runner.checkers`.
"""

from functools import cache
from importlib.resources import files
from pathlib import Path

from memtend.models import digest

_CHECKING_CODE = ("models.py", "dates.py", "checks/*.py", "code/*.py", "git/*.py")
_CHECKING_DATA = ("cues.toml", "products.toml")


@cache
def code_version() -> str:
    """Return a digest of the code and data that decide a finding, so that no stored result outlives them."""
    package = Path(__file__).parents[1]
    code = []
    for pattern in _CHECKING_CODE:
        code += [file.read_bytes() for file in sorted(package.glob(pattern))]
    data = [(files("memtend.data") / name).read_bytes() for name in _CHECKING_DATA]
    return digest(code, data)
