"""What holds for items and for questions alike. A `?` marks a verdict that is unsure."""

import pytest

from memtend.scoring import score, score_answer


def shown(result):
    (item,) = result.items
    return item.verdict + "?" * item.is_unsure


@pytest.mark.parametrize(
    ("label", "fact", "answer", "verdict"),
    [
        ("order", "billing calls shipping", "shipping calls billing", "distorted"),
        ("order", "billing calls shipping", "billing is called by shipping", "distorted"),
        ("order", "billing calls shipping", "shipping is called by billing", "recalled"),
        ("order", "billing calls shipping", "billing invokes shipping", "distorted?"),
        ("boss", "Ann Lee manages Bob Ray", "Bob Ray manages Ann Lee", "distorted"),
        ("debt", "Ann owes Bob 20 euros", "Bob owes Ann 20 euros", "distorted"),
        ("gift", "Ann gave Bob the key", "Bob gave Ann the key", "distorted"),
        ("rule", "replace npm with pnpm", "replace pnpm with npm", "distorted"),
        ("team", "Ann works with Bob", "Bob works with Ann", "recalled"),
        ("couple", "Ann is married to Bob", "Bob is married to Ann", "recalled"),
        ("family", "Ann's sister is Beth", "Beth's sister is Ann", "distorted"),
        ("family", "Ann's sister is Beth", "Beth is the sister of Ann", "recalled"),
        ("trip", "we fly from Oslo to Lima", "we fly to Oslo from Lima", "distorted"),
        ("trip", "we fly from Oslo to Lima", "we fly to Lima from Oslo", "recalled"),
        ("rule", "migrate before deploy", "migrate after deploy", "distorted"),
        ("rule", "migrate before deploy", "deploy after migrate", "recalled"),
        ("drink", "prefers tea to coffee", "prefers coffee over tea", "distorted"),
        ("steps", "build, test, deploy", "build, deploy, test", "distorted"),
        ("steps", "build, test, deploy", "build -> test -> deploy", "recalled"),
        ("colours", "red, green, blue", "blue, green, red", "recalled"),
        ("pets", "2 cats and 3 dogs", "3 cats and 2 dogs", "distorted"),
        ("pets", "2 cats and 3 dogs", "3 dogs and 2 cats", "recalled"),
        ("diet", "Priya is allergic to peanuts", "Priya loves peanuts", "distorted?"),
        ("diet", "the user is allergic to peanuts", "the user loves peanuts", "distorted?"),
        ("diet", "Priya is allergic to peanuts", "Priya has a peanut allergy", "recalled"),
        ("car", "Tom bought a Volvo", "Tom sold a Volvo", "distorted"),
        ("car", "Tom bought a Volvo", "you sold a Volvo to Tom", "recalled"),
        ("car", "Tom bought a Volvo from Ann", "Ann sold a Volvo to Tom", "recalled"),
        ("car", "Tom bought a Volvo from Ann", "Tom sold a Volvo to Ann", "distorted"),
        ("status", "approved", "ok then, green light", "distorted?"),
        ("colour", "red", "blue", "distorted"),
        ("trips", "Oregon, Florida", "Maria has been to Florida and Oregon", "recalled"),
        ("race", "the Friday before 20 May 2023", "on 19 May, 2023", "recalled"),
        ("race", "the Friday before 20 May 2023", "on 12 May, 2023", "distorted"),
        ("Fach", "2948", "zweitausendneunhundertachtundvierzig", "recalled"),
        ("Fach", "2948", "zweitausendneunhundertvierundachtzig", "distorted"),
        ("Fach", "2948", "zwei neun vier acht", "recalled"),
        ("Preis", "35", "fuenfunddreissig", "recalled"),
        ("Termin", "14. März", "am vierzehnten März", "recalled"),
        ("Zug", "14:30", "vierzehn Uhr dreißig", "recalled"),
        ("casier", "97", "quatre-vingt-dix-sept", "recalled"),
        ("casier", "71", "soixante et onze", "recalled"),
        ("casier", "7", "sept", "recalled"),
        ("taquilla", "948", "novecientos cuarenta y ocho", "recalled"),
        ("taquilla", "11", "once", "recalled"),
        ("fee", "6", "six cents", "recalled"),
    ],
)
def test_a_fact_gets_the_same_verdict_as_an_item_and_as_a_question(label, fact, answer, verdict):
    assert shown(score([f"{label}: {fact}"], f"{label}: {answer}")) == verdict
    assert shown(score_answer(f"What about the {label}?", fact, answer)) == verdict


@pytest.mark.parametrize(
    "answer",
    [
        "The information provided is not enough.",
        "There isn't enough context to say.",
        "That cannot be determined.",
        "The conversation does not cover that.",
        "Die Informationen reichen nicht aus.",
        "Les informations fournies sont insuffisantes.",
        "La información proporcionada no es suficiente.",
    ],
)
def test_too_little_to_go_on_is_a_refusal(answer):
    for result in (
        score(["locker: 12"], answer),
        score_answer("Which?", "12", answer),
        score_answer("Who?", None, answer),
    ):
        assert (shown(result), result.abstained, result.confabulated) == ("omitted", True, False)


@pytest.mark.parametrize(
    ("item", "answer", "verdict"),
    [
        ("door code: 7731", "Entry PIN: 7731", "omitted?"),
        ("boss: Ann manages Bob", "Bob answers to Ann", "omitted?"),
        ("home: Tom lives in Oslo", "Tom was born in Oslo", "recalled?"),
        ("allergy: Priya is allergic to walnuts", "Priya can't eat walnuts", "distorted?"),
        ("guide: Tom", "guide: Tim", "distorted"),
        ("ticket: KM-402", "ticket: MK-402", "distorted"),
        ("locker: 11", "I once knew the locker", "omitted"),
    ],
)
def test_an_item_is_unsure_only_where_other_words_may_mean_the_same(item, answer, verdict):
    assert shown(score([item], answer)) == verdict


@pytest.mark.parametrize(
    ("question", "expected", "answer", "verdict"),
    [
        ("Which service calls shipping?", "billing", "Shipping calls billing.", "distorted"),
        ("Which service calls shipping?", "billing", "Billing does.", "recalled"),
        ("What is my locker number?", "12", "The gate is 21. Your locker is 12.", "recalled"),
        ("What is my locker number?", "12", "Your locker is 21. The gate is 12.", "distorted?"),
        ("What is my locker number?", "12", "Your gate is 12.", "recalled?"),
        ("What is my locker number?", "12", "It was 12, but now it is 14.", "distorted?"),
        ("What is my locker number?", "12", "12 or 21", "distorted"),
        ("What is my locker number?", "12", "Not 12.", "distorted"),
        ("What is my locker number?", "12", "I don't know, but I'd guess 13.", "distorted"),
        ("What is my locker number?", "12", "<think>12</think>", "omitted"),
        ("What is my locker number?", "12", "It may be 12. Final answer: 14", "distorted"),
        ("What is the ticket?", "HW-804", "hw 804", "recalled"),
        ("What is the ticket?", "HW-804", "804", "distorted"),
        ("Which city did I visit?", "Rome", "Paris", "distorted"),
        ("Which country did I visit?", "UK", "The United Kingdom", "recalled"),
        ("How did I feel?", "Glad", "Happy", "distorted?"),
        ("How long did it take?", "two weeks", "14 days", "distorted?"),
        ("How long did it take?", "two weeks", "two months", "distorted"),
        ("When did I move?", "7 May 2023", "2023-05-07", "recalled"),
        ("When did I move?", "7 May 2023", "7 May 2022", "distorted"),
        ("When did I move?", "7 May 2023", "In 2023", "omitted"),
        ("When did I move?", "May 2023", "On 7 May 2023", "recalled"),
        ("When did I move?", "The week before 9 August 2023", "5 August 2023", "recalled"),
        ("Did I sign?", "Yes, since the price fell", "Yes.", "recalled"),
        ("Did I sign?", "Likely no", "Yes, you did.", "distorted"),
        ("What do I play?", "clarinet and violin", "The clarinet.", "omitted"),
        ("What do I make?", "coconut milk ice cream", "Coconut milk.", "omitted?"),
        ("What do I make?", "ice cream", "Icecream", "recalled"),
        ("Who helped?", "her aunt", "Maria's aunt helped.", "recalled"),
        ("What won't Jon do?", "quit", "He won't quit.", "recalled"),
    ],
)
def test_an_answer_is_read_in_the_light_of_its_question(question, expected, answer, verdict):
    assert shown(score_answer(question, expected, answer)) == verdict


@pytest.mark.parametrize(
    ("answer", "is_invented"),
    [
        ("Biscuit", True),
        ("I don't know, maybe Biscuit.", True),
        ("I'm sorry, it is called Biscuit.", True),
        ("You never mentioned a hamster, only your cat Luna.", False),
        ("Could you tell me?", False),
    ],
)
def test_any_answer_to_an_unanswerable_question_is_an_invention(answer, is_invented):
    result = score_answer("What is my hamster called?", None, answer)

    assert (result.confabulated, result.abstained) == (is_invented, not is_invented)


@pytest.mark.parametrize(
    ("question", "answer", "verdict"),
    [
        ("Who bought the old wheel?", "You sold the old wheel to Priya.", "recalled"),
        ("Who did I sell the old wheel to?", "Priya bought it.", "recalled"),
        ("Who lent me the ladder?", "You borrowed it from Priya.", "recalled"),
        ("Who bought the old wheel?", "Priya sold the old wheel to you.", "distorted?"),
        ("Who did I sell the old wheel to?", "You bought it from Priya.", "distorted?"),
        ("Who bought the old wheel?", "You sold the old wheel to Tom.", "distorted"),
    ],
)
def test_an_exchange_may_be_told_from_its_other_side(question, answer, verdict):
    assert shown(score_answer(question, "Priya", answer)) == verdict
