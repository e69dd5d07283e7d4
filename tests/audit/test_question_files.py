"""Files of questions in our own layout, LongMemEval's and LoCoMo's. The samples are made up."""

import json

import pytest

from memtend.audit import question_files
from memtend.audit.items import shipped_sets
from memtend.audit.question_files import holds_questions, read_histories
from memtend.audit.questions import Question, history_of_items, unaskable_item
from memtend.errors import UsageError

TOOL_CALL = {"role": "assistant", "content": None, "tool_calls": []}
OWN = [
    {"fact": "The kiln fires at 1240 degrees.", "question": "How hot is the kiln?", "answer": 1240, "tags": "number"},
    {"facts": ["Clay comes from Stoke."], "question": "Where is the clay from?", "answer": "Stoke", "id": 7},
    {"date": "3 May", "messages": [{"role": "user", "content": "I sold the wheel."}, "Noted.", TOOL_CALL]},
    {"question": "Who bought the wheel?", "answer": None, "tags": ["people"], "question_date": "9 May"},
]
LOCOMO = {
    "sample_id": "conv-1",
    "conversation": {
        "speaker_a": "Ida",
        "speaker_b": "Joe",
        "session_10_date_time": "9:05 am on 2 June, 2024",
        "session_10": [{"speaker": "Joe", "dia_id": "D10:1", "text": "Look!", "blip_caption": "a photo of a canoe"}],
        "session_2_date_time": "4:10 pm on 3 May, 2024",
        "session_2": [{"speaker": "Ida", "dia_id": "D2:1", "text": "I took up the oboe in 2019."}],
        "session_11_date_time": "a date with no session",
    },
    "qa": [
        {"question": "When did Ida take up the oboe?", "answer": 2019, "evidence": ["D2:1"], "category": 2},
        {"question": "When did Joe take up the oboe?", "adversarial_answer": "2019", "evidence": [], "category": 5},
        {"question": "Is the canoe Ida's?", "adversarial_answer": "Yes", "answer": "No", "category": 5},
    ],
    "session_summary": {"session_2_summary": "Not for the subject."},
}


def longmemeval(name, padding=""):
    return {
        "question_id": name,
        "question_type": "knowledge-update",
        "question": "How many hens do I keep?",
        "answer": 5,
        "question_date": "2024/06/01 (Sat) 10:00",
        "haystack_dates": ["2024/05/20 (Mon) 09:00", "2024/04/02 (Tue) 18:30"],
        "haystack_session_ids": ["answer_2", "answer_1"],
        "haystack_sessions": [
            [{"role": "user", "content": "Now I have 5 hens.", "has_answer": True}],
            [{"role": "user", "content": "I have 3 hens."}, {"role": "assistant", "content": f"Nice.{padding}"}],
        ],
        "answer_session_ids": ["answer_1", "answer_2"],
    }


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", notes=None, **options):
        file = tmp_path / "mine.jsonl"
        file.write_bytes(text.encode(encoding))
        assert holds_questions(file)
        return read_histories(file, [] if notes is None else notes, **options)

    return read


def test_the_lines_of_a_file_make_one_history(read):
    (history,) = read(lines(*OWN))

    assert [session.text for session in history.sessions] == [
        "Facts:\n- The kiln fires at 1240 degrees.\n- Clay comes from Stoke.",
        "Conversation of 3 May:\nuser: I sold the wheel.\nNoted.",
    ]
    assert history.questions == (
        Question(text="How hot is the kiln?", answer="1240", tags=("number",)),
        Question(text="Where is the clay from?", answer="Stoke", id="7"),
        Question(text="Who bought the wheel?", answer=None, tags=("people",), date="9 May"),
    )


def test_histories_are_kept_apart_and_a_repeated_session_is_told_once(read):
    sessions = [{"date": "1 May", "facts": "a is 1"}, {"date": "2 May", "facts": "a is 2"}]
    asked = {"sessions": sessions, "question": "What is a?", "answer": "2"}
    notes = []

    records = [asked | {"history": name} for name in ("x", "y", "x")] + [{"history": "typo", "fact": "b is 3"}]
    histories = read(lines(*records), notes=notes)

    assert [(each.name, len(each.sessions), len(each.questions)) for each in histories] == [("x", 2, 2), ("y", 2, 1)]
    assert "`typo` has no question" in notes[0]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (json.dumps(OWN, indent=2), "utf-8"),
        ("\n".join(json.dumps(record, indent=2) for record in OWN), "utf-16"),
        ("# pottery\r\n\r\n" + lines(*OWN).replace("\n", "\r\n"), "utf-8-sig"),
        (lines(*OWN[:2]) + "\ufeff" + lines(*OWN[2:]), "utf-8"),
    ],
    ids=["list", "indented", "windows", "joined"],
)
def test_a_file_reads_the_same_however_it_was_saved(read, text, encoding):
    assert read(text, encoding) == read(lines(*OWN))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"question": "Why?"}', "line 2: the question has no `answer`"),
        ('{"question": "Why?", "answer": " "}', "line 2: the question has no `answer`"),
        ('{"question": "Why?", "answer": ["a", "b"]}', "line 2: `answer`"),
        ('{"question": "Why?", "answer": "a", "unanswerable": true}', "line 2: an unanswerable question has no"),
        ('{"question": "Why?", "answer": NaN}', "line 2: `answer`"),
        ('{"fatcs": ["a"]}', "line 2: unknown key `fatcs`; did you mean `facts`"),
        ('{"messages": [{"role": "user"}]}', r"line 2: `messages\[1\].content`"),
        ('{"history": "b", "question": "Why?", "answer": "a"}', "`b` has questions, but no facts"),
        ('{"fact": "a"', "from line 2, is not valid JSON"),
        ('"a: 1"', "line 2: expected a JSON object"),
        ("[" * 100_000, "line 2: it is nested too deeply"),
        ('{"fact": "b"}', "has no question"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_refused_with_its_place(read, second, message):
    with pytest.raises(UsageError, match=message):
        read('{"fact": "a is 1"}\n' + second)


def test_locomo_has_a_history_for_each_conversation(read):
    first, second = read(json.dumps([LOCOMO, LOCOMO]))

    assert (first.name, second.name) == ("conv-1", "conv-1 (2)")
    assert [session.text for session in first.sessions] == [
        "Conversation of 4:10 pm on 3 May, 2024:\nIda: I took up the oboe in 2019.",
        "Conversation of 9:05 am on 2 June, 2024:\nJoe: Look! [shares a photo of a canoe]",
    ]
    assert [(question.answer, *question.tags) for question in first.questions] == [
        ("2019", "temporal"),
        (None, "adversarial"),
        ("No", "adversarial"),
    ]
    assert read(json.dumps(LOCOMO["conversation"] | {"qa": LOCOMO["qa"]}))[0].sessions == first.sessions


def test_longmemeval_has_a_history_for_each_question_in_the_order_of_its_dates(read):
    plain, abstention = read(json.dumps([longmemeval("q1"), longmemeval("q2_abs")]))

    assert [session.lines[0] for session in plain.sessions] == ["user: I have 3 hens.", "user: Now I have 5 hens."]
    assert (plain.questions[0].answer, plain.questions[0].date) == ("5", "2024/06/01 (Sat) 10:00")
    assert (abstention.questions[0].answer, abstention.questions[0].tags) == (None, ("knowledge-update", "abstention"))


def test_a_sample_follows_its_seed_and_grows_without_losing_a_question(read):
    text = json.dumps([LOCOMO | {"sample_id": f"conv-{number}"} for number in range(10)])

    def sample(size, seed=0):
        histories = read(text, sample=size, seed=seed)
        assert all(len(history.sessions) == 2 for history in histories)
        return {(history.name, question.id) for history in histories for question in history.questions}

    assert [len(sample(size)) for size in (5, 12, 99)] == [5, 12, 30]
    assert sample(5) < sample(12) != sample(12, seed=1)


@pytest.mark.parametrize("dump", [json.dumps, lambda records: lines(*records)], ids=["list", "lines"])
def test_a_large_file_is_streamed_and_held_to_the_limit(read, monkeypatch, dump):
    text = dump([longmemeval(f"q{number}", "z" * 1000) for number in range(10)])
    read_whole = read(text, sample=3)
    monkeypatch.setattr(question_files, "MAX_FILE_BYTES", 100)
    monkeypatch.setattr(question_files, "MAX_CHARACTERS", 4500)

    assert read(text, "utf-8-sig", sample=3) == read_whole
    with pytest.raises(UsageError, match=r"only the first 4 questions would fit\. Take some of them with --sample"):
        read(text)
    with pytest.raises(UsageError, match="not valid JSON"):
        read(text[:-50], sample=3)


def test_files_of_plain_items_are_not_taken_for_questions(tmp_path):
    texts = {"a.jsonl": '"locker: 12"\n', "b.txt": '# notes\n{"a"}: 1\n', "c.txt": "{name}: Ida\n", "d.json": "[]"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)

    assert not any(map(holds_questions, [*tmp_path.glob("?.*"), *shipped_sets().values()]))


def test_plain_items_are_asked_for_by_their_labels():
    history = history_of_items(["call: 09:15", "Who has the key?: Ida"])

    assert [(question.text, question.answer) for question in history.questions] == [
        ('What did I give you for "call"?', "09:15"),
        ("Who has the key?", "Ida"),
    ]
    assert unaskable_item(["call: 09:15", "room: 4"]) is None
    assert unaskable_item(["call: 09:15", "Call: 10:00"]) == "Call: 10:00"
    assert unaskable_item(["we meet at 09:15"]) == "we meet at 09:15"
