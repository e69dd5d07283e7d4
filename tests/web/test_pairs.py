"""A question about two memories on the review page."""

from tests.support.pairs import garden
from tests.web.conftest import form


def test_the_other_memory_is_shown_and_stays_the_one_that_is_answered(repo, client):
    repo.commit({"AGENTS.md": "- Only uv.\n- Be brief.\n"}, days_ago=40)
    repo.commit({"CLAUDE.md": "- Use pip.\n- Be kind.\n"})
    garden(repo.root)

    other = form(client.get(""), "Use pip.", part='div class="draft"')
    assert "Recorded forget for CLAUDE.md:1" in client.post("", data=other | {"action": "forget"}).text
    changed = form(client.get("decided"), "Use pip.") | {"action": "text", "text": "Use uv."}
    client.post("decided", data=changed)
    client.post("carry-out", data={"key": other["key"]})

    assert (repo.root / "CLAUDE.md").read_text() == "- Use uv.\n- Be kind.\n"
    assert (repo.root / "AGENTS.md").read_text() == "- Only uv.\n- Be brief.\n"
