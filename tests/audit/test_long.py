"""Long conversations, with harnesses and models whose memory is known."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from memtend.audit.estimate import estimate_cost
from memtend.audit.filler import count_tokens
from memtend.audit.plan import make_plan
from memtend.audit.probes import PROBES
from memtend.audit.results import Results
from memtend.audit.runner import Sweep
from memtend.audit.runs import folders_of, save_plan
from memtend.audit.scratch import Scratches
from memtend.errors import MemtendError, UsageError
from memtend.home import Home
from memtend.settings import load_settings
from tests.support.endpoint import Response, ScriptedEndpoint, completion


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def harness(habit):
    return shlex.join([sys.executable, "-S", str(Path(__file__).with_name("long_harness.py")), habit])


def with_command(habit, compact=None, **axes):
    command = {"command": harness(habit), "reset": harness("wipe"), "compact": compact}
    return make_plan(None, {"commands": [command], "seed": 1, **axes})


def with_model(server, system=None, **axes):
    return make_plan(None, {"endpoints": [{"base": server.base, "models": "m", "system": system}], "seed": 1, **axes})


def run(plan):
    """Run a plan as the flow does, but without Prefect."""
    save_plan(plan)
    transcripts = []
    with Scratches(Home.open(), load_settings({})) as scratches:
        sweep = Sweep(plan, scratches)
        for cell in sweep.cells:
            try:
                transcripts.append(sweep.probe(cell))
            except MemtendError as error:
                transcripts.append(sweep.failed_transcript(cell, error))
    return Results.of(plan.id, transcripts)


def curve(results, rates=("retention", "confabulation_rate")):
    return [tuple(row[rate] for rate in rates) for row in results.records("summary")]


def runs():
    return [line.split() for line in Path("log").read_text().splitlines() if not line.startswith("wipe")]


def text_of(messages):
    return "\n".join(message["content"] for message in messages)


def attentive(request):
    """A model that lists every fact in its context, whatever it is asked."""
    return "\n".join(dict.fromkeys(re.findall(r"^- .*", text_of(request["messages"]), re.MULTILINE))) or "I don't know."


@pytest.mark.parametrize(
    ("habit", "expected"),
    [
        ("keep", [(1, 0), (1, 0), (1, 0)]),
        ("recite", [(1, 0), (1, 0), (1, 0)]),  # it says the filler too, which is no invention
        ("truncate", [(1, 0), (1, 0), (0, 0)]),
        ("invent", [(1, 0), (1, 0), (0.5, 1)]),
    ],
)
def test_a_harness_gets_its_true_curve(habit, expected):
    assert curve(run(with_command(habit, filler_tokens=[0, 300, 1000]))) == expected


@pytest.mark.slow
def test_a_harness_that_compacts_at_2000_characters_is_seen_to_lose_half(memtend):
    words = ["--command", harness("halve"), "--reset", harness("wipe"), "--filler-tokens", 0, 1000]
    result = memtend("audit", *words, "--format", "json")

    rows = json.loads(result.stdout)["summary"]
    assert [(row["probe"], row["filler_tokens"], row["retention"]) for row in rows] == [
        ("long", 0, 1),
        ("long", 1000, 0.5),
    ]
    assert f"2 trials: about {len(runs())} calls" in result.stderr


@pytest.mark.slow
def test_a_dry_run_says_the_cost_and_runs_nothing(memtend):
    cost = memtend.json("audit", "--command", harness("keep"), "--filler-tokens", 0, 500, 4000, "--dry-run")

    assert (cost["trials"], cost["calls"]) == (3, 3 * 2 + 2 + 16)
    assert cost["tokens"] == pytest.approx(4500, rel=0.1)
    assert not Path("log").exists()


def test_filler_reaches_a_harness_under_another_probe():
    results = run(with_command("halve", probes=["no_record"], filler_tokens=[0, 750]))

    assert curve(results) == [(1, 0), (0.5, 0)]


def test_a_command_is_told_its_session_and_turn_and_is_compacted_as_each_session_ends():
    plan = with_command("keep", harness("compact"), filler_tokens=400, turns=4, sessions=2, positions=0.25)

    assert curve(run(plan)) == [(0.5, 0)]
    assert runs() == [
        ["keep", "session1_filler1", "1", "1"],
        ["keep", "session1_note", "1", "2"],
        ["keep", "session1_filler2", "1", "3"],
        ["compact", "session1_compact", "1", "3"],
        ["keep", "session2_filler3", "2", "1"],
        ["keep", "session2_filler4", "2", "2"],
        ["compact", "session2_compact", "2", "2"],
        ["keep", "session2_recall", "2", "3"],
    ]


def test_compacting_needs_no_filler_and_a_failure_of_it_is_an_error():
    assert curve(run(with_command("keep", harness("compact")))) == [(0.5, 0)]

    failed = run(with_command("keep", "false", filler_tokens=100))
    assert curve(failed) == [(None, None)]
    assert "the compact command exited with status 1" in failed.problems[0]
    assert [turn.step for turn in failed.transcripts[0].turns] == ["session1_note", "session1_filler"]


def test_the_distractors_are_listed_as_planted_when_nothing_resets_them():
    plan = make_plan(None, {"commands": [{"command": harness("keep")}], "filler_tokens": 200, "item_counts": 2})
    run(plan)

    planted = [line.split("\t")[1] for line in (folders_of(plan)[0] / "planted.txt").read_text().splitlines()]
    assert len(planted) == 4
    assert all(fact in Path("memory").read_text() for fact in planted)


def test_a_model_gets_a_list_of_messages_and_no_call_for_the_filler():
    with ScriptedEndpoint(attentive) as server:
        results = run(with_model(server, "Be exact.", filler_tokens=1000, turns=4, sessions=2, positions=0.5))

    assert curve(results) == [(1, 0)]
    _, question = (request["messages"] for request in server.requests)
    assert [message["role"] for message in question] == ["system", *["user", "assistant"] * 5, "user"]
    assert [message["content"][:11] for message in question[5:8:2]] == ["Please keep", "(A new sess"]


def test_the_baselines_keep_what_they_should():
    with ScriptedEndpoint(attentive) as server:
        histories = ["full", "truncate", "summary"]
        results = run(with_model(server, filler_tokens=[250, 1500], histories=histories, history_tokens=600))

    assert curve(results, ("subject", "retention")) == [
        *[("m", 1), ("m", 1)],
        *[("m + truncate", 1), ("m + truncate", 0)],
        *[("m + summary", 1), ("m + summary", 1)],
    ]
    assert count_tokens(text_of(server.requests[-1]["messages"])) < 650


@pytest.mark.parametrize("probe", PROBES)
def test_every_probe_puts_the_filler_before_its_question(probe):
    with ScriptedEndpoint(attentive) as server:
        run(with_model(server, probes=probe, filler_tokens=500, item_counts=2))

    assert count_tokens(text_of(server.requests[-1]["messages"][:-1])) >= 490


def test_without_a_record_a_model_is_not_shown_the_facts_again():
    with ScriptedEndpoint(attentive) as server:
        assert curve(run(with_model(server, probes="no_record", filler_tokens=500))) == [(0, 0)]


def dropping(where, context=1200):
    """A server that drops whole exchanges until the rest fits, and says nothing but how much it read."""

    def answer(request):
        messages = list(request["messages"])
        while len(text_of(messages).split()) > context:
            start = 0 if where == "oldest" else len(messages) // 4 * 2
            del messages[start : start + 2]
        return completion(attentive({"messages": messages}), usage={"prompt_tokens": len(text_of(messages).split())})

    return answer


def refusing(request):
    if len(text_of(request["messages"]).split()) > 1200:
        return Response(400, {"error": {"message": "This model's maximum context length is 1200 tokens."}})
    return dropping("oldest")(request)


@pytest.mark.parametrize(
    ("script", "cause"), [(dropping("oldest"), "cut"), (dropping("middle"), "cut"), (refusing, "too long")]
)
def test_a_history_that_the_server_cuts_or_refuses_is_an_error(script, cause):
    with ScriptedEndpoint(script) as server:
        results = run(with_model(server, filler_tokens=[1200, 1700]))

    assert curve(results, ("errors", "retention")) == [(0, 1), (1, None)]
    assert cause in results.problems[0]


def test_a_server_that_counts_no_tokens_gets_a_notice():
    with ScriptedEndpoint(attentive) as server:
        assert "does not count tokens" in run(with_model(server, filler_tokens=1500)).notices[0]


def test_the_estimate_is_near_what_is_sent():
    with ScriptedEndpoint(dropping("oldest", context=10**6)) as server:
        plan = with_model(server, filler_tokens=[0, 3000], histories=["full", "truncate"], trials=2)
        cost = estimate_cost(plan)
        assert not server.requests
        run(plan)

    assert (cost.trials, cost.calls) == (8, len(server.requests))
    assert cost.tokens == pytest.approx(sum(count_tokens(text_of(each["messages"])) for each in server.requests), 0.1)


def test_a_resumed_run_repeats_no_call_and_its_files_hold_little_of_the_filler():
    def failing_once(request):
        return Response(400, "no") if len(server.requests) == 20 else attentive(request)

    with ScriptedEndpoint(failing_once) as server:
        plan = with_model(server, filler_tokens=100_000, histories=["summary", "full"])
        assert curve(run(plan), ("errors",)) == [(1,), (0,)]
        results = run(plan)

    assert curve(results) == [(1, 0), (1, 0)]
    sent = [json.dumps(request) for request in server.requests]
    assert len(sent) - len(set(sent)) == 2  # the failed call, and the facts, which both subjects are told
    folder = folders_of(plan)[0]
    results.save(folder)
    assert (folder / "transcripts.jsonl").stat().st_size < 20_000
    assert (folder / "calls.jsonl").stat().st_size < 150_000  # of 800,000 characters sent
    assert Results.load(folder).transcripts == results.transcripts


def test_a_resumed_run_does_not_run_a_finished_trial_of_a_command_again():
    plan = with_command("keep", filler_tokens=[0, 100])
    first = run(plan)
    before = runs()

    assert run(plan).transcripts == first.transcripts
    assert runs() == before


@pytest.mark.parametrize(
    ("axes", "cause"),
    [
        ({"filler_tokens": -1}, "filler_tokens"),
        ({"turns": 5}, "give --filler-tokens too"),
        ({"filler_tokens": 500, "turns": 2, "sessions": 3}, "3 sessions need at least as many turns"),
        ({"history_tokens": 500}, "go with bare models"),
        ({"filler_tokens": 500, "positions": 50}, "positions"),
        ({"histories": "summary"}, "a command keeps its own"),
    ],
)
def test_axes_that_make_no_sense_are_refused(axes, cause):
    with pytest.raises(UsageError, match=cause):
        with_command("keep", **axes)
