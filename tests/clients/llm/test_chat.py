"""Requests that go through, and replies that only look as if they had."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from memtend.clients.llm import Endpoint, Message, Reply, chat
from memtend.errors import BadReplyError, ModelDownError, ModelRefusedError, NoAnswerError
from tests.support.endpoint import MODERATED, OUTPUT_LIMIT, Response, ScriptedEndpoint, completion, halving

SCHEMA = {"type": "object", "properties": {"ok": {"type": "boolean"}}}


@pytest.fixture
def server():
    with ScriptedEndpoint() as server:
        yield server


@pytest.fixture
def ask(server, request):
    def ask(text="Hello", *, context_tokens=4096, **options):
        # Ports are reused and accepted forms remembered, so each test has a model of its own.
        endpoint = Endpoint(server.base, request.node.name, context_tokens=context_tokens)
        return chat(endpoint, [Message("user", text)], max_tokens=50, **options)

    return ask


def rejection(message, status=400, **fields):
    return Response(status, {"error": {"message": message, **fields}})


def json_modes(server):
    return [request.get("response_format", {}).get("type") for request in server.requests]


def test_a_plain_exchange(server):
    usage = {"prompt_tokens": 9, "completion_tokens": 2}
    server.script = lambda _: completion("<think>hm</think> Hi", model="loaded", usage=usage)

    reply = chat(Endpoint(server.base, "asked"), [Message("user", "Hello")], max_tokens=50)

    assert reply == Reply("Hi", "loaded", 9, 2)
    messages = [{"role": "user", "content": "Hello"}]
    assert server.requests == [{"model": "asked", "messages": messages, "max_tokens": 50, "temperature": 0}]


def test_the_key_is_read_at_each_call(server, ask, monkeypatch):
    monkeypatch.delenv("MEMTEND_API_KEY", raising=False)
    ask()
    monkeypatch.setenv("MEMTEND_API_KEY", "sk-1")
    ask()
    assert [headers["Authorization"] for headers in server.headers] == [None, "Bearer sk-1"]


def test_undecodable_bytes_in_a_prompt_are_replaced(server, ask):
    ask("café " + b"\xff".decode(errors="surrogateescape"))
    assert server.requests[0]["messages"][0]["content"] == "café ?"


def test_a_schema_is_sent_strict_at_every_depth(server, ask):
    ask(schema={"type": "object", "properties": {"all": {"type": "array", "items": SCHEMA}}}, schema_name="v")

    sent = server.requests[0]["response_format"]["json_schema"]
    assert (sent["name"], sent["strict"], sent["schema"]["required"]) == ("v", True, ["all"])
    inner = sent["schema"]["properties"]["all"]["items"]
    assert inner == SCHEMA | {"required": ["ok"], "additionalProperties": False}
    assert "required" not in SCHEMA


@pytest.mark.parametrize(
    "refusal",
    [
        rejection("response_format is not supported"),
        Response(422, "Unprocessable"),
        rejection("invalid JSON schema in format", 500),
        Response(200, {"error": "'response_format.type' must be 'text'"}),
    ],
)
def test_json_modes_are_tried_in_turn_and_the_accepted_one_is_remembered(server, ask, refusal):
    server.script = lambda request: refusal if "response_format" in request else {"ok": True}

    replies = [ask(schema=SCHEMA), ask(schema=SCHEMA)]

    assert json_modes(server) == ["json_schema", "json_object", None, None]
    assert '"ok"' in server.requests[-1]["messages"][0]["content"]
    assert all("schema" in reply.notes[0] for reply in replies)


def test_a_form_that_did_not_help_is_not_remembered(server, ask):
    server.script = lambda _: rejection("bad request")
    with pytest.raises(BadReplyError, match="bad request"):
        ask(schema=SCHEMA)
    server.script = lambda _: {"ok": True}

    assert ask(schema=SCHEMA).notes == ()
    assert json_modes(server)[-1] == "json_schema"


def test_parameters_change_only_when_the_server_names_them(server, ask):
    def reasoning_model(request):
        refused = [name for name in ("max_tokens", "temperature") if name in request]
        return rejection("Unsupported.", param=refused[0]) if refused else {"ok": True}

    server.script = reasoning_model
    ask(schema=SCHEMA)
    reply = ask(schema=SCHEMA)

    assert json_modes(server) == ["json_schema"] * 4
    assert server.requests[-1]["max_completion_tokens"] == 50
    assert reply.notes == ("The server refused temperature 0 and used its own.",)


def test_an_overflow_that_names_the_limit_is_not_sent_again(server, ask):
    server.script = lambda _: rejection("'max_tokens' is too large: the maximum context length is 2048")
    with pytest.raises(BadReplyError, match="too long"):
        ask(schema=SCHEMA)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("response", "complaint"),
    [
        (completion(None), "empty"),
        (completion(" \n"), "empty"),
        (completion("<think>the answer is 4"), "only reasoning"),
        (completion("", reasoning='{"ok": true}'), "only reasoning"),
        (completion(None, refusal="I cannot."), "declined: I cannot."),
        (completion("Half a", finish_reason="length"), "cut off"),
        (completion("Half a", finish_reason="content_filter"), "cut off"),
        (Response(body="<html>Welcome</html>"), "not send a chat reply"),
        (Response(body={"choices": []}), "not send a chat reply"),
        (Response(body="[" * 100_000), "not send a chat reply"),
        (Response(body=b"\xff\xfe"), "not send a chat reply"),
        (Response(body="plain", headers={"Content-Encoding": "gzip"}), "decompressed"),
        (completion("x" * 5 * 2**20), "more than 4 MiB"),
    ],
)
def test_an_unusable_reply_is_a_failed_call(server, ask, response, complaint):
    server.script = lambda _: response
    with pytest.raises(BadReplyError, match=complaint):
        ask()


def test_content_may_come_in_parts(server, ask):
    parts = [{"type": "thinking", "text": "hm"}, {"type": "text", "text": "Hi"}]
    server.script = lambda _: completion(parts)
    assert ask().text == "Hi"


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_json_filed_under_reasoning_counts_only_when_it_is_whole(server, ask, field):
    server.script = lambda _: completion("", **{field: '{"ok": true}'})
    assert ask(schema=SCHEMA).text == '{"ok": true}'

    server.script = lambda _: completion("", **{field: 'Perhaps {"ok": true}'})
    with pytest.raises(BadReplyError):
        ask(schema=SCHEMA)


def test_json_may_quote_a_think_tag(server, ask):
    server.script = lambda _: {"reason": "It strips </think> now."}
    assert json.loads(ask(schema=SCHEMA).text) == {"reason": "It strips </think> now."}


@pytest.mark.parametrize(
    ("words", "context", "read"),
    [(6000, 4096, 4096), (6000, 4096, 24), (3000, 2048, 24), (3100, 3000, 3000), (4300, 32768, 4096)],
)
def test_a_truncated_prompt_is_noticed(server, ask, words, context, read):
    server.script = lambda _: completion("Hi", usage={"prompt_tokens": read})
    with pytest.raises(BadReplyError, match="cut the prompt"):
        ask("word " * words, context_tokens=context)


@pytest.mark.parametrize(
    ("text", "read"),
    [
        pytest.param("word " * 1500, 1, id="constant count"),
        pytest.param("word " * 6000, 0, id="no count"),
        pytest.param("word " * 6000, 6010, id="larger context than configured"),
        pytest.param("информация " * 2000, 2010, id="frugal tokenizer"),
    ],
)
def test_a_whole_prompt_is_not_taken_for_a_truncated_one(server, ask, text, read):
    server.script = lambda _: completion("Hi", usage={"prompt_tokens": read})
    assert ask(text).text == "Hi"


@pytest.mark.parametrize(
    ("words", "promised", "script"),
    [
        pytest.param(4200, 4096, halving(4096, keep=5), id="2051 of 4096"),
        pytest.param(2200, 4096, halving(2048), id="a smaller context than promised"),
        pytest.param(8300, 32768, halving(8192, keep=24), id="a longer kept start"),
        pytest.param(3400, 3333, halving(3333), id="an odd context, as promised"),
        pytest.param(3400, 8192, halving(3333, system_fingerprint="fp_ollama"), id="any context of Ollama's"),
    ],
)
def test_a_prompt_cut_to_half_the_context_is_noticed(server, ask, words, promised, script):
    server.script = script
    with pytest.raises(BadReplyError, match="cut the prompt"):
        ask("word " * words, context_tokens=promised)


@pytest.mark.parametrize(("words", "requests"), [(2051, 2), (1900, 1)])
def test_a_whole_prompt_of_half_the_context_is_told_from_a_cut_one(server, ask, words, requests):
    server.script = halving(4096)
    assert (ask("connection " * words).prompt_tokens, len(server.requests)) == (words, requests)


def test_a_reply_is_not_used_while_the_doubt_about_its_prompt_stands(server, ask):
    answers = [Response(503), completion("Hi", usage={"prompt_tokens": 2051})]
    server.script = lambda _: answers.pop()
    with pytest.raises(ModelDownError):
        ask("connection " * 2051)


@pytest.mark.parametrize(
    ("refusal", "kind", "words"),
    [
        (OUTPUT_LIMIT, NoAnswerError, "cut off"),
        (MODERATED, BadReplyError, "content filter"),
        (rejection("Request blocked: prompt injection patterns detected", 403), BadReplyError, "content filter"),
        (rejection("No.", 403, metadata={"flagged_input": "invalid api key"}), BadReplyError, "content filter"),
        (rejection("The response was filtered.", code="content_filter"), BadReplyError, "content filter"),
        (
            rejection("Invalid prompt: your prompt was flagged as violating our policy."),
            BadReplyError,
            "content filter",
        ),
        (rejection("max_completion_tokens is too large: 50"), BadReplyError, "too large"),
        (rejection("Your account was flagged.", 403), ModelRefusedError, "API key"),
    ],
)
def test_a_refusal_for_another_reason_is_not_taken_for_a_refused_schema(server, ask, refusal, kind, words):
    server.script = lambda _: refusal
    with pytest.raises(kind, match=words):
        ask(schema=SCHEMA)
    assert json_modes(server) == ["json_schema"]


def test_calls_share_a_connection(server, ask):
    for _ in range(5):
        ask()
    assert len(server.connections) == 1


def test_each_thread_gets_its_own_reply(server, ask):
    server.script = lambda request: request["messages"][0]["content"]
    prompts = [str(number) for number in range(300)]
    with ThreadPoolExecutor(32) as pool:
        assert [reply.text for reply in pool.map(ask, prompts)] == prompts


def test_loopback_bypasses_the_proxy(server):
    program = f"from memtend.clients.llm import *; chat(Endpoint({server.base!r}, 'm'), [], max_tokens=1)"
    with ScriptedEndpoint() as proxy:
        address = proxy.base.removesuffix("/v1")
        proxies = {"http_proxy": address, "HTTP_PROXY": address, "no_proxy": "", "NO_PROXY": ""}
        subprocess.run([sys.executable, "-c", program], env=os.environ | proxies, check=True)
    assert (len(server.requests), proxy.connections) == (1, [])
