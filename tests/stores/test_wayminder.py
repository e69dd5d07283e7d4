import json
import time
from contextlib import closing, nullcontext
from dataclasses import asdict, replace

import pytest

from memtend.errors import (
    ConflictError,
    MemtendError,
    ReplyLostError,
    ServerRefusedError,
    TransientError,
    UnwritableError,
    UsageError,
)
from memtend.models import Record
from memtend.stores.wayminder import WayminderStore
from tests.support import mcp
from tests.support.wayminder import Wayminder

pytestmark = pytest.mark.slow

SHOP = "repo:shop"
LONG = "The shop is built with make and then deployed by the release script from the main branch on every Monday"
FAULTS = {"lost": mcp.LOSE_REPLY, "dropped": mcp.DROP, "500": mcp.SERVER_ERROR, "429": mcp.too_many(0)}
each_fault = pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(TransientError, "RETRY_DELAYS", (0, 0))
    with Wayminder() as server:
        monkeypatch.setenv("WAYMINDER_TOKEN", server.token)
        yield server


def outcome_of_write(fault):
    """Only a 429 is known not to have been served, so only then is a write sent again."""
    return nullcontext() if fault is FAULTS["429"] else pytest.raises(ReplyLostError)


def opened(server, **options):
    return closing(WayminderStore("team", {"url": server.url, "requests_per_minute": 600_000, **options}))


@pytest.fixture
def store(server):
    with opened(server) as store:
        yield store


def fill(server, scope, number, days_ago=1):
    return [server.add(f"Note {n} of {scope}", scope=scope, days_ago=days_ago) for n in range(number)]


def added(server, store, content=LONG, **fields):
    key = server.add(content, **{"scope": SHOP, "days_ago": 9} | fields)
    return next(record for record in store.records() if record.key == key)


def assert_lists_everything(server, store):
    assert [record.key for record in store.records()] == [row["id"] for row in server.live()]


def essence(server):
    return sorted((r["content"], r.get("summary", ""), r["scope"], r["kind"], r.get("tags", [])) for r in server.live())


def test_a_record_carries_the_whole_memory_as_json(server, store):
    record = added(server, store, summary="Releases", kind="procedure", tags=["ci"])

    assert (record.text, record.scope, record.summary) == (LONG, SHOP, "Releases")
    assert record.written_at == pytest.approx(time.time() - 9 * 86_400, abs=600)
    assert record.extra == {"kind": "procedure", "tags": ["ci"], "author_agent": "an-agent"}
    assert Record(**json.loads(json.dumps(asdict(record)))) == record


@pytest.mark.parametrize(
    "layout",
    [
        [],
        [("personal", 101)],
        [("a", 100), ("A", 200), ("b", 1)],
        [("a", 3), ("global", 150), ("personal", 120)],
        [("global", 150), ("a", 130), ("personal", 120), ("b", 5)],
    ],
)
def test_every_memory_is_listed_once_however_the_scopes_lie(server, store, layout):
    for place, (scope, number) in enumerate(layout):
        fill(server, scope, number, days_ago=10 - place)

    assert_lists_everything(server, store)
    assert len(server.called("status")) == 2


def test_old_shared_memories_are_not_paged_again_for_every_scope(server, store):
    fill(server, "global", 1000, days_ago=30)
    for n in range(10):
        fill(server, f"repo:{n}", 5)

    assert_lists_everything(server, store)
    assert len(server.called("list_memories")) == 10 + 10


@pytest.mark.parametrize("at", range(1, 6))
@pytest.mark.parametrize("write", ["edit", "move", "swap", "add", "share", "new scope"])
def test_a_write_during_paging_loses_nothing(server, store, write, at):
    fill(server, "global", 5, days_ago=5)
    old, *_, new = fill(server, "a", 150)
    fill(server, "b", 100)
    writes = {
        "edit": lambda: server.edit(old, "Edited"),
        "move": lambda: server.edit(new, "Moved", scope="b"),
        "swap": lambda: (server.remove(new), server.add("Another", scope="a")),
        "add": lambda: server.add("Another", scope="b"),
        "share": lambda: server.add("Another", scope="personal"),
        "new scope": lambda: server.add("Another", scope="c"),
    }
    server.inject(writes[write], at=at + 1)

    assert_lists_everything(server, store)
    assert not server.pending_faults


def test_after_an_addition_only_its_scope_is_listed_again(server, store):
    fill(server, "a", 250)
    fill(server, "b", 250)
    server.inject(lambda: server.add("Another", scope="a"), "status", at=2)

    assert_lists_everything(server, store)
    assert [call["scope"] for call in server.called("list_memories")] == [*"aaabbba"]


def test_a_store_that_never_rests_yields_what_was_found_and_then_raises(server, store):
    fill(server, SHOP, 3)
    server.inject(lambda: server.edit(server.live()[0]["id"], "Edited"), "list_memories", times=100)
    found = []
    with pytest.raises(TransientError, match="may be missing"):
        found.extend(store.records())

    assert len(found) == 3


@each_fault
@pytest.mark.parametrize("at", range(1, 5))
def test_one_fault_at_any_call_does_not_spoil_a_listing(server, store, fault, at):
    fill(server, SHOP, 101)
    server.inject(fault, at=at)

    assert_lists_everything(server, store)
    assert not server.pending_faults


def test_a_lasting_fault_is_raised_after_the_pages_before_it(server, store):
    fill(server, SHOP, 150)
    server.inject(mcp.SERVER_ERROR, "list_memories", at=2, times=100)
    found = []
    with pytest.raises(TransientError, match="500"):
        found.extend(store.records())

    assert len(found) == 100


def test_a_server_that_ignores_the_cursor_is_an_error_and_not_a_loop(server, store):
    fill(server, SHOP, 150)
    first_page = server.tool_list_memories(SHOP, limit=100)
    server.tool_list_memories = lambda **arguments: first_page

    with pytest.raises(MemtendError, match="repeats a page"):
        list(store.records())


def test_another_servers_status_is_not_taken_for_an_empty_store(server, store):
    server.tool_status = lambda: {"status": "ok"}

    with pytest.raises(MemtendError, match="as Wayminder does"):
        list(store.records())


def test_replacing_corrects_text_and_summary_and_keeps_the_rest(server, store):
    old = added(server, store, summary="Mondays", kind="procedure", tags=["ci"])
    new = store.replace(old, replace(old, text="Fridays now.", summary="Fridays"))

    assert essence(server) == [("Fridays now.", "Fridays", SHOP, "procedure", ["ci"])]
    assert new.extra["source"] == "memtend"
    assert store.current(old) == store.current(new) == new


@each_fault
def test_whether_a_faulted_replacement_was_made_can_be_found_out(server, store, fault):
    old = added(server, store)
    wanted = replace(old, text="Fridays now.")
    server.inject(fault, "supersede")
    with outcome_of_write(fault):
        store.replace(old, wanted)
    fill(server, SHOP, 120, days_ago=0)

    made = fault in (FAULTS["lost"], FAULTS["429"])
    assert store.current(wanted).text == (wanted.text if made else old.text)


@each_fault
def test_whether_a_faulted_forgetting_was_made_can_be_found_out(server, store, fault):
    record = added(server, store)
    twin = added(server, store, days_ago=1)
    server.inject(fault, "forget")
    with outcome_of_write(fault):
        store.forget(record)

    assert store.current(record) == (None if fault in (FAULTS["lost"], FAULTS["429"]) else record)
    assert store.current(twin) == twin


def test_a_memory_that_someone_changed_first_is_a_conflict(server, store):
    old = added(server, store)
    server.edit(old.key, "Theirs")

    with pytest.raises(ConflictError):
        store.replace(old, replace(old, text="Ours"))
    with pytest.raises(ConflictError):
        store.forget(old)
    assert store.current(old).text == "Theirs"


def test_a_missing_embedding_model_is_not_a_missing_memory(server, store):
    old = added(server, store)
    server.embedder_down = True

    with pytest.raises(TransientError, match="embedder"):
        store.replace(old, replace(old, text="Ours"))
    assert store.current(old) == old


def test_a_database_error_leaves_the_outcome_open(server, store):
    def fail(id):
        raise mcp.ToolFailure("commit: relation not found")

    record = added(server, store)
    server.tool_forget = fail

    with pytest.raises(ReplyLostError, match="may have been made"):
        store.forget(record)


@pytest.mark.parametrize(
    ("change", "refused"),
    [
        ({"text": " \n"}, True),
        ({"text": "é" * 8193}, True),
        ({"text": "é" * 8192 + "\n"}, False),
        ({"text": "Set DB_PASSWORD=$FROM_VAULT"}, True),
        ({"text": "password: short"}, False),
        ({"text": "-----begin rsa private key-----"}, True),
        ({"text": "éghp_" + "a" * 20}, True),
        ({"text": "task-" + "a" * 20}, False),
        ({"summary": "sk-" + "a" * 20}, True),
        ({"summary": "Client-Secret : 12345678"}, True),
    ],
)
def test_we_object_to_just_what_the_server_refuses(server, store, change, refused):
    old = added(server, store)
    new = replace(old, **change)

    assert bool(store.objection(new)) == refused
    if refused:
        with pytest.raises(UnwritableError):
            store.replace(old, new)
    else:
        assert store.replace(old, new).text == new.text.strip()


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"extra": {"tags": ["apikey=hunter2hunter2"]}}, "tags"),
        ({"scope": "password:hunter2hunter2"}, "scope"),
        ({"scope": "my shop"}, "scope"),
        ({"text": "a\udc80"}, "Unicode"),
        ({"summary": "a" * 90_000}, "one request"),
    ],
)
def test_an_objection_names_the_part_without_quoting_it_or_asking(server, store, change, part):
    objection = store.objection(replace(Record("key", "Text", SHOP), **change))

    assert part in objection
    assert "hunter2" not in objection
    assert server.requests == []


@pytest.mark.parametrize("hears_source", [True, False])
def test_restoring_spares_a_near_duplicate_and_can_be_repeated(server, store, hears_source):
    server.hears_source = hears_source
    record = added(server, store, summary="Releases", kind="procedure", tags=["ci"])
    neighbour = added(server, store, f"{LONG} morning", days_ago=1)
    before = essence(server)
    store.forget(record)

    assert store.restore(record) == store.restore(record)
    assert essence(server) == before
    assert store.current(neighbour) == neighbour

    with server.lock:  # the danger is real
        assert server.tool_remember(content=f"{LONG} noon", scope=SHOP)["action"] == "superseded"


def test_twins_are_each_restored_and_a_live_memory_is_left_alone(server, store):
    twins = [added(server, store, days_ago=days) for days in (3, 2, 1)]
    before = essence(server)
    store.forget(twins[0])
    store.forget(twins[1])

    restored = [store.restore(twin) for twin in twins]

    assert essence(server) == before
    assert restored[2] == twins[2]
    assert [store.current(twin) for twin in twins] == restored


@each_fault
@pytest.mark.parametrize("tool", ["list_memories", "remember", "supersede"])
def test_an_interrupted_restoring_shows_no_scratch_row_and_is_finished_by_the_next(server, store, fault, tool):
    record = added(server, store, summary="Releases", tags=["ci"])
    before = essence(server)
    store.forget(record)
    server.inject(fault, tool)
    with nullcontext() if tool == "list_memories" else outcome_of_write(fault):  # a read is simply repeated
        store.restore(record)

    assert not server.pending_faults
    assert {listed.scope for listed in store.records()} <= {SHOP}
    with opened(server) as next_run:
        assert next_run.restore(record).scope == SHOP
    assert essence(server) == before


def test_restoring_waits_for_the_embedder(server, store):
    record = added(server, store)
    store.forget(record)
    server.inject(lambda: setattr(server, "embedder_down", True), "supersede")
    with pytest.raises(TransientError, match="embedder"):
        store.restore(record)

    server.embedder_down = False
    assert store.restore(record).key == server.live()[0]["id"]


def test_a_redirect_does_not_get_the_token(server, store):
    with Wayminder() as elsewhere:
        server.inject(mcp.redirect(elsewhere.url))
        with pytest.raises(ServerRefusedError):
            list(store.records())

    assert elsewhere.requests == []


def test_the_options_reach_the_server(server, monkeypatch):
    monkeypatch.delenv("WAYMINDER_TOKEN")
    monkeypatch.setenv("OTHER", server.token)
    server.tool_prefix, server.per_minute, server.burst = "memory_", 900, 2
    options = {"token_env": "OTHER", "source": "nightly", "tool_prefix": "memory_", "max_bytes": 5}
    with opened(server, requests_per_minute=900, burst=2, **options) as store:
        old = added(server, store)

        assert "at most 5" in store.objection(old)
        assert store.replace(old, replace(old, text="New")).extra["source"] == "nightly"
    assert server.refusals == 0


@pytest.mark.parametrize(
    ("options", "said"),
    [({"brust": 3}, "did you mean `burst`"), ({"burst": 0}, "`burst`"), ({"source": "a\nb"}, "one line")],
)
def test_wrong_options_are_refused(server, options, said):
    with pytest.raises(UsageError, match=said):
        opened(server, **options)
