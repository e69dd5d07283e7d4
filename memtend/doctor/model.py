"""The judge: whether it answers, gives verdicts, and has the context that the settings promise."""

import random
from collections.abc import Iterator

from memtend.clients.llm import Dialect, Endpoint, Fault, Message, Prompt, Reply, Response, find_fault, post, quotable
from memtend.doctor.result import Diagnosis, Observation, diagnose
from memtend.errors import BadReplyError, MemtendError, ModelDownError, ModelUnreachableError
from memtend.garden.judge import CommandJudge, Judge, ModelJudge, is_calibrated, judge_of
from memtend.garden.review import stated_verdict, verdict_query
from memtend.home import Home
from memtend.settings import Confidence, Settings

_NOTE = "The server listens on port 8000."
_CASE = (
    f"=== note\n{_NOTE}\n=== end\n\n"
    "=== findings\n- 8000 (doubtful): server.py has changed\n=== end\n\n"
    "=== evidence\nserver.py:\n-PORT = 8000\n+PORT = 9000\n=== end"
)
_OTHER_MODEL = (
    "Choose a model that can write JSON; a reasoning model may need more `reply_tokens` and `context_tokens`."
)
_OTHER_OUTPUT = "The command must read the prompt on standard input, and print the answer as plain text."

_FILLER = "the and of to in is it on as at by we or an be so".split()  # one token each, in any usual vocabulary
_UNFILLED_TOKENS = 160  # for the chat template, the request and the reply
_MORE_CONTEXT = (
    "Lower `context_tokens`, or raise the server's context (llama-server: --ctx-size; Ollama: OLLAMA_CONTEXT_LENGTH)."
)


def check_model(home: Home, settings: Settings) -> Iterator[Diagnosis]:
    """Check that the judge answers and, if it does, its verdicts, a model's context and its calibration."""
    answers: list[tuple[Judge, Reply | BadReplyError]] = []  # gets one if the judge is reached
    yield from diagnose("judge command" if settings.judge_command else "model", _check_reachable(settings, answers))
    for judge, answer in answers:
        yield from diagnose("structured output", _check_verdict(judge, answer))
        if isinstance(judge, ModelJudge):
            yield from diagnose("context size", _check_context(judge.endpoint))
        yield from diagnose("calibration", _check_calibration(home, judge, settings.min_confidence))


def _check_calibration(home: Home, judge: Judge, bar: Confidence) -> Iterator[Observation]:
    if is_calibrated(home, judge, bar):
        yield "ok", f"{judge.name} has passed at {bar} confidence"
    else:
        yield "warning", f"{judge.name} has not passed `memtend calibrate` with these settings, so it settles no doubt"


def _check_reachable(settings: Settings, answers: list[tuple[Judge, Reply | BadReplyError]]) -> Iterator[Observation]:
    judge = judge_of(settings)
    if judge is None:
        yield "skipped", "not configured (`base` and `model`, or `judge_command`)"
        return
    if isinstance(judge, CommandJudge):
        answers.append((judge, judge.ask(verdict_query(_CASE))))
        yield "ok", f"`{judge.name}` runs in an empty folder, and prints a reply"
        return
    endpoint = judge.endpoint
    try:
        reply = _ask_for_verdict(judge)
    except ModelUnreachableError:
        raise
    except ModelDownError as error:
        raise MemtendError(f"{error} (See the server's log; if it is only slow, raise `timeout_seconds`.)") from error
    answers.append((judge, reply))
    if isinstance(reply, BadReplyError):
        yield "ok", f"{endpoint.chat_url} accepts requests for {endpoint.model}"
    elif f"{reply.model}:".startswith((f"{endpoint.model}:", f"{endpoint.model}-")):  # servers add a tag or a date
        yield "ok", f"{endpoint.model} answers at {endpoint.chat_url}"
    else:
        other = quotable(reply.model, endpoint.read_key())
        yield "warning", f"asked for {endpoint.model}, but {other} answered; if that is no alias, correct `model`"


def _ask_for_verdict(judge: ModelJudge) -> Reply | BadReplyError:
    """Return the reply, or why a chat server gave none. Raise if it is no chat server."""
    try:
        return judge.ask(verdict_query(_CASE))
    except BadReplyError as error:
        response, fault = _post_briefly(judge.endpoint, "Say ok.")
        if fault and fault.is_output_limit:
            return error
        match response.json():
            case {"choices": [_, *_]}:
                return error
        raise MemtendError(f"{error} (Check that `base` is an OpenAI-compatible chat server.)") from error


def _check_verdict(judge: Judge, answer: Reply | BadReplyError) -> Iterator[Observation]:
    try:
        if isinstance(answer, BadReplyError):
            raise answer
        stated_verdict(answer)
    except BadReplyError as error:
        advice = _OTHER_MODEL if isinstance(judge, ModelJudge) else _OTHER_OUTPUT
        raise MemtendError(f"{str(error).rstrip('.')}. {advice}") from error
    if isinstance(judge, CommandJudge):
        yield "ok", "the verdict was valid"
    elif answer.notes:
        yield "warning", f"{' '.join(answer.notes)} The verdict was valid; if reviews fail, try another server."
    else:
        yield "ok", "the server took the schema, and the verdict was valid"


def _check_context(endpoint: Endpoint) -> Iterator[Observation]:
    """Send a prompt that nearly fills the context. It is new each time, as some servers do not count a cached one."""
    size = endpoint.context_tokens - _UNFILLED_TOKENS
    sent = f"a prompt of {size:,} tokens"
    try:
        response, fault = _post_briefly(endpoint, " ".join(random.choices(_FILLER, k=size)) + "\n\nSay ok.")
    except ModelDownError as error:
        raise MemtendError(f"{sent} failed: {error} Lower `context_tokens`, or raise `timeout_seconds`.") from error
    if fault and fault.is_output_limit:  # it read the prompt, and the few tokens of reply went on reasoning
        yield "ok", f"the server took {sent}, which nearly fills `context_tokens`"
        return
    if fault and fault.is_moderated:
        yield "warning", f"a content filter refused {sent} of filler words; check the server's context yourself"
        return
    if fault:
        said = quotable(fault.message, endpoint.read_key())
        fix = "Try again when the server is less busy." if fault.status == 429 else _MORE_CONTEXT
        raise MemtendError(f"the server refused {sent} ({fault.status}: {said}). {fix}")
    match response.json():
        case {"usage": {"prompt_tokens": int(read)}} if read >= size:
            yield "ok", f"the server read all {read:,} tokens of a prompt that nearly fills `context_tokens`"
        case {"usage": {"prompt_tokens": int(read)}} if read > 0:
            yield "fault", f"the server silently cut {sent} down to {read:,}. {_MORE_CONTEXT}"
        case _:
            yield "warning", f"the server took {sent} but does not say how much it read; check its context yourself"


def _post_briefly(endpoint: Endpoint, text: str) -> tuple[Response, Fault | None]:
    """Unlike `chat`, this does not need the reply to be finished, so a few tokens of it are enough."""
    prompt, dialect = Prompt([Message("user", text)], 16, 0, None, ""), Dialect()
    while True:
        response = post(endpoint, endpoint.read_key(), dialect.body(endpoint.model, prompt))
        fault = find_fault(response)
        plainer = dialect.after(fault, prompt) if fault else None
        if not plainer:
            return response, fault
        dialect = plainer
