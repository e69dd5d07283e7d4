"""Records that speak of many repositories."""

import pytest

from tests.support.repository import source
from tests.support.settings import configure
from tests.support.stores import agents_store


def replacements(memtend):
    return {question["text"]: question["replacement"] for question in memtend.questions()}


def test_a_repository_is_known_by_scope_name_alias_and_prefix(team, memtend):
    mentioned_in = [
        ("repo:shop", "Queries are in src/db.py."),
        ("team:checkout", "See src/db.py."),
        ("global", "The Storefront keeps queries in src/db.py."),
        ("global", "Open shop/src/db.py first."),
        ("repo:shop", "2026-01-05: queries are in src/db.py."),
        ("global", "Open ~/code/shop/src/db.py first."),
    ]
    unrelated = ["Some project has src/db.py.", "The workshop has src/db.py.", "See vendor/shop/src/db.py."]
    for scope, text in [*mentioned_in, *(("global", text) for text in unrelated)]:
        team.add(text, scope=scope, days_ago=30)
    team.shop.move("src/db.py", "src/storage/db.py")

    memtend.garden()

    assert replacements(memtend) == {text: text.replace("db.py", "storage/db.py") for _, text in mentioned_in}
    assert {(q["store"], q["repo"], q["file"] == f"team:{q['key']}") for q in memtend.questions()} == {
        ("team", "shop", True)
    }


def test_a_claim_about_two_repositories_is_stale_only_if_it_holds_in_neither(team, memtend):
    team.add("Both shop and billing lean on src/util.py.", days_ago=30)
    team.add("The shop calls billing through lib/tax.py and src/db.py.", days_ago=30)
    team.add("Unlike billing, this has ~/code/shop/src/util.py.", days_ago=30)
    team.shop.commit({"src/util.py": None})
    moved = team.billing.move("lib/tax.py", "lib/vat.py")

    memtend.garden()

    found = {(f["repo"], f["claim"]): f for question in memtend.questions() for f in question["findings"]}
    assert found.keys() == {("billing", "lib/tax.py"), ("shop", "~/code/shop/src/util.py")}
    assert found["billing", "lib/tax.py"]["commit"] == moved
    memtend.answer("--apply", about="calls billing")
    assert memtend.json("apply")["writes"][0]["after"] == "The shop calls billing through lib/vat.py and src/db.py."


def test_a_repository_that_cannot_be_fetched_is_a_problem_and_its_questions_and_decisions_wait(team, memtend):
    team.add("Queries are in src/db.py.", scope="repo:shop", days_ago=30)
    team.add("Tax is in lib/tax.py.", scope="repo:billing", days_ago=30)
    team.shop.move("src/db.py", "src/storage/db.py")
    memtend.garden()
    memtend.answer("--apply")
    away = team.shop.root.rename(team.shop.root.with_name("away"))
    team.billing.move("lib/tax.py", "lib/vat.py")

    report = memtend.garden(expect=3)

    assert (report["applied"], report["proposed"]) == (0, 1)
    assert all("fetch" in problem for problem in report["problems"])
    away.rename(team.shop.root)
    assert memtend.garden()["applied"] == 1


def test_a_mirror_that_cannot_be_written_is_a_problem(team, memtend, tmp_path):
    team.add("Queries are in src/db.py.", scope="repo:shop", days_ago=30)
    memtend.garden()
    lock = tmp_path / "home/mirrors/shop/memtend-refresh"
    lock.unlink(missing_ok=True)
    lock.mkdir()

    assert "cannot keep a mirror" in memtend.garden(expect=3)["problems"][0]


def test_a_repository_that_never_knew_a_command_does_not_vouch_for_it(team, memtend):
    team.shop.commit({"Makefile": "deploy:\n\techo\nlint:\n\techo\n"}, days_ago=35)
    team.shop.commit({"Makefile": "lint:\n\techo\n"})
    team.add("Run `make deploy` to ship billing changes.", scope="repo:shop", days_ago=30)

    report = memtend.garden()

    assert (report["flagged"], report["waiting"], report["proposed"]) == (1, 1, 0)


def test_each_item_of_a_list_in_a_record_is_read_by_itself(team, memtend):
    stale = ["- Do not use yarn\n- Queries: src/db.py", "Notes:\n* src/db.py\n* was removed: the cache"]
    true = ["Removed:\n- The cache.\n- `src/db.py`", "- Notes\n- Removed:\n  - a cache\n  - src/db.py"]
    for text in (*stale, *true):
        team.add(text, scope="repo:shop", days_ago=30)
    team.shop.move("src/db.py", "src/storage/db.py")

    memtend.garden()

    assert replacements(memtend).keys() == set(stale)


def test_a_scope_whose_repository_is_not_in_the_settings_is_told_of(team, memtend):
    for scope in ("repo:shop", "repo:search", "global"):
        team.add("Queries are in src/db.py.", scope=scope, days_ago=30)

    (notice,) = memtend.garden()["notices"]

    assert notice.endswith(": repo:search")


def test_a_working_trees_own_path_speaks_of_it(team, memtend):
    team.settings["repositories"]["shop"] = {"path": str(team.shop.root)}
    configure(**team.settings)
    team.add(text := f"Open {team.shop.root}/src/db.py first.", days_ago=30)
    team.shop.move("src/db.py", "lib/db.py")

    memtend.garden()

    assert replacements(memtend) == {text: text.replace("src/db", "lib/db")}


def test_a_third_partys_store_that_raises_over_its_options_gets_a_message(repo, memtend, tmp_path):
    with agents_store("folder", tmp_path / "store"):
        configure(stores={"theirs": {"kind": "folder", "folder": 7}})

        assert "stores.theirs: its options were refused with TypeError" in memtend("garden", expect=2).stderr


def test_apply_fetches_before_it_checks_again(team, memtend):
    team.add("Queries are in src/db.py.", scope="repo:shop", days_ago=30)
    team.shop.commit({"src/db.py": None})
    memtend.garden()
    memtend.answer("--forget")
    team.shop.commit({"src/db.py": source("db")})

    assert "no longer stand" in memtend.json("apply", expect=3)["problems"][0]
    assert len(team.live()) == 1


def test_with_no_timestamps_a_memory_is_anchored_where_it_was_first_seen(repo, memtend, tmp_path):
    repo.commit({"src/pool.py": "SIZE = 4\n"}, days_ago=40)
    repo.commit({"src/pool.py": "SIZE = 8\n"}, days_ago=20)
    with agents_store("mcp-memory", tmp_path / "store") as store:
        store.add("The shop sizes its pool in src/pool.py.")
        configure(stores={"graph": store.options}, repositories={"shop": {"path": str(repo.root)}})
        assert memtend.garden()["flagged"] == 0

        repo.commit({"src/pool.py": "SIZE = 16\n"}, days_ago=10)  # made earlier, and pushed only now
        assert memtend.garden()["flagged"] == 1


def test_stores_are_chosen_by_name_and_one_that_is_down_stops_no_other(team, repo, memtend, monkeypatch):
    repo.commit({"a.py": source("a"), "CLAUDE.md": "See `a.py`.\n"})
    team.add("Nothing to check.")
    team.settings["stores"]["files"] = {"kind": "markdown", "path": str(repo.root)}
    configure(**team.settings)

    assert [memtend.garden(*words)["memories"] for words in ((), ("--store", "team"), (".",))] == [2, 1, 1]
    monkeypatch.setenv("WAYMINDER_TOKEN", "wrong")
    report = memtend.garden(expect=3)
    assert (report["memories"], "team was not read whole" in report["problems"][0]) == (1, True)


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"stores": {"a": {"kind": "wayminer"}}}, "did you mean `wayminder`"),
        ({"stores": {"a": {"url": "x"}}}, "needs a `kind`"),
        ({"stores": {"a": {"kind": "markdown", "path": "notes"}}}, "absolute"),
        ({"stores": {"a": {"kind": "wayminder", "repository": "shop"}}}, "no [repositories.shop]"),
        ({"repositories": {"../up": {"url": "x"}}}, "is no name"),
        ({"repositories": {"shop": {"url": "https://me:hunter2@h/x", "alias": []}}}, "did you mean `aliases`"),
        ({"repositories": {"shop": {}}}, "either a `url`"),
        ({"inbox": {"kind": "pigeon"}}, "kind"),
    ],
)
def test_bad_settings_are_refused_by_name(repo, memtend, keys, complaint):
    configure(**keys)

    said = memtend("garden", expect=2).stderr

    assert complaint in said
    assert "hunter2" not in said
