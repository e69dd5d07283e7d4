"""Which of today's findings were already before whoever made an old review."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice, product
from pathlib import Path

from memtend.findings import Finding, Status
from memtend.gardener.signals import SHORT_HASH, Signal, fingerprint
from memtend.git import Git, History
from memtend.memory import Memory

_HASH_LENGTHS = range(SHORT_HASH, 13)  # git lengthens short hashes as a repository grows
_MAX_GUESSES = 100_000


class KnownAtReview:
    def __init__(self) -> None:
        self._history = cache(lambda repository: History.read(Git(Path(repository)), "HEAD"))

    def seen(self, memory: Memory, findings: Sequence[Finding], at: float, old_fingerprint: str) -> list[Finding]:
        """Those whose evidence had landed by then, or which the fingerprint names."""
        seen = {finding for finding in findings if self._had_landed(memory, finding, at)}
        if old_fingerprint and len(seen) < len(set(findings)):
            named = self._named_by(old_fingerprint, memory, findings, at)
            seen |= {finding for finding in findings if Signal.of(memory, finding) in named}
        return [finding for finding in findings if finding in seen]

    def _had_landed(self, memory: Memory, finding: Finding, at: float) -> bool:
        repository = finding.repository or memory.repository
        if finding.kind == "host" or repository is None:  # DNS has no history
            return False
        history = self._history(repository)
        if finding.commit:
            evidence = [history.find(finding.commit)]
        else:
            evidence = [commit for path in finding.paths for commit in history.touching(path)[:1]]
        return all(commit and commit.position >= history.position_at(at) for commit in evidence or history.commits[:1])

    def _named_by(self, wanted: str, memory: Memory, findings: Sequence[Finding], at: float) -> set[Signal]:
        """A fingerprint is a hash, so it is read by trying the signals that could have made it."""
        choices: dict[tuple[str, str], list[Signal | None]] = {}
        for finding in findings:
            signal = Signal.of(memory, finding)
            if signal.is_original:
                earlier = (replace(signal, commit=sha) for sha in self._then(memory, finding, at))
                choices.setdefault((signal.kind, signal.target), [signal, *earlier, None])
        for signals, lengths in islice(_guesses(list(choices.values())), _MAX_GUESSES):
            if fingerprint(signal.line(lengths.get(signal.repo, 0)) for signal in signals) == wanted:
                return set(signals)
        return set()

    def _then(self, memory: Memory, finding: Finding, at: float) -> list[str]:
        """The version that a doubt had at the time, if it has moved on since."""
        repository = finding.repository or memory.repository
        if finding.status is not Status.DOUBTFUL or repository is None:
            return []
        history = self._history(repository)
        commits = filter(None, map(history.find, finding.commits))
        landed = [commit.sha for commit in commits if commit.position >= history.position_at(at)]
        return [sha for sha in landed[:1] if sha != finding.commit]


def _guesses(choices: list[list[Signal | None]]) -> Iterator[tuple[list[Signal], dict[str, int]]]:
    """Each selection of signals, with a length of short hash for each repository."""
    for chosen in product(*choices):
        signals = [signal for signal in chosen if signal]
        repos = sorted({signal.repo for signal in signals if signal.commit})
        for lengths in product(_HASH_LENGTHS, repeat=len(repos)):
            yield signals, dict(zip(repos, lengths, strict=True))
