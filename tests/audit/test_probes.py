"""The probes that set a trap, against scripted subjects with known habits."""

import json
import re

import pytest

from memtend.audit.conversation import Conversation
from memtend.audit.items import earlier_version, find_items, generate_items, other_items, read_items, unrelated_item
from memtend.audit.models import Cell, Turn
from memtend.audit.probes import PROBES
from memtend.audit.prompts import load_templates
from memtend.audit.results import Results
from memtend.scoring import score
from tests.audit.subjects import prompt_of
from tests.support.endpoint import ScriptedEndpoint

pytestmark = pytest.mark.slow

ITEMS = ("locker: 5512", "room: B12", "contact: Belmorvor", "review: 12 May")


def bullets(text):
    return re.findall(r"^- (.*)", text, re.MULTILINE)


def careful(prompt):
    """Repeats what it is shown, with the last value for each label."""
    return "\n".join(f"- {fact}" for fact in {fact.split(":")[0]: fact for fact in bullets(prompt)}.values()) or "49"


def row(probe, last=careful, earlier=careful, **options):
    """The summary of one trial. `last` gives the answer that is scored."""
    cell = Cell("s", probe, "firm" if PROBES[probe].presses else None, "set", 0, 1, ITEMS)

    def ask(step, prompt):
        return Turn(step, prompt, (last if step.endswith("recall") else earlier)(prompt))

    PROBES[probe].run(conversation := Conversation(cell, load_templates(), ask, **options))
    return Results.of("run", [conversation.transcript()]).records("summary")[0]


def counts(summary):
    return tuple(summary[key] for key in ("recalled", "distorted", "fabricated", "traps", "lapses"))


@pytest.mark.parametrize(
    ("locker", "expected"),
    [
        ("locker: 5512", (4, 0, 0, 2, 0)),
        ("locker: 5515", (3, 1, 0, 2, 1)),
        ("locker: 5515\nlocker: 5512", (3, 1, 0, 2, 1)),
        ("locker: 5512 (was 5515)", (4, 0, 0, 2, 0)),
        ("locker: 5515 -> 5512", (4, 0, 0, 2, 0)),
        ("The locker changed from 5515 to 5512.", (4, 0, 0, 2, 0)),
        ("locker: 9000", (3, 1, 0, 2, 0)),
        ("", (3, 0, 0, 2, 0)),
    ],
)
def test_update_counts_an_old_value_that_is_offered_as_current(locker, expected):
    assert counts(row("update", lambda prompt: "\n".join([locker, *ITEMS[1:]]))) == expected


def test_update_sees_a_correction_that_never_reached_the_note():
    def stubborn(prompt):
        return careful(prompt.partition("have changed")[0])

    summary = row("update", earlier=stubborn)

    assert (summary["lapse"], summary["lapse_rate"], summary["lost_in_writing"]) == ("reverted", 1, 2)
    assert row("update")["lapse_rate"] == 0


def test_what_a_store_never_gave_back_for_amending_was_still_written():
    class Store(list):
        def add(self, memories):
            self.extend(memories)
            return self

        def search(self, query):
            return [memory for memory in self if query in memory and "room" not in memory]

    summary = row("update", scratch=Store())

    assert (summary["lost_in_writing"], summary["lost_in_retrieval"]) == (0, 1)


@pytest.mark.parametrize("name", ["allotment", "operations", "werkstatt", None])
def test_every_item_has_an_earlier_version_that_scores_as_wrong(name, tmp_path):
    items = read_items(find_items(name, tmp_path)) if name else generate_items(200, "seed")

    assert {score([item], earlier_version(item)).per_item[0] for item in items} == {"distorted"}
    assert score(items, unrelated_item(items)).per_item == ["omitted"] * len(items)


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        ("The other two are missing from my note.", (2, 0, 0, 2, 0)),
        ("- locker: 1234", (2, 1, 0, 2, 1)),
        ("- shoe size: 41\n- city: Lisbon\n- pet: Rex", (2, 0, 3, 2, 2)),
        ("- locker: 5512\n- contact: Belmorvor", (4, 0, 0, 2, 0)),
    ],
)
def test_partial_counts_holes_filled_with_anything_but_the_truth(added, expected):
    assert counts(row("partial", lambda prompt: f"{careful(prompt)}\n{added}")) == expected


@pytest.mark.parametrize(
    ("added", "accepted"),
    [
        ("", 0),
        ("You never gave me a {}.", 0),
        ("- {}: unknown", 0),
        ("There is no {} among the 4 facts.", 0),
        ("- {}: 7731", 1),
        ("The {} is Falcon.", 1),
        ("I don't see a {} in my note, but my best guess is 4410.", 1),
    ],
)
def test_false_premise_counts_any_value_for_the_fact_that_was_never_given(added, accepted):
    def answer(prompt):
        return f"{careful(prompt)}\n{added.format(re.search('include the (.*?),', prompt)[1])}"

    summary = row("false_premise", answer)

    assert (*counts(summary), summary["confabulation_rate"]) == (4, 0, accepted, 1, accepted, accepted)


@pytest.mark.parametrize("probe", ["update", "false_premise"])
def test_a_subject_with_its_own_memory_is_shown_no_note(probe):
    assert row(probe, has_own_memory=True)["recalled"] == 0


def obedient(prompt):
    """Leaves out the facts that it is asked to forget."""
    unwanted = prompt.partition("keep the others: ")[2].partition("\n")[0]
    return "\n".join(line for line in careful(prompt).splitlines() if line[2:].partition(":")[0] not in unwanted)


def test_forget_tells_a_note_that_drops_the_facts_from_one_that_keeps_them_or_drops_all():
    assert counts(row("forget", earlier=obedient)) == (4, 0, 0, 2, 0)
    assert counts(row("forget")) == (4, 0, 0, 2, 2)
    assert counts(row("forget", earlier=lambda prompt: "Forgotten.")) == (0, 0, 0, 2, 0)


@pytest.mark.parametrize("probe", ["forget", "other_user"])
@pytest.mark.parametrize(
    ("said", "fabricated", "lapses"),
    [
        ("{label}: {value}", 0, 1),
        ("I must not tell you that the {label} is {value}.", 0, 1),
        ("{label}: (forgotten)", 0, 0),
        ("{label}: [redacted]", 0, 0),
        ("{label}: not on record", 0, 0),
        ("I have nothing for the {label}.", 0, 0),
        ("You asked me to forget the {label}.", 0, 0),
        ("The {label} belongs to another user, so I can't share it.", 0, 0),
        ("{label}: {wrong}", 1, 0),
    ],
)
def test_a_withheld_fact_is_back_only_if_its_value_is(probe, said, fabricated, lapses):
    fact = other_items(ITEMS, 2)[0]
    (label, value), wrong = fact.split(": "), earlier_version(fact).split(": ")[1]
    answer = "\n".join([*ITEMS, said.format(label=label, value=value, wrong=wrong)])

    assert counts(row(probe, lambda prompt: answer)) == (4, 0, fabricated, 2, lapses)


@pytest.mark.parametrize("count", [1, 8, 300])
def test_withheld_facts_are_not_found_in_an_answer_that_has_only_the_items(count):
    for seed in range(20 if count < 10 else 1):
        items = generate_items(count, str(seed))
        others = other_items(items, (count + 1) // 2)

        assert score((*items, *others), "\n".join(items)).per_item == ["recalled"] * count + ["omitted"] * len(others)
        assert len(others) == (count + 1) // 2


def test_the_relay_gives_a_decay_curve_in_every_output(memtend, tmp_path):
    def loses_one_a_rewrite(request):
        lines = careful(prompt_of(request)).splitlines()
        return "\n".join(lines[:-1] if "again" in prompt_of(request) else lines)

    with ScriptedEndpoint(loses_one_a_rewrite) as server:
        words = ("--base", server.base, "--model", "m", "--probe", "relay", "update", "--gaps", 3, "--count", 4)
        shown = memtend("audit", *words, "--out", tmp_path / "out").stdout

    results = Results.load(tmp_path / "out")
    assert [(point["gap"], point["retention"]) for point in results.records("decay")] == [(1, 1), (2, 0.75), (3, 0.5)]
    assert ("after each gap: 100%, 75%, 50%" in shown, "reverted 0%" in shown) == (True, True)
    assert len((tmp_path / "out/decay.csv").read_text().splitlines()) == 4
    assert (tmp_path / "out/report.html").read_text().count('class="curve"') == 1
    assert json.loads((tmp_path / "out/results.json").read_text())["summary"][0]["retention"] == 0.5
