"""The cells and the limits that a plan gives."""

from memtend.audit.plan import make_plan

BASE = "http://127.0.0.1:1/v1"  # never called


def test_a_seed_gives_the_items_that_it_gave_in_the_first_release():
    axes = {"probes": ["record", "partial"], "item_counts": [2], "temperatures": [0, 0.7], "seed": 7}

    plan = make_plan(None, {"endpoints": [{"base": BASE, "models": ["m"]}], **axes})

    assert [cell.items for cell in plan.cells()] == [
        ("hollow heron call: 08:33", "copper thistle ticket: RF-360"),
        ("jagged raven ticket: FW-370", "brisk falcon review: 22 August"),
        ("misty lantern ticket: TK-346", "wild fern contact: Vorfenhes"),
        ("velvet willow invoice: 68373", "humble lantern locker: 4349"),
    ]


def test_endpoints_on_one_server_share_the_least_of_their_limits():
    endpoints = [{"base": BASE, "models": [f"m{limit}"], "concurrency": limit} for limit in (8, 2, 5)]

    assert make_plan(None, {"endpoints": endpoints}).limits == {f"{BASE}/chat/completions": 2}
