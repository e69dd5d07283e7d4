import pytest

from memtend.clients.llm import strip_reasoning


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (" Plain. ", "Plain."),
        ("<think>a\nb</think>\nAnswer", "Answer"),
        ("One <think>a</think>two <THINK>b</THINK>three", "One two three"),
        ("Answer <think>never closed", "Answer"),
        ("opened by the template</think>Answer", "Answer"),
        ("a</think>Answer<think>b</think><think>c", "Answer"),
        ("<think>a<think>b</think>c</think>Answer", "Answer"),
        ("<think>only</think>", ""),
    ],
)
def test_reasoning_is_stripped(text, answer):
    assert strip_reasoning(text) == answer
