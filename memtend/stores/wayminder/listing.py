"""Lists every live memory. Wayminder pages without a snapshot, so only its counts show that none was missed."""

from collections import defaultdict
from collections.abc import Iterator

from memtend.errors import MemtendError, TransientError
from memtend.stores.wayminder.client import Counts, Row, WayminderClient

SHARED = ("global", "personal")  # these come with every scope's pages
ROUNDS = 4


class Listing:
    def __init__(self, client: WayminderClient) -> None:
        self._client = client
        self._found: defaultdict[str, dict[str, Row]] = defaultdict(dict)
        self._discarded: list[Row] = []
        self._shared_seen_to: str | None = None

    def rows(self) -> Iterator[Row]:
        """Oldest first. If they may not be all, the fault is raised after them."""
        try:
            self._complete()
        except MemtendError:
            yield from max(self._held(), self._discarded, key=len)
            raise
        yield from self._held()

    def _held(self) -> list[Row]:
        return sorted((row for rows in self._found.values() for row in rows.values()), key=lambda row: row.id)

    def _complete(self) -> None:
        before = self._client.counts()
        for _ in range(ROUNDS):
            self._fill(before)
            after = self._client.counts()
            if (after.deleted, after.superseded) != (before.deleted, before.superseded):
                # Any row that we hold may be the one that was retired: the counts do not say in which scope.
                self._discarded = self._held()
                self._found.clear()
            elif not self._differing(after):
                return
            before = after
        raise TransientError(
            f"The listing of {self._client.name} did not agree with its counts in {ROUNDS} tries, so memories may "
            "be missing. Try again when fewer are being written."
        )

    def _differing(self, counts: Counts) -> list[str]:
        live = counts.by_scope or {}
        return sorted(scope for scope in {*live, *self._found} if len(self._found[scope]) != live.get(scope, 0))

    def _fill(self, counts: Counts) -> None:
        live = counts.by_scope or {}
        self._shared_seen_to = None
        for scope in self._differing(counts):
            if scope not in SHARED:
                self._page_until({scope: live.get(scope, 0)})
        if set(SHARED) & set(self._differing(counts)):
            self._page_until({scope: live.get(scope, 0) for scope in SHARED}, self._shared_seen_to)

    def _page_until(self, wanted: dict[str, int], before: str | None = None) -> None:
        """Stop at the counts, or every scope would page through all the shared memories again."""
        for row in self._client.rows(next(iter(wanted)), before):
            self._found[row.scope][row.id] = row
            self._shared_seen_to = min(row.id, self._shared_seen_to or row.id)
            if all(len(self._found[scope]) >= count for scope, count in wanted.items()):
                return
