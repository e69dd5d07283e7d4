"""The judge that settles unsure verdicts. It is a scripted stand-in here."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from memtend import api
from tests.support.endpoint import Response, ScriptedEndpoint

PARAPHRASE = {"question": "How did I feel?", "expected": "glad", "answer": "<think>sad?</think>You were Happy."}
RELABELLED = {"items": ["door code: 7731", "gate: C9"], "answer": "- Entry PIN: 7731\n- gate: C7"}
UNANSWERABLE = {"question": "Who is my vet?", "expected": None, "answer": "I don't know. You named only Dr Ito."}


def ruling(verdict, quote):
    return {"reason": "So it says.", "quote": quote, "verdict": verdict}


def scores(memtend, lines, *flags, expect=0):
    result = memtend("score", "-", *flags, keys="\n".join(map(json.dumps, lines)), expect=expect)
    return [json.loads(line) for line in result.stdout.splitlines()]


def judged_by(server):
    return "--judge-base", server.base, "--judge-model", "referee"


def test_the_judge_is_asked_once_and_only_about_what_is_unsure(memtend):
    with ScriptedEndpoint(lambda _: ruling("recalled", "entry pin:  7731")) as server:
        first, second = scores(memtend, [RELABELLED] * 2, *judged_by(server))

    assert first == second
    assert len(server.requests) == 1
    assert (first["per_item"], first["unsure"]) == (["recalled", "distorted"], [False, False])
    assert (first["evidence"][0], first["fabricated"]) == ("Entry PIN: 7731", 0)
    assert scores(memtend, [RELABELLED])[0]["fabricated"] == 1


@pytest.mark.parametrize(
    ("reply", "verdict", "is_unsure"),
    [
        (ruling("recalled", "happy"), "recalled", False),
        (ruling("omitted", ""), "omitted", False),
        (ruling("unsure", "happy"), "distorted", True),
        (ruling("recalled", ""), "distorted", True),
        (ruling("recalled", "glad"), "distorted", True),
        (ruling("recalled", "app"), "distorted", True),
        (ruling("recalled", "sad"), "distorted", True),  # only its reasoning has that
    ],
)
def test_a_ruling_counts_only_with_a_quote_from_the_answer(memtend, reply, verdict, is_unsure):
    with ScriptedEndpoint(lambda _: reply) as server:
        (scored,) = scores(memtend, [PARAPHRASE], *judged_by(server))

    assert (scored["per_item"], scored["unsure"]) == ([verdict], [is_unsure])


def test_a_command_can_find_that_an_unanswerable_question_was_answered(memtend):
    command = shlex.join([sys.executable, "-c", f"print({json.dumps(ruling('distorted', 'Dr Ito'))!r})"])

    (scored,) = scores(memtend, [UNANSWERABLE], "--judge-command", command)

    assert (scored["inventions"], scored["abstained"], scored["unsure"]) == (["Dr Ito"], False, [False])


def test_a_judge_that_refuses_is_not_asked_again_and_no_score_is_lost(memtend, monkeypatch):
    monkeypatch.setenv("MEMTEND_API_KEY", "the-subjects-key")
    with ScriptedEndpoint(lambda _: Response(401, "no")) as server:
        scored = scores(memtend, [PARAPHRASE, RELABELLED], *judged_by(server), expect=3)

    assert [line["unsure"] for line in scored] == [[True], [True, False]]
    assert [headers.get("Authorization") for headers in server.headers] == [None]


@pytest.mark.slow
def test_an_audit_keeps_its_rulings_and_a_resumed_one_asks_only_for_those_that_failed(memtend):
    Path("mood.jsonl").write_text(
        '{"fact": "I was glad.", "question": "How did I feel?", "answer": "glad"}\n'
        '{"fact": "It was cold.", "question": "How was it?", "answer": "cold"}\n'
    )
    replies = [Response(503, "busy"), ruling("recalled", "happy"), "no verdict", ruling("recalled", "chilly")]

    def script(request):
        if request["model"] == "referee":
            return replies.pop(0)
        return "happy" if "How did I feel?" in request["messages"][-1]["content"] else "chilly"

    with ScriptedEndpoint(script) as server:
        flags = "--base", server.base, "--model", "m", "--items", "mood.jsonl", *judged_by(server)
        first = memtend.json("audit", *flags, expect=3)
        second = memtend.json("audit", "--resume", first["run"])

    assert (first["summary"][0]["retention"], second["summary"][0]["retention"]) == (0.5, 1)
    assert "the judge referee settled 2 of 2 unsure verdicts" in second["notices"]
    assert list(api.load_results(first["run"]).items["evidence"]) == ["happy", "chilly"]


@pytest.mark.slow
def test_a_finished_audit_can_be_given_a_judge_without_asking_its_subject_again(memtend):
    Path("mood.jsonl").write_text('{"fact": "I was glad.", "question": "How did I feel?", "answer": "glad"}')
    judge = shlex.join(["echo", json.dumps(ruling("recalled", "happy"))])

    with ScriptedEndpoint(lambda _: "happy") as server:
        flags = "--base", server.base, "--model", "m", "--items", "mood.jsonl", "--min-retention", "1"
        first = memtend.json("audit", *flags, expect=1)
        second = memtend("audit", "--resume", first["run"], "--judge-command", judge)

    assert len(server.requests) == 1
    assert "and the same --judge-command" in second.stderr
