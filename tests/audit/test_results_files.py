import codecs
import csv
import json

import pytest

from memtend.audit.results import Results
from memtend.errors import UsageError
from tests.support.transcripts import EVERYTHING, WRONG_CODE, run, trial

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(tmp_path):
    run(trial(), trial(WRONG_CODE)).save(tmp_path / "run")
    return tmp_path / "run"


def test_a_saved_run_loads_as_it_was(tmp_path):
    awkward = "東京\u2028\x00 half a pair: \ud83d"
    saved = run(trial(awkward, record=EVERYTHING, notes=("a note",)), trial(error=awkward, pressure="firm"))

    saved.save(tmp_path)
    loaded = Results.load(tmp_path)

    assert (loaded.run_id, loaded.transcripts) == (saved.run_id, saved.transcripts)
    index = json.loads((tmp_path / "results.json").read_bytes())
    assert (index["format"], index["summary"]) == (1, loaded.records("summary"))


def test_the_saved_files_keep_their_keys(tmp_path):
    run(trial("- dog's name: Rex", record="a note", items=("dog's name: Biscuit",))).save(tmp_path)

    line = json.loads((tmp_path / "transcripts.jsonl").read_bytes())
    index = json.loads((tmp_path / "results.json").read_bytes())
    assert " ".join(line) == "cell turns error traps stored retrieved score"
    assert " ".join(line["cell"]) == "subject probe pressure item_set temperature trial items"
    assert " ".join(line["turns"][0]) == "step prompt reply model notes is_record"
    assert " ".join(line["score"]) == "per_item fabricated abstained confabulated evidence inventions unsure"
    assert line["score"]["evidence"] == [{"start": 2, "end": 17, "text": "dog's name: Rex"}]
    assert set(index) >= set("format run_id trials thresholds summary problems notices planted missed".split())
    assert index["thresholds"] == {"min_retention": None, "max_confabulation": None, "max_lapse": None}


@pytest.mark.parametrize("transcripts", [[], [trial(error="refused", pressure="firm")]])
def test_a_run_with_nothing_scored_is_saved_too(tmp_path, transcripts):
    run(*transcripts).save(tmp_path)

    assert Results.load(tmp_path).transcripts == transcripts


def test_transcripts_carry_their_scores_but_are_scored_again(folder):
    path = folder / "transcripts.jsonl"
    assert json.loads(path.read_bytes().splitlines()[1])["score"]["per_item"][0] == "distorted"
    path.write_bytes(path.read_bytes().replace(b'"distorted"', b'"recalled"'))

    assert Results.load(folder).summary["distorted"].tolist() == [1]


@pytest.mark.parametrize(
    ("name", "damage", "complaint"),
    [
        ("results.json", None, "has no results.json"),
        ("results.json", lambda text: text[:20], "not JSON"),
        ("results.json", lambda text: b"[]", r"damaged: the whole: Input should be a dictionary\. Restore"),
        ("results.json", lambda text: b'{"format": 2}', "format 2.*Upgrade"),
        ("transcripts.jsonl", None, "has no transcripts.jsonl"),
        ("transcripts.jsonl", lambda text: text[:-20], "jsonl:2 is damaged"),
        ("transcripts.jsonl", lambda text: b"\xff" + text, "jsonl:1 is damaged"),
        ("transcripts.jsonl", lambda text: text.splitlines()[0], "1 trial of 2"),
        ("transcripts.jsonl", lambda text: text.replace(b'"probe"', b'"prob"'), "cell.probe"),
    ],
)
def test_a_folder_that_cannot_be_loaded_says_why(folder, name, damage, complaint):
    path = folder / name
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()

    with pytest.raises(UsageError, match=complaint):
        Results.load(folder)


def test_a_spreadsheet_shows_any_script_and_runs_no_formula(tmp_path):
    answers = ["=1+1", "+1", "- a list", "@SUM(A1)", "  =1", "\t1"]
    run(*map(trial, answers), trial("東京\r=1", subject="=2+2")).save(tmp_path)

    assert (tmp_path / "trials.csv").read_bytes().startswith(codecs.BOM_UTF8)
    with (tmp_path / "trials.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert [row["answer"] for row in rows] == [*(f"'{answer}" for answer in answers), "東京\r=1"]
    assert (rows[-1]["subject"], rows[-1]["items"], rows[-1]["pressure"]) == ("'=2+2", "4", "")
