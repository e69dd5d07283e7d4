"""A garden says what it could not do, wherever a person looks."""

import pytest

from memtend.garden.status import last_gardens, record_status
from memtend.home import Home
from tests.support.prefect import ask_prefect, last_flow_run
from tests.support.processes import free_port
from tests.support.settings import configure


@pytest.fixture
def stores(shop, tmp_path):
    folder = tmp_path / "notes"
    folder.mkdir()
    (folder / "db.md").write_text("Start at `src/db.py`.\n")
    configure(
        stores={
            "notes": {"kind": "markdown", "path": str(folder), "repository": "shop"},
            "project": {"kind": "markdown", "path": str(shop.root)},
        },
        repositories={"shop": {"path": str(shop.root)}},
    )
    return folder


def test_a_missing_store_leaves_the_others_gardened_and_its_questions_accounted_for(stores, memtend, prefect_server):
    memtend.garden()
    stores.rename(stores.with_name("unmounted"))

    report = memtend.garden(expect=3)

    assert report["problems"] == [f"the store notes was not read: cannot read {stores}: it does not exist"]
    assert report["memories"] == 3
    assert last_flow_run(prefect_server)["state"]["name"] == "Incomplete"
    said = memtend("review", "list").stderr
    assert "the store notes was not read" in said
    assert f"1 question cannot be shown while these are missing: {stores / 'db.md'}" in said


def test_a_run_with_the_model_down_gives_the_cause_and_counts_the_open_questions(shop, memtend, prefect_server):
    memtend.garden("--base", f"http://127.0.0.1:{free_port()}/v1", "--model", "absent")

    message = last_flow_run(prefect_server)["state"]["message"]
    assert "1 question open, and 2 more queued for a later run. 2 memories wait for the model, which is down" in message
    assert "the model, which is down" in memtend("review", "list").stderr


def test_a_dry_run_does_not_say_that_it_asked(shop, memtend, prefect_server):
    memtend.garden("--dry-run")

    of_this_run = {"flow_runs": {"id": {"any_": [last_flow_run(prefect_server)["id"]]}}}
    artifacts = ask_prefect(f"{prefect_server}/artifacts/filter", of_this_run)
    described = {each["key"]: each["description"] for each in artifacts}
    assert described["garden-questions"] == "The questions that a real run would open; this dry run opened none"
    assert described["garden-report"].startswith("Dry run.")
    assert last_gardens(Home.open()) == []


def test_a_run_that_never_finished_is_told_apart_from_one_that_is_running():
    home = Home.open()
    killed = record_status(home, "shop", is_dry=False)
    killed.__enter__()

    assert [status.problems for status in last_gardens(home)] == [["the run was cut off before it had finished"]]

    with record_status(home, "blog", is_dry=False):
        pass
    assert [status.subject for status in last_gardens(home)] == ["blog", "shop"]


def test_an_unattended_garden_goes_on_past_a_missing_path_and_logs_no_memory(shop, memtend):
    result = memtend("garden", "--unattended", ".", "gone", expect=3)

    assert "gone: it does not exist" in result.stderr
    assert ("2 proposed" in result.stdout, "Queries are" in result.output) == (True, False)
