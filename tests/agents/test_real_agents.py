"""The real agents, set up by `memtend agent install`, with a stand-in for the model that keeps what it is sent."""

import json
import re

import pytest

from memtend.doctor.agents import check_agents
from tests.support.agents import ClaudeCode, Codex, GeminiCli
from tests.support.repository import source

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("on_path")]

NOTES = "# Shop\n\n- Queries are in `src/db.py`.\n- Exports come from `src/export.py`.\n- Pay in `src/pay.py`.\n"
TOOLS = ("check_text", "stale_memories", "open_questions", "draft_answer")


def right_values(request):
    """What each of the warnings so far gives as the right value. The model is sent the whole conversation each time."""
    return [rest.split('\\"')[1] for rest in json.dumps(request).split("The right value is ")[1:]]


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, GeminiCli])
def test_the_model_is_warned_at_the_start_and_of_its_own_work(kind, repo, memtend, tmp_path):
    agent = kind(tmp_path / "user", repo.root)
    repo.commit(
        {f"src/{name}.py": source(name) for name in ("db", "export", "pay", "mail", "stock")} | {agent.notes: NOTES}
    )
    repo.move("src/db.py", "src/queries.py")
    repo.move("src/mail.py", "src/post.py")
    repo.move("src/stock.py", "src/inventory.py")
    memtend("agent", "install", agent.name)

    start, moved, read, failed, wrote, *_, last = agent.run(
        [
            agent.shell("git mv src/export.py src/report.py"),
            agent.read(agent.notes),
            agent.shell("git mv src/pay.py src/billing.py && false"),
            agent.write(f"src/{agent.notes}", "Mail is sent by `src/mail.py`.\n"),
            *agent.use_server("check_text", text="Stock is in `src/stock.py`."),
        ]
    )

    assert right_values(start) == ["src/queries.py"]
    assert right_values(moved) == right_values(read) == ["src/queries.py", "src/report.py"]
    assert right_values(failed) == [*right_values(read), "src/billing.py"]
    assert right_values(wrote) == [*right_values(failed), "src/post.py"]
    assert set(re.findall(rf'"name": "\w*?({"|".join(TOOLS)})"', json.dumps(last))) == set(TOOLS)
    assert ("src/inventory.py" in json.dumps(wrote), "src/inventory.py" in json.dumps(last)) == (False, True)
    line = next(check_agents([repo.root]))
    assert (line.check, line.status) == (f"agent {agent.name}", "ok"), line.message
