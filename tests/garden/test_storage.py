"""The JSON and the ids in users' ledgers. Nothing stored here may change, whatever is renamed in the code."""

import json
from dataclasses import replace

import pytest
from pydantic import ValidationError

from memtend.clients.llm import Endpoint
from memtend.files import TextFile
from memtend.garden import storage
from memtend.garden.judge import ModelJudge
from memtend.garden.models import (
    Action,
    BoardQuestion,
    Case,
    Confirmation,
    Counterpart,
    Decision,
    Draft,
    JournalEntry,
    Judgement,
    LastGarden,
    PairJudgement,
    PairReview,
    Proposal,
    Quote,
    State,
    Ticket,
    pair_subject,
)
from memtend.models import Anchor, Edit, Finding, Form, KnownRepository, Memory, Record, Status, Verification
from memtend.stores.markdown.changes import BlockChange, Extent, FileChange, Patch
from memtend.stores.markdown.writer import MarkdownWrite
from memtend.stores.records import RecordWrite

RECORD = Record("k1", "Grüß `a.py`", "project", "Greeting", 1.5, {"tags": ["x"]})
RECORD_JSON = """{"key": "k1", "text": "Grüß `a.py`", "scope": "project", "summary": "Greeting", "written_at": 1.5,
    "extra": {"tags": ["x"]}}"""

KNOWN = KnownRepository("/shop", ("shop", "front"), ("~/shop/",))
MEMORY = Memory(
    *("m1", "team", "team:k1", 3, "See a.py", Form.ITEM, "/shop", ("H",), ("L",), ("F",), 2.5, 4, True, RECORD),
    *((KNOWN,), Verification(1.25, 2)),
)
MEMORY_JSON = """{"id": "m1", "store": "team", "source": "team:k1", "line": 3, "text": "See a.py", "form": "item",
    "repository": "/shop", "headings": ["H"], "lead": ["L"], "folders": ["F"], "written_at": 2.5, "column": 4,
    "ignored": true, "record": RECORD,
    "known": [{"root": "/shop", "names": ["shop", "front"], "prefixes": ["~/shop/"]}],
    "verification": {"time": 1.25, "line": 2}}"""

EDIT = Edit(4, "a.py", "b.py")
FINDING = Finding(
    *("m1", "path", Status.STALE, "a.py", 3, "moved", "c1", (EDIT,), ("a.py",), ("c2",), "c0", 2, 3.5, "/api"),
    *(("s", "t"), True, "- [A](a.md)", 0.5),
)
QUOTE = Quote("import b", "main.py", 4, True)
JUDGEMENT = Judgement("needs_update", "high", "It moved.", "gemma", "See b.py", "diff", (QUOTE,))
JUDGEMENT_JSON = """{"verdict": "needs_update", "confidence": "high", "reason": "It moved.", "model": "gemma",
    "replacement": "See b.py", "evidence": "diff",
    "quotes": [{"text": "import b", "file": "main.py", "line": 4, "is_removed": true}]}"""

DRAFT = Draft("See d.py", "codex", 7.25, (), ("d.py",), ("shallow",))
DRAFT_JSON = """{"text": "See d.py", "by": "codex", "at": 7.25, "stale": [], "not_found": ["d.py"],
    "problems": ["shallow"]}"""

PROPOSAL = Proposal(
    *("7f3a9c", MEMORY, (FINDING,), "See c.py", JUDGEMENT, "log", 4.5, Anchor(5.5, "c3"), Anchor(6.5, "c4")),
    *({"host_suffixes": ["corp.test"]}, State.DECIDED, True),
    Decision(Action.FORGET, "words", "ana", 7.5, Extent.NOTE, "d1", True, DRAFT, True),
    DRAFT,
)
PROPOSAL_JSON = """{"id": "7f3a9c", "memory": MEMORY,
    "findings": [{"memory_id": "m1", "kind": "path", "status": "stale", "claim": "a.py", "line": 3, "detail": "moved",
        "commit": "c1", "edits": [{"start": 4, "find": "a.py", "replace": "b.py"}], "paths": ["a.py"],
        "commits": ["c2"], "since": "c0", "weight": 2, "due": 3.5, "repository": "/api", "folders": ["s", "t"],
        "is_warning": true, "listing": "- [A](a.md)", "written_at": 0.5, "against": null}],
    "replacement": "See c.py", "judgement": JUDGEMENT, "evidence": "log", "written_at": 4.5,
    "anchor": {"time": 5.5, "commit": "c3"}, "asked": {"time": 6.5, "commit": "c4"},
    "checks": {"host_suffixes": ["corp.test"]}, "state": "decided", "suspended": true,
    "decision": {"action": "forget", "text": "words", "by": "ana", "at": 7.5, "extent": "note", "shown": "d1",
        "is_implied": true, "draft": DRAFT, "is_patched": true}, "draft": DRAFT, "counterpart": null,
    "is_turned": false}"""

PAIR = Proposal(
    *("7f3a9c", MEMORY, (), None, None, "", None, None, Anchor(6.5), {}),
    counterpart=Counterpart(MEMORY, (), 1.5, Anchor(5.5, "c3")),
    is_turned=True,
)
PAIR_JSON = """{"id": "7f3a9c", "memory": MEMORY, "findings": [], "replacement": null, "judgement": null,
    "evidence": "", "written_at": null, "anchor": null, "asked": {"time": 6.5, "commit": null}, "checks": {},
    "state": "open", "suspended": false, "decision": null, "draft": null,
    "counterpart": {"memory": MEMORY, "findings": [], "written_at": 1.5, "anchor": {"time": 5.5, "commit": "c3"}},
    "is_turned": true}"""
PAIR_REVIEW = PairReview(PairJudgement("conflict", "high", "Two ports.", "gemma"), 2.5, 1.5)
PAIR_REVIEW_JSON = """{"judgement": {"verdict": "conflict", "confidence": "high", "reason": "Two ports.",
    "model": "gemma"}, "last_tried": 2.5, "model_down_since": 1.5}"""

BLOCK = BlockChange("7f3a9c", 2, "old", "new", Extent.SECTION)
PATCH = Patch("/n.md", TextFile("old\n", "utf-16-le", True), 0, 1, ("new\n",), False, True, (BLOCK,), "k", ("u",), 420)
FILE_ENTRY = JournalEntry(
    *("7f3a9c", Action.TEXT, MEMORY, "old", "new", "ana", 8.5, MarkdownWrite((PATCH,), MEMORY, {"m0": MEMORY})),
    *(9, (FileChange("/n.md", "was", "is", True),), "1b2c3d", DRAFT),
)
FILE_ENTRY_JSON = r"""{"proposal_id": "7f3a9c", "action": "text", "memory": MEMORY, "before": "old", "after": "new",
    "by": "ana", "at": 8.5,
    "write": {"patches": [{"path": "/n.md", "before": {"text": "old\n", "encoding": "utf-16-le", "marked": true},
            "first": 0, "end": 1, "lines": ["new\n"], "creates": false, "deletes": true,
            "changes": [{"key": "7f3a9c", "line": 2, "old": "old", "new": "new", "extent": "section"}],
            "key": "k", "undoes": ["u"], "mode": 420}],
        "result": MEMORY, "moved": {"m0": MEMORY}},
    "number": 9, "beyond": [{"path": "/n.md", "before": "was", "after": "is", "deletes": true}],
    "made_with": "1b2c3d", "draft": DRAFT}"""

RECORD_ENTRY = JournalEntry("7f3a9c", Action.UNDO, MEMORY, None, "new", "ana", 8.5, RecordWrite(None, RECORD, MEMORY))
RECORD_ENTRY_JSON = """{"proposal_id": "7f3a9c", "action": "undo", "memory": MEMORY, "before": null, "after": "new",
    "by": "ana", "at": 8.5, "write": {"old": null, "new": RECORD, "result": MEMORY}, "number": 0, "beyond": [],
    "made_with": null, "draft": null}"""

QUESTION = BoardQuestion("What now?", ["Keep", "Forget"], "Keep", ["note"], ["d1"])
TICKET = Ticket(2, "t1", "r1", {"a": 1}, {"b": 2}, QUESTION, "e2", ["e1"], "typed", "no", "a1", 1.5, "lost", True)
TICKET_JSON = """{"round": 2, "task_id": "t1", "run_id": "r1", "start": {"a": 1}, "claim": {"b": 2},
    "question": {"text": "What now?", "options": ["Keep", "Forget"], "recommendation": "Keep", "notes": ["note"],
        "shown": ["d1"]},
    "escalation_id": "e2", "earlier": ["e1"], "words": "typed", "objection": "no", "heard": "a1", "decided_at": 1.5,
    "told": "lost", "closing": true, "closed": false}"""

GARDENS = [LastGarden("shop", 1.5, True, ["broke"], ["slow"], 3, [Confirmation("m1", "n.md:3", "Hi", "gemma", "Yes")])]
GARDENS_JSON = """[{"subject": "shop", "started_at": 1.5, "is_finished": true, "problems": ["broke"],
    "warnings": ["slow"], "behind_cap": 3,
    "confirmations": [{"memory_id": "m1", "place": "n.md:3", "text": "Hi", "judge": "gemma", "reason": "Yes"}]}]"""


def stored(template):
    """The JSON as it is stored: with its parts filled in, and no spaces."""
    parts = {"MEMORY": MEMORY_JSON, "RECORD": RECORD_JSON, "JUDGEMENT": JUDGEMENT_JSON, "DRAFT": DRAFT_JSON}
    for name, part in parts.items():
        template = template.replace(name, part)
    return json.dumps(json.loads(template), separators=(",", ":"), ensure_ascii=False)


@pytest.mark.parametrize(
    ("codec", "value", "template"),
    [
        pytest.param(storage.PROPOSAL, PROPOSAL, PROPOSAL_JSON, id="proposal"),
        pytest.param(storage.PROPOSAL, PAIR, PAIR_JSON, id="pair"),
        pytest.param(storage.PAIR_REVIEW, PAIR_REVIEW, PAIR_REVIEW_JSON, id="pair-review"),
        pytest.param(storage.JUDGEMENT, JUDGEMENT, JUDGEMENT_JSON, id="judgement"),
        pytest.param(storage.JOURNAL_ENTRY, FILE_ENTRY, FILE_ENTRY_JSON, id="file-write"),
        pytest.param(storage.JOURNAL_ENTRY, RECORD_ENTRY, RECORD_ENTRY_JSON, id="record-write"),
        pytest.param(storage.TICKET, TICKET, TICKET_JSON, id="ticket"),
        pytest.param(storage.LAST_GARDENS, GARDENS, GARDENS_JSON, id="last-gardens"),
    ],
)
def test_each_value_is_stored_as_exactly_this_json_and_read_back(codec, value, template):
    assert codec.dump(value) == stored(template)
    assert codec.load(stored(template)) == value


def test_keys_that_an_earlier_release_did_not_store_take_their_defaults():
    oldest = """{"id": "7f3a9c",
        "memory": {"id": "m1", "store": "markdown", "source": "/n.md", "line": 3, "text": "See a.py", "form": "row"},
        "findings": [{"memory_id": "m1", "kind": "path", "status": "stale", "claim": "a.py", "line": 3, "detail": "x"}],
        "replacement": null, "judgement": null, "evidence": "", "written_at": null, "anchor": null,
        "asked": {"time": 1}, "checks": {}, "decision": {"action": "keep", "text": null, "by": "ana", "at": 2}}"""
    memory = Memory("m1", "markdown", "/n.md", 3, "See a.py", Form.ROW)
    finding = Finding("m1", "path", Status.STALE, "a.py", 3, "x")
    decision = Decision(Action.KEEP, None, "ana", 2)

    assert storage.PROPOSAL.load(oldest) == Proposal(
        "7f3a9c", memory, (finding,), None, None, "", None, None, Anchor(1), {}, decision=decision
    )
    assert storage.TICKET.load("{}") == Ticket()
    assert storage.TICKET.load("{}").earlier_escalations is not storage.TICKET.load("{}").earlier_escalations


@pytest.mark.parametrize(("old", "new"), [('"line":3', '"line":"three"'), ('"asked"', '"x"'), ('"decided"', '"done"')])
def test_damaged_json_is_refused(old, new):
    with pytest.raises(ValidationError, match="for Proposal"):
        storage.PROPOSAL.load(stored(PROPOSAL_JSON).replace(old, new))


def test_the_stored_values_of_each_enum():
    assert set(Action) == {"apply", "forget", "keep", "text", "undo"}
    assert set(State) == {"open", "decided", "written", "kept", "undone"}
    assert set(Status) == {"stale", "doubtful", "unverified"}
    assert set(Extent) == {"memory", "section", "note"}
    assert set(Form) == {"paragraph", "item", "row", "heading", "description", "scope", "line", "entry", "code"}


def test_the_ids_and_keys_that_the_ledger_is_searched_by():
    doubt = replace(FINDING, status=Status.DOUBTFUL, claim="Grüß's", edits=(), folders=())
    endpoint = Endpoint("http://127.0.0.1/v1", "gemma", context_tokens=4096)

    assert [Proposal.candidate_id("m1", attempt) for attempt in (0, 1)] == ["5d43c6", "bc8fbb"]
    assert [FINDING.fingerprint, doubt.fingerprint] == ["path stale a.py b.py", "path doubtful Grüß's  c1"]
    assert replace(doubt, against=pair_subject("Use uv.")).fingerprint == "pair 5cadbaa2a7905a62ddb1a99b42e9429d"
    assert Case(MEMORY, (FINDING, doubt)).key(ModelJudge(endpoint)) == "c4e3b1c7d8af45975241c4860f5e0c5c"
    assert replace(PROPOSAL, findings=(FINDING, doubt)).cause == "54e751d3ed9d"
