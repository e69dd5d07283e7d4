"""Whether the model answers, gives verdicts and has its context."""

import pytest

from tests.doctor.conftest import says
from tests.garden.verdicts import bound_the_verdict
from tests.support.endpoint import OUTPUT_LIMIT, Response, ScriptedEndpoint, completion, halving
from tests.support.model_servers import llama_server, ollama
from tests.support.settings import configure

pytestmark = pytest.mark.slow

VERDICT = '{"verdict": "still_true", "confidence": "high", "reason": "It does.", "edits": []}'


def model(context=10**6, text=VERDICT):
    def answer(request):
        words = sum(len(message["content"].split()) for message in request["messages"])
        return completion(text, model="m", usage={"prompt_tokens": min(words, context)})

    return answer


def _without_schema(request):
    refuses = request.get("response_format", {}).get("type") == "json_schema"
    return Response(400, {"error": "response_format is not supported"}) if refuses else model()(request)


def _reasoning(request):
    return OUTPUT_LIMIT if request.get("max_tokens", request.get("max_completion_tokens")) < 500 else model()(request)


@pytest.mark.parametrize(
    ("script", "check", "status", "words"),
    [
        (model(), "context size", "ok", "read all"),
        (model(context=2048), "context size", "fault", "down to 2,048"),
        (halving(2048, text=VERDICT), "context size", "fault", "down to 1,026"),
        (_reasoning, "context size", "ok", "took a prompt"),
        (lambda _: OUTPUT_LIMIT, "structured output", "fault", "reasoning model"),
        (lambda _: VERDICT, "context size", "warning", "does not say"),
        (model(text="It looks fine."), "structured output", "fault", "can write JSON"),
        (lambda _: completion("{", finish_reason="length"), "structured output", "fault", "cut off"),
        (_without_schema, "structured output", "warning", "refused the JSON schema"),
        (lambda _: completion(VERDICT, model="other"), "model", "warning", "other answered"),
        (lambda _: Response(401, {"error": "no"}), "model", "fault", "MEMTEND_API_KEY"),
        (lambda _: Response(404, {"error": "model m not found"}), "model", "fault", "no model named"),
        (lambda _: Response(503, {"error": "loading"}), "model", "fault", "server's log"),
        (lambda _: Response(200, "<html>"), "model", "fault", "OpenAI-compatible"),
    ],
)
def test_a_model_is_diagnosed_by_how_it_answers(doctor, script, check, status, words):
    with ScriptedEndpoint(script) as server:
        found = doctor("--base", server.base, "--model", "m", expect=3 if status == "fault" else 0)
    assert says(found[check], status, words)


def test_a_model_that_is_not_there_or_half_named_is_a_fault(doctor, dead):
    assert says(doctor("--base", dead, "--model", "m", expect=3)["model"], "fault", "Start the server")
    assert says(doctor("--model", "m", expect=3)["model"], "fault", "needs both")


@pytest.mark.parametrize(("server", "words"), [(llama_server, "refused"), (ollama, "silently cut")])
def test_a_real_server_with_less_context_than_promised_is_found_out(doctor, server, words, monkeypatch):
    bound_the_verdict(monkeypatch)
    with server(context_tokens=512) as endpoint:
        configure(base=endpoint.base, model=endpoint.model, context_tokens=2048)
        found = doctor(expect=3)
    assert says(found["model"], "ok")
    assert says(found["structured output"], "ok")
    assert says(found["context size"], "fault", words, "Lower `context_tokens`")
