"""What every sort of value shares."""

from collections.abc import Mapping
from dataclasses import dataclass

from memtend.checks.base import Claim

KIND = "value"

# For each word, the files of code and configuration in which it stands.
Mentions = Mapping[str, list[str]]


@dataclass(frozen=True)
class ValueClaim(Claim):
    @property
    def search_words(self) -> set[str]:
        """The words whose mentions are needed to check it."""
        return set()
