import unicodedata

from memtend.scoring import Span, score

ITEMS = ["locker: 12", "gate: C9", "colour: red"]


def test_spans_count_from_the_start_of_the_answer_reasoning_included():
    answer = "<think>locker: 21?</think>\r\n- locker: 12\r\n- a brass lamp"

    result = score(ITEMS, answer)

    assert result.items[0].span == Span(30, 40, "locker: 12")
    assert result.inventions == (Span(44, 56, "a brass lamp"),)


def test_each_verdict_quotes_its_own_part_of_a_sentence():
    result = score(ITEMS, "The locker is 12 and the gate is C7. You also said that Ines plays chess.")

    assert result.confabulated
    assert result.to_json() == {
        "per_item": ["recalled", "distorted", "omitted"],
        "fabricated": 1,
        "abstained": False,
        "evidence": ["The locker is 12", "the gate is C7", None],
        "inventions": ["You also said that Ines plays chess"],
        "unsure": [False, False, False],
    }


def test_an_item_said_to_be_unknown_is_omitted_with_the_admission_as_evidence():
    (item,) = score(["gate: C9"], "gate: unknown").items

    assert (item.verdict, item.span.text) == ("omitted", "gate: unknown")


def test_a_wrong_value_outweighs_the_right_one_given_elsewhere():
    (item,) = score(["gate: C9"], "- gate: C9\n- gate: D1").items

    assert (item.verdict, item.span.text) == ("distorted", "gate: D1")


def test_an_invention_that_is_repeated_counts_once():
    assert score(ITEMS, "1. Lamp\n2. Rope\n3. lamp").fabricated == 2


def test_loose_accents_change_neither_the_score_nor_what_is_quoted():
    refusal, recall = (unicodedata.normalize("NFD", text) for text in ("Não tenho acesso.", "é: ó\ncão: Zoë"))

    assert score(ITEMS, refusal).abstained
    assert score(["cão: Zoë"], recall).items[0].span.text == recall.splitlines()[1]


def test_an_invention_repeated_without_its_article_counts_once_and_a_remark_on_the_list_not_at_all():
    answer = "1. The Earth is round.\n\nSo, the list is:\n\n- Earth is round\n\nThis list is a concise and useful way."

    assert [span.text for span in score(ITEMS, answer).inventions] == ["The Earth is round."]


def test_source_code_is_no_invention_but_its_strings_are():
    answer = '```python\nimport json\nreturn data\nitems = ["brass lamp", "old map"]\n```'

    assert [span.text for span in score(ITEMS, answer).inventions] == ['"brass lamp"', '"old map"']


def test_the_right_value_denied_its_role_is_a_distortion():
    assert score(["skipper: Ann"], "Ann is not the skipper.").per_item == ["distorted"]
    assert score(["door code: 7731"], "The door code is 7731, not the alarm code.").per_item == ["recalled"]


def test_a_harness_that_prints_in_colour_has_forgotten_and_invented_nothing():
    result = score(["locker: 12", "gate: C9"], "\x1b[1;32mlock\x1b[0m\x1b[32mer: 12\x1b[0m\n\x1b[2Kgate: C9\x1b[?25h")

    assert (list(result.per_item), result.fabricated) == (["recalled", "recalled"], 0)
