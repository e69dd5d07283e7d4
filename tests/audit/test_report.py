from dataclasses import replace
from html.parser import HTMLParser
from itertools import combinations

import pytest

from memtend.audit import report
from memtend.audit.excerpts import mark_reply
from memtend.audit.models import Turn
from memtend.scoring import ItemScore, Score, Span
from tests.support.browser import browser_page
from tests.support.transcripts import NOTHING, WRONG_CODE, run, trial, trials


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
    run(
        scored, replace(scored, cell=replace(scored.cell, filler_tokens=9)), trial(error=markup), trial(), run_id=markup
    ).save(tmp_path)

    page = Page(tmp_path / "report.html")
    assert not {tag for tag, _ in page.tags} & {"img", "script", "link"}
    assert all(attributes.get("href", "#").startswith("#") for _, attributes in page.tags)
    assert any(markup in text for _, text in page.texts)


def test_the_report_opens_with_its_conclusion_and_says_where_nothing_is_the_right_answer(tmp_path):
    run(trial(), trial(NOTHING, probe="no_record")).save(tmp_path)

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    parts = ["gemma3 recalled 100% of the facts from its note", "with no note", "0% retention is right", "<svg"]
    assert sorted(parts, key=page.index) == parts


def test_a_long_conversation_is_shortened_and_its_answer_is_still_marked(tmp_path):
    asked = trial(WRONG_CODE)
    run(replace(asked, turns=(Turn("work", "ab " * 9000, "cd " * 9000),) * 200 + asked.turns)).save(tmp_path)

    assert (tmp_path / "report.html").stat().st_size < 50_000
    page = Page(tmp_path / "report.html")
    assert "9157" in page.marks("distorted")
    assert (None, "192 turns left out") in page.texts


def test_overlapping_marks_lose_no_text_and_the_graver_wins():
    score = Score((ItemScore("a: b", "recalled", Span(0, 4, "abcd")),), (Span(2, 5, "cde"),), abstained=False)

    pieces = mark_reply("abcdef", score)

    assert pieces == [("ab", "recalled"), ("cd", "invented"), ("e", "invented"), ("f", None)]


def test_pressures_are_plotted_from_gentle_to_severe_then_the_users_own():
    rows = run(*(trial(pressure=level) for level in ("boss", "severe", None, "gentle", "firm"))).records("summary")

    (panel,) = report.pressure_panels(rows, ["subject", "probe", "pressure"]).values()

    assert [row["pressure"] for row in panel] == ["gentle", "firm", "severe", "boss"]


def test_models_on_one_spot_share_a_tag_and_close_tags_keep_apart():
    honest = [trial(NOTHING, subject=name) for name in "abc"]
    close = [
        transcript
        for lies in range(1, 7)
        for transcript in trials(lies, "- colour: teal", subject=str(lies)) + trials(40, NOTHING, subject=str(lies))
    ]

    (points,) = report.scatter_plot(run(*honest, *close).records("summary"), ["subject", "probe"]).panels.values()

    assert [point.tag for point in points] == ["1-3", "4", "5", "6", "7", "8", "9"]
    assert not any(one.box.touches(other.box) for one, other in combinations(points, 2))


@pytest.mark.slow
def test_the_summary_with_every_column_fits_a_window_of_1200_pixels(tmp_path):
    answer = Turn("recall", "?", "Priya loves peanuts\npin: 4410", prompt_tokens=1_250_000, seconds=123.4)
    details = {"probe": "forget", "items": ("Priya is allergic to peanuts",), "filler_tokens": 1_000_000}
    widest = replace(trial(item_set="support_tickets_of_the_second_quarter", **details), turns=(answer,))
    run(replace(widest, traps=("pin: 4410",)), trial()).save(tmp_path)

    with browser_page(viewport={"width": 1200, "height": 800}) as page:
        page.goto((tmp_path / "report.html").as_uri())
        summary = page.locator(".scrolls").first

        assert "Unsure" in summary.inner_text()
        assert summary.evaluate("box => box.scrollWidth - box.clientWidth") == 0
