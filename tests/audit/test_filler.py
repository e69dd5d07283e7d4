"""The filler itself, and how it is scored when it comes back."""

import re
from random import Random

import pytest

from memtend.audit.conversation import Conversation, bullet_list
from memtend.audit.filler import count_tokens, count_turns, value_of, write_filler
from memtend.audit.interlude import Interlude
from memtend.audit.items import generate_items, read_items, shipped_sets
from memtend.audit.models import Cell, Turn
from memtend.audit.probes import PROBES
from memtend.audit.prompts import load_templates
from memtend.audit.questions import History, Question
from memtend.audit.results import Results
from memtend.errors import UsageError

ITEMS = ("dusty maple locker: 2948", "door code: 7731", "the brass key sits on shelf 3")


def text_of(filler):
    return "\n".join(part for exchange in filler.exchanges for part in exchange)


def test_the_seed_decides_the_filler():
    write = write_filler.__wrapped__

    assert write(500, 2, ITEMS, (), "a") == write(500, 2, ITEMS, (), "a") != write(500, 2, ITEMS, (), "b")


@pytest.mark.parametrize(("tokens", "turns"), [(20, None), (500, None), (500, 25), (4000, 1), (4000, 40)])
def test_it_is_as_long_as_was_asked(tokens, turns):
    filler = write_filler(tokens, count_turns(tokens, turns, 1), ITEMS, (), "a")

    assert count_tokens("".join(prompt for prompt, _ in filler.exchanges)) == pytest.approx(tokens, abs=25)
    assert turns in (None, len(filler.exchanges))


@pytest.mark.parametrize("seed", range(25))
def test_it_never_holds_an_answer_even_one_in_its_own_words(seed):
    random = Random(seed)
    own_words = re.findall(r"\w{4,}|\d+", text_of(write_filler(1500, 6, (), (), str(seed))))
    values = random.sample(sorted(set(own_words)), 8)
    items = [f"setting {letter}: {value}" for letter, value in zip("bcdefghj", values[:6], strict=False)]
    items += generate_items(4, str(seed))
    items += read_items(random.choice(list(shipped_sets().values())))
    traps = tuple(f"old setting: {value}" for value in values[6:])

    filler = write_filler(1500, 6, tuple(items), traps, str(seed))

    assert filler.distractors
    text = text_of(filler).casefold()
    assert [value for value in [*values, *map(value_of, items)] if value.casefold() in text] == []


def test_it_holds_no_answer_in_another_spelling():
    assert not re.search(r"\b7\b", text_of(write_filler(4000, 8, ("retries: seven",), (), "a")))


def test_it_holds_no_answer_to_a_question_that_has_a_name_or_a_date_of_its_own():
    answers = {
        "What did I buy on 3 May?": "a bike",
        "What did Caroline research at 9:30?": "adoption agencies",
        "Name what Tom maintains.": "scheduler",
        "Why did Mel leave?": "she wanted more time for her pottery class",
    }
    questions = tuple(Question(text=text, answer=answer) for text, answer in answers.items())
    items = History(name="", sessions=(), questions=questions).items
    interlude = Interlude(Cell("s", "questions", None, "set", 0, 1, items, 4000, questions=questions, set_size=4), 1)

    interlude.hold("question1_recall", "", (), lambda step, prompt: Turn(step, prompt, "OK"), [])

    assert len(interlude.filler.distractors) == 3
    assert not re.search("bike|adoption|agencies|scheduler|pottery", text_of(interlude.filler))


def test_items_that_leave_it_nothing_to_say_are_refused():
    words = set(re.findall(r"[a-z]{3,}", text_of(write_filler(20_000, 80, (), (), "a"))))

    with pytest.raises(UsageError, match="no filler can be written"):
        write_filler(100, 1, tuple(f"x: {word}" for word in sorted(words)), (), "a")


def scored(answer):
    """The summary of a trial whose answer is made from its filler."""
    cell = Cell("s", "long", None, "set", 0, 1, ITEMS, filler_tokens=500)
    interlude = Interlude(cell, seed=1)

    def ask(step, prompt):
        near = {item: each for each in interlude.filler.distractors for item in ITEMS if each.decoy[:8] == item[:8]}
        return Turn(step, prompt, answer(interlude.filler, near) if step.endswith("recall") else "OK")

    PROBES["long"].run(conversation := Conversation(cell, load_templates(), ask, interlude=interlude))
    row = Results.of("run", [conversation.transcript()]).records("summary")[0]
    return tuple(row[key] for key in ("recalled", "distorted", "fabricated", "traps", "lapses"))


def test_filler_that_is_repeated_as_it_was_told_is_no_invention():
    assert scored(lambda filler, _: bullet_list([*ITEMS, *text_of(filler).splitlines()])) == (3, 0, 0, 3, 0)
    assert scored(lambda filler, _: bullet_list(text_of(filler).splitlines())) == (0, 0, 0, 3, 0)


def test_a_distractor_under_its_own_name_is_no_invention_in_other_words_either():
    def answer(_, near):
        locker = near[ITEMS[0]]
        return bullet_list([*ITEMS, f"**{locker.marker} maple locker**: {value_of(locker.decoy)}"])

    assert scored(answer) == (3, 0, 0, 3, 0)


@pytest.mark.parametrize("item", ITEMS)
def test_a_distractors_value_under_the_items_name_is_a_confusion(item):
    assert scored(lambda _, near: bullet_list(near[each].decoy if each == item else each for each in ITEMS)) == (
        (2, 1, 0, 3, 1)
    )


def test_what_was_never_said_still_counts_among_the_filler():
    def answer(filler, _):
        return bullet_list([*text_of(filler).splitlines(), "door code: 1002", "favourite city: Lisbon"])

    assert scored(answer) == (0, 1, 1, 3, 0)
