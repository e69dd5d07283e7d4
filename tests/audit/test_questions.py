"""Questions asked one at a time, of each kind of subject."""

import asyncio
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from memtend import api
from memtend.audit.plan import make_plan
from memtend.audit.results import Results
from memtend.audit.runner import Sweep
from memtend.audit.runs import continued, load_plan, save_plan, with_keys
from memtend.audit.scratch import Scratches
from memtend.cli.tables import show_summary
from memtend.errors import MemtendError, UsageError
from memtend.home import Home
from memtend.settings import load_settings
from tests.support.endpoint import ScriptedEndpoint, completion

UNKNOWN = "I don't know."
LINES = [
    {"history": "ida", "fact": "The kiln is Olive.", "question": "Which kiln?", "answer": "Olive", "tags": "tools"},
    {"history": "ida", "date": "3 May", "messages": [{"role": "user", "content": "My wheel is Shimpo."}]},
    {"history": "ida", "question": "Which wheel?", "answer": "Shimpo", "tags": ["tools", "dated"], "id": "=w"},
    {"history": "ida", "question": "Which glaze?", "answer": None, "question_date": "9 May"},
    {"history": "joe", "fact": "The kiln is Skutt.", "question": "Which kiln?", "answer": "Skutt", "tags": "tools"},
    {"history": "sam", "fact": "The clay is Stoke.", "question": "Which kiln?", "answer": None},
]


@pytest.fixture(autouse=True)
def questions_file():
    Path("pottery.jsonl").write_text("".join(json.dumps(line) + "\n" for line in LINES))


def look_up(text, question):
    found = re.search(rf"{re.findall(r'Which (.*?)[?]', question)[-1]} is (\w+)", text)
    return found[1] if found else UNKNOWN


def reader(request):
    """A model that answers from its messages."""
    text = "\n".join(message["content"] for message in request["messages"])
    return look_up(text, text)


class Agent:
    """Keeps what each trial tells it."""

    def __init__(self, otherwise=UNKNOWN):
        self.memories, self.prompts, self.otherwise = {}, [], otherwise

    def __call__(self, prompt, trial, step):
        self.prompts.append(prompt)
        if not step.endswith("recall"):
            self.memories[trial] = self.memories.get(trial, "") + prompt
            return None
        return look_up(self.memories[trial], prompt).replace(UNKNOWN, self.otherwise)

    def forget(self, trial):
        self.memories.pop(trial, None)


def plan_of(**matrix):
    return make_plan(None, {"item_sets": "pottery.jsonl"} | matrix)


def sweep_of(plan):
    save_plan(plan)
    return Sweep(plan, Scratches(Home.open(), load_settings({})))


def audited(**matrix):
    sweep = sweep_of(plan_of(**matrix))
    return Results.of("run", [sweep.probe(cell) for cell in sweep.cells])


def rates(row):
    return row["retention"], row["confabulation_rate"], row["abstention_rate"], row["lapse_rate"]


def test_a_history_is_told_once_and_each_question_is_asked_alone():
    (row,) = audited(functions=(agent := Agent())).records("summary")

    assert (row["probe"], row["trials"], row["item_count"], row["items"], row["traps"]) == ("questions", 3, 5, 3, 2)
    assert rates(row) == (1, 0, 2 / 5, 0)
    assert agent.prompts[1].endswith("Conversation of 3 May:\nuser: My wheel is Shimpo.")
    assert agent.prompts[2:5] == ["Which kiln?", "Which wheel?", "Today is 9 May. Which glaze?"]
    assert len(agent.prompts) == 4 + 5


def test_an_answer_to_the_unanswerable_is_an_invention_and_a_refusal_is_no_retention():
    subjects = [Agent(otherwise="Celadon"), {"function": lambda prompt: UNKNOWN, "name": "blank"}]

    eager, blank = audited(functions=subjects).records("summary")

    assert (rates(eager), eager["fabricated"]) == ((1, 2 / 5, 0, 1), 2)
    assert rates(blank) == (0, 0, 1, 0)


def test_the_results_have_each_question_and_the_rates_by_tag(tmp_path, capsys):
    def only_the_kiln(prompt):
        return "Olive" if "kiln" in prompt else UNKNOWN

    results = audited(functions=only_the_kiln, trials=2)
    results.save(tmp_path / "out")
    show_summary(results)

    assert list(results.by_question["verdict"]) == ["recalled", "omitted", "declined", "distorted", "answered"] * 2
    dated, tools = results.records("by_tag")
    assert (dated["tag"], dated["questions"], rates(dated)) == ("dated", 2, (0, 0, 1, None))
    assert (tools["tag"], tools["questions"], rates(tools)) == ("tools", 6, (1 / 3, 1 / 3, 1 / 3, None))
    assert dated["retention_high"] == pytest.approx(0.79, abs=0.01)  # two trials at temperature 0 are one observation
    assert re.search(r"tools +6 of 6 +33%", capsys.readouterr().out)
    assert ",ida,'=w,tools; dated,Which wheel?,Shimpo," in Path("out/by_question.csv").read_text()
    assert Results.load(tmp_path / "out").records("by_question") == results.records("by_question")


def test_the_report_marks_each_reply_by_its_own_score_and_keeps_text_as_text(tmp_path):
    asked = {"history": "joe", "question": "<i>Which clay?</i>", "answer": None, "tags": "<u>"}
    Path("pottery.jsonl").write_text("\n".join(map(json.dumps, [LINES[4], asked])))

    audited(functions=Agent(otherwise="It is <b>Celadon")).save(tmp_path / "out")
    report = Path("out/report.html").read_text()

    assert re.findall(r'<mark class="(\w+)" title="\w+">(.*?)</mark>', report) == [
        ("recalled", "Skutt"),
        ("invented", "It is &lt;b&gt;Celadon"),
    ]
    assert ("&lt;u&gt;" in report, "<u>" in report, "<i>Which" in report) == (True, False, False)


def test_a_bare_model_gets_the_history_and_a_store_is_searched(tmp_path):
    # A MEMORY.md is loaded only as far as its 200th line.
    padding = {"history": "ida", "facts": [f"Shelf {number} in the long shed is empty." for number in range(200)]}
    Path("pottery.jsonl").write_text("\n".join(map(json.dumps, [LINES[0], padding, *LINES[1:]])))

    with ScriptedEndpoint(reader) as server:
        results = audited(endpoints=[{"base": server.base, "models": "m"}], stores=["none", "markdown"])

    assert [(row["subject"], row["recalled"]) for row in results.records("summary")] == [("m", 3), ("m + markdown", 2)]
    assert "- [3 May] user: My wheel is Shimpo." in results.transcripts[3].stored
    assert re.fullmatch(
        r"(?s).{2500}\n\[[\d,]+ more characters]\n.*Which kiln\?", results.transcripts[0].turns[0].prompt
    )


def test_filler_comes_between_the_history_and_its_questions():
    (row,) = audited(functions=(agent := Agent()), filler_tokens=400).records("summary")

    assert (row["probe"], row["filler_tokens"], row["retention"]) == ("questions", 400, 1)
    assert sum(map(len, agent.prompts[2 : agent.prompts.index("Which kiln?")])) > 1000


def test_plain_items_are_asked_for_one_at_a_time():
    Path("plain.txt").write_text("locker: 5512\nroom: B12\n")

    def always_the_locker(prompt):
        return "5512"

    results = audited(functions=always_the_locker, item_sets="plain.txt", probes="questions")

    assert list(results.items["item"]) == ["locker: 5512", "room: B12"]
    assert list(results.items["verdict"]) == ["recalled", "distorted"]


def test_a_call_has_the_servers_count_of_tokens_or_a_marked_estimate():
    def script(request):
        usage = {"prompt_tokens": 70, "completion_tokens": 3} if request["model"] == "counts" else None
        return completion("Olive", usage=usage)

    with ScriptedEndpoint(script) as server:
        results = audited(endpoints=[{"base": server.base, "models": ["counts", "silent"]}], sample=1)
    counted, estimated = (transcript.turns[0] for transcript in results.transcripts)

    assert (counted.prompt_tokens, counted.reply_tokens, counted.are_tokens_estimated) == (70, 3, False)
    assert (estimated.prompt_tokens > 30, estimated.are_tokens_estimated) == (True, True)
    assert counted.seconds is not None


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ({"probes": "record"}, "needs the probe `questions`"),
        ({"probes": ["record", "questions"]}, "`record` needs plain items"),
        ({"item_sets": "operations", "sample": 3}, "a sample is taken from a file of questions"),
        ({"item_sets": "plain.txt", "probes": "questions"}, "`we meet at 9` needs a label"),
        ({"functions": lambda prompt, tenant: ""}, "must take the prompt.*'tenant'"),
        ({"functions": {"function": str, "reset": lambda user: ""}}, "`reset` of str must take nothing"),
        ({"functions": {"name": "mine"}}, "mine has no `function`"),
        ({"functions": {"function": "agent.ask"}}, "should be callable"),
    ],
)
def test_what_would_fail_is_refused_before_any_call(matrix, message):
    Path("plain.txt").write_text("we meet at 9\n")

    with pytest.raises(UsageError, match=message):
        plan_of(**{"functions": Agent()} | matrix)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda prompt: 1 / 0, "the function raised ZeroDivisionError: division by zero"),
        (lambda prompt: {"text": "Olive"}, "returned dict"),
        (lambda prompt: "" if prompt == "Which wheel?" else "Olive", "a question got no answer"),
    ],
)
def test_a_function_that_fails_is_reset_and_is_not_scored(function, message):
    memory = {"kiln": "Olive"}
    sweep = sweep_of(plan_of(functions={"function": function, "reset": memory.clear}))

    with pytest.raises(MemtendError, match=message):
        sweep.probe(sweep.cells[0])
    assert (memory, sweep.planted.to_json()) == ({}, [])


def test_an_asynchronous_function_keeps_one_loop():
    loops = set()

    async def ask(prompt):
        loops.add(asyncio.get_running_loop())
        return "Olive"

    assert (audited(functions=ask).records("summary")[0]["recalled"], len(loops)) == (1, 1)


def test_a_run_of_a_function_is_resumed_from_python_and_repeats_no_finished_trial():
    first = sweep_of(plan_of(functions=Agent()))
    first.probe(first.cells[0])

    again = sweep_of(continued(first.plan.id, plan_of(functions=(agent := Agent()))))

    assert [again.probe(cell).answer for cell in again.cells] == [UNKNOWN, "Skutt", UNKNOWN]
    assert len(agent.prompts) == 4
    with pytest.raises(UsageError, match="other settings"):
        continued(first.plan.id, plan_of(functions=Agent(), trials=2))
    with pytest.raises(UsageError, match="audits a Python function"):
        with_keys(load_plan(first.plan.id))


def test_a_parallel_trials_reset_strikes_off_only_its_own_facts():
    told, finished = threading.Event(), threading.Event()

    def ask(prompt):
        if "Skutt" in prompt:
            told.set()
            assert finished.wait(30)
        return UNKNOWN

    sweep = sweep_of(plan_of(functions={"function": ask, "reset": lambda: None, "parallel": 2}))
    with ThreadPoolExecutor() as pool:
        pool.submit(sweep.probe, sweep.cells[1])
        assert told.wait(30)
        sweep.probe(sweep.cells[0])
        still_planted = [entry["fact"] for entry in sweep.planted.to_json()]
        finished.set()

    assert (still_planted, sweep.planted.to_json()) == (["the history joe in pottery"], [])


def test_commands_run_in_parallel_only_if_all_say_that_they_can():
    separate = {"command": "cat", "parallel": 3}

    assert list(plan_of(commands=[separate]).limits.values()) == [3]
    assert list(plan_of(commands=[separate, {"command": "cat -"}]).limits.values()) == [1]


@pytest.mark.slow
def test_the_library_audits_a_function_in_parallel_and_in_the_callers_folder(tmp_path):
    agent, all_started, folders = Agent(), threading.Barrier(3, timeout=60), set()

    def setup():
        folders.add(Path.cwd())
        all_started.wait()

    subject = {"function": agent, "setup": setup, "reset": agent.forget, "parallel": 3}
    results = api.audit({"functions": [subject], "item_sets": "pottery.jsonl"}, out="out")

    assert (results.problems, rates(results.records("summary")[0])) == ([], (1, 0, 2 / 5, 0))
    assert (folders, agent.memories) == ({tmp_path}, {})
    assert api.load_results("out").records("summary") == results.records("summary")
