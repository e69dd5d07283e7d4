"""How a run's reviews are shared out, and which questions stand."""

from collections import Counter

import pytest

from memtend.garden.models import Case, Proposal, Wait
from memtend.garden.triage import share_out, stands
from memtend.models import Anchor, Finding, Form, Memory, Status

QUEUES = {"flagged": ("path", 1), "changed": ("evidence", 0), "requested": ("evidence", -1)}


def case(queue, number, extra_weight=0):
    kind, weight = QUEUES[queue]
    memory = Memory(f"{queue} {number}", "markdown", "/CLAUDE.md", number, queue, Form.ITEM)
    return Case(memory, (Finding(memory.id, kind, Status.DOUBTFUL, "", number, "", weight=weight + extra_weight),))


@pytest.mark.parametrize(
    ("waiting", "budget", "served"),
    [
        ((50, 50, 50), 20, (10, 5, 5)),
        ((2, 50, 50), 20, (2, 13, 5)),
        ((50, 1, 0), 20, (19, 1, 0)),
        ((0, 3, 50), 20, (0, 3, 17)),
        ((1, 50, 50), 3, (1, 2, 0)),
        ((5, 5, 5), 0, (0, 0, 0)),
    ],
)
def test_no_queue_starves_another_and_no_review_is_wasted(waiting, budget, served):
    cases = [case(queue, number) for queue, size in zip(QUEUES, waiting, strict=True) for number in range(size)]

    chosen = Counter(each.memory.text for each in share_out(cases, {}, 100, budget))

    assert tuple(chosen[queue] for queue in QUEUES) == served


def test_the_likeliest_is_first_however_long_others_have_waited_unless_its_review_failed():
    cases = [case("changed", 0), case("changed", 1, extra_weight=2), case("changed", 2, extra_weight=2)]
    queue = {"changed 0": Wait(since=1), "changed 1": Wait(since=1, last_tried=50)}

    assert [each.memory.line for each in share_out(cases, queue, 100, 3)] == [2, 0, 1]


def test_a_question_that_was_taken_over_with_no_findings_stands_without_a_repository():
    memory = case("flagged", 1).memory

    assert stands(Proposal("7f3a9c", memory, (), None, None, "", None, None, Anchor(1), {}), [])
