"""`memtend mcp`, through the SDK's own client."""

import os
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters, types

from memtend.agents import replies
from memtend.agents.server import make_server
from tests.support.drafts import DRAFT, ask, question
from tests.support.gardens import NOTES
from tests.support.repository import Repository, source

AGENT = types.Implementation(name="codex", version="1")


def session(*calls, server=None, roots=None, mode="legacy"):
    """Return the result of each call, given as a tool's name and its arguments."""

    async def list_roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=root.as_uri()) for root in roots])

    async def run():
        options = {"client_info": AGENT, "mode": mode, "list_roots_callback": roots and list_roots}
        async with Client(server or make_server(), **options) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    return anyio.run(run)


def call(tool, options=None, **arguments):
    (result,) = session((tool, arguments), **options or {})
    assert not result.is_error, result.content
    return result.structured_content


def refusal(tool, **arguments):
    (result,) = session((tool, arguments))
    assert result.is_error
    return result.content[0].text


def test_it_has_exactly_the_four_tools_and_only_one_stores_anything():
    async def run():
        async with Client(make_server()) as client:
            return (await client.list_tools()).tools

    tools = anyio.run(run)

    assert {tool.name: list(tool.input_schema["properties"]) for tool in tools} == {
        "check_text": ["text"],
        "stale_memories": [],
        "open_questions": [],
        "draft_answer": ["id", "text"],
    }
    assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == ["draft_answer"]
    assert all(tool.output_schema and len(tool.description) < 2000 for tool in tools)


@pytest.mark.slow
def test_over_stdio_from_a_subfolder_it_lists_what_was_not_kept_and_takes_a_draft(shop, memtend):
    shop.write({"AGENTS.md": "<!-- memtend: ignore -->\nSee `src/db.py`.\n"})
    ask(shop)
    memtend.answer("--keep", about="Queries")
    command = {"command": sys.executable, "args": ["-m", "memtend", "mcp"], "env": dict(os.environ)}

    stale, saved = session(
        ("stale_memories", {}),
        ("draft_answer", {"id": question().id, "text": DRAFT}),
        server=StdioServerParameters(**command, cwd=shop.root / "src"),
    )

    claims = [finding["claim"] for finding in stale.structured_content["findings"]]
    assert ("src/export.py" in claims, "src/db.py" in claims) == (True, False)
    assert saved.structured_content["is_stale"] is False
    assert (question().draft.text, question().draft.by, shop.read("CLAUDE.md")) == (DRAFT, "codex", NOTES)


def test_a_text_is_checked_against_the_repository_as_it_is_at_each_call(shop):
    text = "Queries are in `src/storage/db.py`."
    checked = call("check_text", text=f"{text} Tests are in `src/invented.py`.")
    assert (checked["findings"], checked["not_found"]) == ([], ["src/invented.py"])

    shop.move("src/storage/db.py", "src/sql.py", commit=False)

    (finding,) = call("check_text", text=text)["findings"]
    assert (finding["status"], finding["claim"], finding["repair"]) == ("stale", "src/storage/db.py", "src/sql.py")


def test_a_question_with_no_repair_comes_first_with_the_changes_behind_it(shop):
    ask(shop)

    first, *others = call("open_questions")["questions"]

    assert (first["text"], first["under"], first["form"]) == ("Exports come from `src/export.py`.", ["Shop"], "item")
    assert "Drop exports" in first["evidence"]
    assert "Now in src" in first["evidence"]
    assert all(other["replacement"] for other in others)


def test_the_agent_is_told_of_a_stale_or_useless_draft(shop):
    ask(shop)

    saved = call("draft_answer", id=question().id, text="Exports come from `src/db.py`.")

    assert (saved["is_stale"], saved["findings"][0]["repair"]) == (True, "src/storage/db.py")
    assert "the draft is empty" in refusal("draft_answer", id=question().id, text=" ")


def test_another_projects_questions_are_neither_shown_nor_drafted(shop, tmp_path, monkeypatch):
    ask(shop)
    Repository(tmp_path / "other").commit({"a.txt": "a"})
    monkeypatch.chdir(tmp_path / "other")

    assert call("open_questions")["questions"] == []
    assert "no open question" in refusal("draft_answer", id=question().id, text=DRAFT)
    assert question().draft is None


def test_how_it_learns_the_project(shop, tmp_path, monkeypatch):
    ask(shop)
    worktree = tmp_path / "a worktree"
    shop.git("worktree", "add", "--quiet", "--detach", worktree)
    monkeypatch.chdir(tmp_path)
    assert "not working in a git repository" in refusal("open_questions")
    for mode in ("legacy", "auto"):
        assert call("open_questions", {"roots": [tmp_path, worktree], "mode": mode})["project"] == str(worktree)

    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(shop.root / "src"))
    assert call("open_questions")["project"] == str(shop.root)
    monkeypatch.chdir(worktree / "src")
    listed = call("open_questions")
    assert (listed["project"], listed["questions"][0]["id"]) == (str(worktree), question().id)


def test_no_secret_goes_out_and_none_is_lost(repo):
    note = "Exports come from `src/export.py`, whose password is hunter2x.\n"
    repo.commit({"src/export.py": source("export"), "run.sh": "export hunter2x\n", "CLAUDE.md": note}, days_ago=9)
    repo.commit({"src/export.py": None, "run.sh": "true\n"})
    ask(repo)
    drafting = {"id": question().id, "text": "Use `src/export.py`, whose password is [masked]."}

    results = session(("draft_answer", drafting), ("open_questions", {}), ("check_text", {"text": note}))

    assert not any(result.is_error or "hunter2x" in result.model_dump_json() for result in results)
    assert question().draft.text == "Use `src/export.py`, whose password is hunter2x."
    assert "keep each [masked]" in refusal("draft_answer", **drafting | {"text": "Use [masked] here."})


def test_long_results_are_capped_and_calling_again_gives_the_next_questions(repo, monkeypatch):
    monkeypatch.setattr(replies, "MAX_BYTES", 1200)
    notes = "".join(f"- Part {number} is in `src/export.py`.\n" for number in range(10))
    repo.commit({"src/export.py": source("export"), "CLAUDE.md": notes}, days_ago=9)
    repo.move("src/export.py", "lib/export.py")
    ask(repo)

    checked = call("check_text", text=notes)
    pages = [result.structured_content for result in session(*[("open_questions", {})] * 10)]

    assert 0 < checked["more"] == 10 - len(checked["findings"])
    assert 0 < pages[0]["more"] == 10 - len(pages[0]["questions"])
    assert len({each["id"] for page in pages for each in page["questions"]}) == 10
