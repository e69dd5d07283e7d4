"""Every key that the release printed, posted or wrote in a table is still there, and has the same type."""

import pytest

from tests.released import outputs, samples
from tests.released.samples import RELEASE, commits_with, lost_keys, shape


def keys_lost_from(name, documents):
    return lost_keys(samples.read_json(RELEASE, f"keys-of-{name}.json"), shape(documents))


def test_check_and_score_keep_their_keys(memtend, shop):
    assert keys_lost_from("check", outputs.of_check(memtend, shop)) == []


def test_garden_review_apply_history_and_the_webhook_keep_their_keys(memtend, shop, monkeypatch):
    assert keys_lost_from("garden", outputs.of_garden(memtend, shop, monkeypatch)) == []


def test_audit_and_compare_keep_their_keys_and_columns(memtend):
    assert keys_lost_from("audit", outputs.of_audit(memtend)) == []


def test_doctor_keeps_its_keys(memtend, shop, prefect_server):
    assert keys_lost_from("doctor", outputs.of_doctor(memtend)) == []


def test_memory_gardener_keeps_its_keys_variables_and_policy(tmp_path, capsys, prefect_server):
    assert keys_lost_from("memory-gardener", outputs.of_memory_gardener(tmp_path, capsys)) == []


def test_calibrate_keeps_its_keys_columns_and_format(memtend, repo, prefect_server):
    """memtend never reads a calibration back, so its format is what other people's scripts find in it."""
    documents = outputs.of_calibrate(memtend, repo)

    assert keys_lost_from("calibrate", documents) == []
    today = documents["results.json"]
    for commit in commits_with("calibration.json"):
        released = samples.read_json(commit, "calibration.json")
        assert lost_keys(shape(released), shape(today)) == [], commit
        assert (today["format"], today["kind"]) == (released["format"], released["kind"])


@pytest.mark.parametrize("commit", commits_with("gapcheck.json"))
def test_gapcheck_gives_the_same_result_for_the_same_answer(commit, prefect_server):
    released = samples.read_json(commit, "gapcheck.json")

    assert samples.cut_to(released, outputs.of_gapcheck()) == released
