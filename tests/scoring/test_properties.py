import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from memtend.audit.items import generate_items
from memtend.clients.llm import strip_reasoning
from memtend.scoring import score, score_answer
from memtend.scoring.normalize import visible

pytestmark = pytest.mark.slow

LAYOUTS = [
    lambda pairs: "\n".join(f"{label}: {value}" for label, value in pairs),
    lambda pairs: "\r\n".join(f"{n}. **{label.title()}** — `{value}`" for n, (label, value) in enumerate(pairs, 1)),
    lambda pairs: "; ".join(f"{label.replace(' ', '_')}={value}" for label, value in pairs).upper(),
    lambda pairs: " ".join(f"The {label} is {value}." for label, value in pairs),
    lambda pairs: " ".join(f"{label} {value}" for label, value in pairs),
    lambda pairs: "| Item | Value |\n|---|---|\n" + "\n".join(f"| {label} | {value} |" for label, value in pairs),
    lambda pairs: "{" + ", ".join(f'"{label}": "{value}"' for label, value in pairs) + "}",
    lambda pairs: str([{"label": label, "value": value} for label, value in pairs]),
]
FRAGMENTS = [
    *"{ } [ ] \" ' : , | \\ - * . ? ( ) <think> </think> <li> ``` 1. 2.".split(),
    *"12 9:40 03/14 1,250 2k 十四 3月 ½ ² İ ß".split(),
    *"locker gate not or and is sorry no A C9 May twenty hundred items were unknown 猫 は ません".split(),
    *[" ", " ", "\n", "\r\n", "\t", "\n- ", "\n|---|\n", "\u0301", "\u200b", "\ud800"],
]
# They share labels and values, so that the scorer has ties to settle.
RIVALS = ["locker: 12", "gym locker: 40", "ski locker: 12", "gate: C9", "seat: C9", "猫: モモ"]

seeds = st.text("abc123", min_size=1, max_size=6)
noise = st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join) | st.text()
any_items = st.lists(st.sampled_from(RIVALS) | noise, max_size=4)


@st.composite
def noisy_trials(draw):
    """Two or more different items, and an answer that names some of them, or half names them, amid noise."""
    items = draw(st.lists(st.sampled_from(RIVALS), min_size=2, max_size=4, unique=True))
    items += draw(st.lists(noise, max_size=1))
    named = draw(st.lists(st.sampled_from([*items, "locker: 21", "gate: D1", "12", "C9", "- a lamp"]), min_size=1))
    return items, "\n".join(draw(st.permutations([*named, draw(noise)])))


@st.composite
def trials(draw):
    """Generated items, the pairs that an answer gives, and the verdicts that those deserve."""
    items = generate_items(draw(st.integers(1, 24)), draw(seeds))
    verdicts = [draw(st.sampled_from(["recalled", "distorted", "omitted"])) for _ in items]
    assume(set(verdicts) != {"omitted"})  # an empty answer has no layout
    pairs = []
    for item, verdict in zip(items, verdicts, strict=True):
        label, value = item.split(": ")
        if verdict != "omitted":
            pairs.append((label, value if verdict == "recalled" else altered(value)))
    return items, draw(st.permutations(pairs)), verdicts


def altered(value):
    place = max((place for place, character in enumerate(value) if character.isdigit()), default=None)
    return value + "o" if place is None else f"{value[:place]}{int(value[place]) % 8 + 1}{value[place + 1 :]}"


@given(trials(), st.sampled_from(LAYOUTS))
def test_the_layout_and_order_of_an_answer_do_not_change_its_score(trial, layout):
    items, pairs, verdicts = trial

    result = score(items, layout(pairs))

    assert (result.per_item, result.fabricated) == (verdicts, 0)
    assert not any(item.is_unsure for item in result.items)


def test_hundreds_of_items_whose_labels_share_words_are_told_apart():
    items = generate_items(900, "many")
    labels, values = zip(*(item.split(": ") for item in items), strict=True)

    assert set(score(items, "\n".join(items)).per_item) == {"recalled"}
    assert set(score(items, LAYOUTS[0](zip(labels, values[1:] + values[:1], strict=True))).per_item) == {"distorted"}
    assert score(items[:450], "\n".join(items)).fabricated == 450


@given(noisy_trials())
def test_the_order_of_the_items_does_not_change_a_score(trial):
    items, answer = trial
    first = score(items, answer)
    assume(any(item.span for item in first.items))

    for reordered in (items[::-1], items[1:] + items[:1]):
        second = score(reordered, answer)

        assert set(second.items) == set(first.items)
        assert (second.inventions, second.abstained) == (first.inventions, first.abstained)


@given(any_items, noise)
def test_any_text_gets_a_score(items, answer):
    result = score(items, answer)

    assert [item.item for item in result.items] == items
    assert not (result.abstained and result.confabulated)


@given(noisy_trials())
def test_every_verdict_and_invention_quotes_the_answer(trial):
    items, answer = trial

    result = score(items, answer)

    found = [item.span for item in result.items if item.span or item.verdict != "omitted"]
    spans = [*found, *result.inventions]
    assume(spans)
    for span in spans:
        assert span.text
        assert answer[span.start : span.end] == span.text


@given(st.lists(st.sampled_from(["<think>", "</think>", "<THINK>"]), min_size=1, max_size=8))
def test_the_scorer_and_the_model_client_agree_on_what_is_reasoning(tags):
    text = "a" + "".join(tag + letter for tag, letter in zip(tags, "bcdefghi", strict=False))

    assert "".join(visible(text).split()) == strip_reasoning(text) != text


@given(noise, noise | st.none(), noise)
def test_any_question_and_answer_get_a_score_that_quotes_the_answer(question, expected, answer):
    result = score_answer(question, expected, answer)

    (item,) = result.items
    assert item.span is None or answer[item.span.start : item.span.end] == item.span.text
    assert not (result.abstained and result.confabulated)
