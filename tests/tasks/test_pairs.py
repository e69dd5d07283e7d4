"""The pair review in the garden's graph."""

from memtend.home import Home
from tests.support.endpoint import Response
from tests.support.pairs import notes_in, saying
from tests.support.prefect import last_task_runs
from tests.support.settings import configure


def test_a_pair_review_is_retried_and_cached_and_shares_the_budget(repo, memtend, model, prefect_server):
    pools = {f"src/pool{number}.py": "SIZE = 8\n" for number in range(4)}
    notes = "".join(f"- **Pool {number}** in `{path}` holds 8.\n" for number, path in enumerate(pools))
    files = {"CLAUDE.md": notes + "\nThe staging API listens on port 8443.\n"}
    repo.commit(pools | files | {"AGENTS.md": "The staging API listens on port 9443.\n"}, days_ago=40)
    repo.commit(dict.fromkeys(pools, "SIZE = compute()\n"))
    configure(max_judgements=4)
    faults = [Response(500)]

    def script(request):
        if not notes_in(request):
            return {"reason": "", "quote": "", "verdict": "unsure", "confidence": "low", "edits": []}
        return faults.pop() if faults else saying("conflict")(request)

    def garden():
        report, tasks = memtend.garden(*model.flags), last_task_runs(prefect_server)
        (review,) = (task for name, task in tasks.items() if name.startswith("compare"))
        assert (report["judged"], report["proposed"]) == (4, 1)
        return tasks["find pairs"]["state_name"], review["state_name"], review["run_count"]

    model.script = script
    assert garden() == ("Completed", "Completed", 2)
    calls = len(model.requests)

    Home.open().ledger.unlink()  # as if the run had died before it recorded the verdicts
    assert garden()[:2] == ("Cached", "Cached")
    assert len(model.requests) == calls
