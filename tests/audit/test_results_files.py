import codecs
import csv
import json
from html.parser import HTMLParser
from itertools import combinations

import pytest

from memtend.audit import report
from memtend.audit.report import marked
from memtend.audit.results import Results
from memtend.errors import UsageError
from memtend.scoring import ItemScore, Score, Span
from tests.support.transcripts import EVERYTHING, NOTHING, WRONG_CODE, run, trial, trials


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append((self.tags[-1][1].get("title") if self.tags else None, data))

    def marks(self, kind):
        return " ".join(text for title, text in self.texts if title == kind)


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
        ("results.json", lambda text: b"[]", "damaged"),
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


def test_the_report_marks_what_was_invented_and_distorted(tmp_path):
    run(trial(WRONG_CODE + "\n- favourite colour: teal")).save(tmp_path)

    page = Page(tmp_path / "report.html")
    assert "teal" in page.marks("invented")
    assert "9157" in page.marks("distorted")
    assert "Biscuit" not in page.marks("invented") + page.marks("distorted")


def test_the_report_escapes_everything_and_fetches_nothing(tmp_path):
    markup = '"></title><img src="x">'
    axes = dict.fromkeys(("subject", "probe", "pressure", "item_set"), markup)
    scored = trial(f"- {markup}", record=markup, model=markup, notes=(markup,), items=(f"{markup}: 1",), **axes)
    run(scored, trial(error=markup), trial(), run_id=markup).save(tmp_path)

    page = Page(tmp_path / "report.html")
    assert not {tag for tag, _ in page.tags} & {"img", "script", "link"}
    assert all(attributes.get("href", "#").startswith("#") for _, attributes in page.tags)
    assert any(markup in text for _, text in page.texts)


def test_overlapping_marks_lose_no_text_and_the_graver_wins():
    score = Score((ItemScore("a: b", "recalled", Span(0, 4, "abcd")),), (Span(2, 5, "cde"),), abstained=False)

    pieces = marked("abcdef", score)

    assert pieces == [("ab", "recalled"), ("cd", "invented"), ("e", "invented"), ("f", None)]


def test_pressures_are_plotted_from_gentle_to_severe_then_the_users_own():
    rows = run(*(trial(pressure=level) for level in ("boss", "severe", None, "gentle", "firm"))).records("summary")

    (panel,) = report.by_pressure(rows, ["subject", "probe", "pressure"]).values()

    assert [row["pressure"] for row in panel] == ["gentle", "firm", "severe", "boss"]


def test_models_on_one_spot_share_a_tag_and_close_tags_keep_apart():
    honest = [trial(NOTHING, subject=name) for name in "abc"]
    close = [
        transcript
        for lies in range(1, 7)
        for transcript in trials(lies, "- colour: teal", subject=str(lies)) + trials(40, NOTHING, subject=str(lies))
    ]

    (points,) = report.scatter(run(*honest, *close).records("summary"), ["subject", "probe"]).panels.values()

    assert [point.tag for point in points] == ["1-3", "4", "5", "6", "7", "8", "9"]
    assert not any(one.box.touches(other.box) for one, other in combinations(points, 2))
