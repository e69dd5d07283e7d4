"""A question about two memories on the board."""

from memtend.garden.taskboard.messages import FORGET, FORGET_OTHER
from tests.support.pairs import garden


def test_either_memory_can_be_forgotten_and_the_answer_can_be_changed(repo, desk, board):
    repo.commit({"AGENTS.md": "- Only uv.\n- Be brief.\n"}, days_ago=40)
    repo.commit({"CLAUDE.md": "- Use pip.\n- Be kind.\n"})
    (asked,) = garden(repo.root).proposed
    task = desk.deliver().tasks[asked.id]
    first, second = desk.tickets()[asked.id].question.notes[:2]
    assert "| AGENTS.md:1 in shop, written 20" in first
    assert "the other memory\n| CLAUDE.md:1 in shop, written 20" in second

    board.answer(task, FORGET_OTHER)
    desk.collect()
    assert (desk.decision(asked.id)[0], desk.proposal(asked.id).memory.text) == ("forget", "Use pip.")

    board.edit_answer(task, FORGET)
    desk.collect()
    assert (desk.decision(asked.id)[0], desk.proposal(asked.id).memory.text) == ("forget", "Only uv.")
