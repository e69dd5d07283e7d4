"""The one contract that every subject passes."""

import shlex
import sys
from threading import Event

import pytest

from memtend.audit.matrix import MatrixCommand
from memtend.audit.models import Cell
from memtend.audit.subjects import Harness, ModelSubject
from memtend.clients.llm import Endpoint
from memtend.errors import MemtendError
from tests.audit.subjects import prompt_of
from tests.support.endpoint import Response, ScriptedEndpoint

CELL = Cell("echo", "record", None, "set", 0, 1, ("locker: 12",))
ECHO = "import sys; said = sys.stdin.buffer.read(); sys.exit(said == b'fail' or sys.stdout.buffer.write(said) * 0)"


@pytest.fixture(params=["model", "command"])
def ask(request, tmp_path):
    """A subject that repeats its prompt, and fails on the word `fail`."""
    with ScriptedEndpoint(lambda sent: Response(400) if prompt_of(sent) == "fail" else prompt_of(sent)) as server:
        command = MatrixCommand(command=shlex.join([sys.executable, "-S", "-c", ECHO]))
        subjects = {
            "model": ModelSubject("echo", Endpoint(server.base, "m")),
            "command": Harness(command, str(tmp_path)),
        }
        with subjects[request.param].trial(CELL, Event()) as converse:
            yield converse


def test_a_prompt_arrives_whole_and_the_reply_comes_without_reasoning(ask):
    turn = ask("first", prompt := "<think>Hm.</think>\nGrüße, $HOME; `ls`\n- 12")

    assert (turn.step, turn.prompt, turn.reply) == ("first", prompt, "Grüße, $HOME; `ls`\n- 12")


def test_a_failure_is_an_error_and_no_reply(ask):
    with pytest.raises(MemtendError):
        ask("first", "fail")
