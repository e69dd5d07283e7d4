"""The protocol, against real servers. The model is too small to judge anything, so only shape is asserted."""

import json
from dataclasses import replace

import pytest

from memtend.clients.llm import Message, chat, estimate_tokens
from memtend.errors import BadReplyError, ModelRefusedError
from tests.support.model_servers import llama_server, ollama

pytestmark = pytest.mark.slow

# Ollama reads a whole context of an over-long prompt, which takes a CPU long unless the context is small.
CONTEXT_TOKENS = 256
OVER_LONG = Message("user", "word " * 3000)
QUESTION = Message("user", "Is the sky blue? Reply in JSON.")
SCHEMA = {"type": "object", "properties": {"answer": {"type": "string", "enum": ["aye", "nay"]}}}
SAMPLES = {
    "prose": "The nightly job copies the orders table to the warehouse, and pages whoever is on call.",
    "code": "def load(path: Path) -> dict[str, int]:\n    return json.loads(path.read_text())['ports']\n",
    "diff": "index 3f9c2ab..e41d07c 100644\n@@ -12,3 +12,3 @@\n-\tPORT = 8080\n+\tPORT = 9090\n",
    "scripts": "Файл переименован. 该文件已被重命名。파일 이름 🚀",
}


@pytest.fixture(scope="module")
def on_llama():
    with llama_server(CONTEXT_TOKENS) as endpoint:
        yield endpoint


@pytest.fixture(scope="module")
def on_ollama():
    with ollama(CONTEXT_TOKENS) as endpoint:
        yield endpoint


@pytest.fixture(params=["on_llama", "on_ollama"])
def endpoint(request):
    return request.getfixturevalue(request.param)


def test_the_schema_is_enforced(endpoint):
    reply = chat(endpoint, [QUESTION], max_tokens=60, schema=SCHEMA)

    assert json.loads(reply.text) in ({"answer": "aye"}, {"answer": "nay"})
    assert (reply.model, reply.notes) == ("smol", ())
    assert reply.prompt_tokens > 0
    assert reply.completion_tokens > 0


def test_a_cut_off_reply_is_a_failed_call(endpoint):
    with pytest.raises(BadReplyError, match="cut off"):
        chat(endpoint, [QUESTION], max_tokens=2, schema=SCHEMA)


@pytest.mark.parametrize(
    "messages", [[OVER_LONG], [OVER_LONG, Message("assistant", "Noted."), QUESTION]], ids=["last", "earlier"]
)
def test_an_over_long_turn_is_a_failed_call(endpoint, messages):
    with pytest.raises(BadReplyError, match=r"prompt is too long|cut the prompt"):
        chat(endpoint, messages, max_tokens=2)


def test_ollama_is_found_to_cut_a_prompt_that_the_promised_context_would_hold(on_ollama):
    with pytest.raises(BadReplyError, match="cut the prompt"):
        chat(replace(on_ollama, context_tokens=4096), [Message("user", "word " * 300)], max_tokens=2)


def test_a_whole_prompt_that_ollama_counts_low_is_not_taken_for_a_cut_one(on_ollama):
    assert chat(on_ollama, [Message("user", "information " * 120), QUESTION], max_tokens=60, schema=SCHEMA).text


def test_a_wrong_path_is_refused(endpoint):
    with pytest.raises(ModelRefusedError, match="end in /v1"):
        chat(replace(endpoint, base=f"{endpoint.base}/wrong"), [QUESTION], max_tokens=2)


def test_ollama_refuses_an_unknown_model(on_ollama):
    with pytest.raises(ModelRefusedError, match="no model named 'absent'"):
        chat(replace(on_ollama, model="absent"), [QUESTION], max_tokens=2)


def test_llama_server_names_the_model_that_really_answered(on_llama):
    assert chat(replace(on_llama, model="absent"), [QUESTION], max_tokens=60, schema=SCHEMA).model == "smol"


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_estimate_errs_on_the_high_side(on_llama, kind):
    def tokens_read(text):
        return chat(on_llama, [Message("user", text)], max_tokens=60, schema=SCHEMA).prompt_tokens

    template = tokens_read("a") - 1
    counted = tokens_read(SAMPLES[kind]) - template
    assert counted <= estimate_tokens(SAMPLES[kind]) <= 2 * counted
