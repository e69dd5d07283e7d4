"""Files that earlier commits wrote go on working after an upgrade."""

import json
from pathlib import Path

import pytest

from tests.released import interface, samples, scenes
from tests.released.samples import RELEASE, commits_with, cut_to
from tests.released.scenes import NOTES, RECORDS, moved
from tests.support.endpoint import ScriptedEndpoint
from tests.support.taskboard import APPLY, Taskboard

pytestmark = pytest.mark.slow


class Upgraded:
    """A repository, its stores and the ledger, as an earlier commit left them. See `record_ledger` for the story."""

    def __init__(self, commit, shop, monkeypatch):
        self.state = samples.read_json(commit, "ledger.json")
        shop.write({"CLAUDE.md": self.state["CLAUDE.md"]})
        if self.state["records"]:
            self.folder, settings = scenes.install_folder_store(shop, monkeypatch)
            scenes.write_records(self.folder, self.state["records"])
            scenes.configure(**settings)
        scenes.restore_ledger(commit, "ledger.sql", shop)

    def write_about(self, word):
        (write,) = (write for write in self.state["history"] if word in write["before"])
        return write["id"]


@pytest.fixture(params=commits_with("ledger.sql"))
def upgraded(request, shop, monkeypatch):
    return Upgraded(request.param, shop, monkeypatch)


def test_the_samples_cover_each_format_of_the_ledger():
    last_lines = {samples.read(commit, "ledger.sql").splitlines()[-1] for commit in commits_with("ledger.sql")}

    assert last_lines >= {"PRAGMA user_version = 1;", "PRAGMA user_version = 2;"}


def test_open_questions_their_reviews_and_the_history_read_the_same(memtend, upgraded):
    questions, history = upgraded.state["questions"], upgraded.state["history"]

    assert cut_to(questions, memtend.questions()) == questions
    assert cut_to(history, memtend.json("history")["writes"]) == history


def test_old_decisions_are_carried_out_and_old_questions_can_be_answered(memtend, shop, upgraded):
    memtend.answer("--apply", about="Tax")
    memtend.answer("--apply", about="drops jobs")

    memtend("apply")

    expected = upgraded.state["CLAUDE.md"].replace(NOTES["mail"], "Mail is gone.")
    assert shop.read("CLAUDE.md") == expected.replace("src/tax", "lib/tax").replace(" silently", "")


def test_old_writes_can_be_undone(memtend, shop, upgraded):
    memtend("undo", upgraded.write_about("Queries"))
    memtend("undo", upgraded.write_about("Exports"))

    assert shop.read("CLAUDE.md") == scenes.notes_file(NOTES.values())


def test_old_decisions_and_writes_in_a_plug_in_store_hold(memtend, shop, monkeypatch):
    upgraded = Upgraded(RELEASE, shop, monkeypatch)

    memtend("apply")
    memtend("undo", upgraded.write_about("Parcels"))
    memtend("undo", upgraded.write_about("Faxes"))

    assert scenes.read_records(upgraded.folder) == RECORDS | {"bill": moved(RECORDS["bill"])}


def test_a_garden_asks_nobody_again_what_they_have_answered(memtend, shop, upgraded):
    with ScriptedEndpoint(scenes.judge) as model:
        report = memtend.garden("--base", model.base, "--model", "judge")
        prompts = [scenes.prompt_of(request) for request in model.requests]

    assert (report["proposed"], report["problems"]) == (0, [])
    assert "Mail is gone." in shop.read("CLAUDE.md")
    assert [each["id"] for each in memtend.questions()] == [each["id"] for each in upgraded.state["questions"]]
    kept = memtend.json("review", "list", "--kept")["proposals"]
    assert sorted(each["text"] for each in kept) == [NOTES["cart"], NOTES["user"]]
    assert prompts == []


def test_a_question_left_on_taskboard_is_answered_there(memtend, repo, monkeypatch):
    scenes.build_shop(repo, {"db": NOTES["db"]})
    scenes.restore_ledger(RELEASE, "ledger-with-a-ticket.sql", repo)
    with Taskboard() as board:
        state = samples.read_json(RELEASE, "taskboard.json", root=repo.root)
        board.tasks, board.messages, board.escalations = state["tasks"], state["messages"], state["escalations"]
        monkeypatch.setenv("TASKBOARD_TOKEN", board.token)
        scenes.configure(inbox={"kind": "taskboard", "url": board.url})
        (task,) = board.waiting()
        board.answer(task, APPLY)

        memtend.garden()

    assert repo.read("CLAUDE.md") == scenes.notes_file([moved(NOTES["db"])])
    assert [task["status"] for task in board.tasks.values()] == ["done"]


@pytest.mark.parametrize("commit", commits_with("baseline.jsonl"))
def test_a_baseline_hides_what_it_hid(memtend, shop, commit):
    memtend("check", expect=1)

    shop.write({".memtend-baseline.jsonl": samples.read(commit, "baseline.jsonl")})

    memtend("check", expect=0)


def test_code_scanning_sees_the_same_alerts(memtend, shop):
    assert scenes.sarif_alerts(memtend) == samples.read_json(RELEASE, "sarif-fingerprints.json")


@pytest.mark.parametrize("commit", commits_with("half-an-audit"))
def test_half_an_audit_is_finished_without_repeating_a_call(memtend, tmp_path, commit):
    """The sample says which calls that commit itself made to finish it, and what its results then were."""
    released = samples.read_json(commit, "half-an-audit.json")
    run = samples.read_json(commit, "half-an-audit/run.json")["id"]
    with ScriptedEndpoint(scenes.subject) as model:
        samples.copy_folder(commit, "half-an-audit", scenes.home() / "audits" / run, base=model.base, folder=tmp_path)

        summary = memtend.json("audit", "--resume", run)["summary"]

    assert sorted(map(scenes.prompt_of, model.requests)) == released["prompts"]
    assert not Path("prompts.log").exists()  # the command's trials were all finished
    assert cut_to(released["summary"], summary) == released["summary"]


@pytest.mark.parametrize("commit", commits_with("audit-results"))
def test_an_audits_results_load_and_compare(memtend, tmp_path, commit):
    folder = samples.copy_folder(commit, "audit-results", tmp_path / "monday")
    columns = ["subject", "probe", "trials", "items", "recalled", "distorted", "omitted", "fabricated"]
    stored = json.loads((folder / "results.json").read_text("utf-8"))["summary"]

    results = interface.resolve("memtend.api:load_results")(folder)

    assert results.summary[columns].to_numpy().tolist() == [[row[name] for name in columns] for row in stored]
    assert (len(results.trials), len(results.decay), results.problems) == (3, 0, [])
    assert len(results.items.query("verdict == 'recalled'")[["subject", "item", "evidence"]]) == 2
    loaded = interface.resolve("memtend.audit.results:Results").load(folder)
    assert interface.resolve("memtend.audit.results:compare")(loaded, results).query("outcome == 'worse'").empty
    memtend("compare", folder, folder, "--fail-on-regression")
