import pytest


def flagged_lines(repo, memtend, lines, subject="Add exports (#412)"):
    repo.commit({"CLAUDE.md": "".join(f"- {line}\n" for line in lines)}, days_ago=5)
    repo.commit(message=subject)
    return [lines[finding["line"] - 1] for finding in memtend.findings(kind="pr")]


def test_only_a_line_that_calls_our_pull_request_open_now_is_stale(repo, memtend):
    stale = [
        "PR #412 is still open.",
        "**PR #412 is OPEN, NOT merged**",
        "Exports are in PR #412 (open).",
        "Pull request 412 (exports) is awaiting review.",
        "See the open PR #412.",
        "Open PR #412: exports",
        "The shop PR #412 is open against main.",
        "https://github.com/acme/shop/pull/412 is open",
    ]
    others = [
        "PR #413 is open.",
        "Exports came in PR #412.",
        "Opened PR #412.",
        "PR #412 was open for a month.",
        "PR #412 open redirect fix",
        "Open PR #412 in the browser to see how we did it.",
        "When reviewing, open PR #412.",
        "Check whether PR #412 is open.",
        "If PR #412 is still open, rebase it.",
        "Issue #412 is open.",
        "PR #412 and its follow-up, PR #500 (open).",
        "Upstream PR #412 is open.",
        "https://github.com/acme/billing/pull/412 is open",
        "In the billing repo, PR #412 is open.",
        "Write the status as `PR #412 is open`.",
    ]

    assert flagged_lines(repo, memtend, stale + others) == stale


def test_a_wait_for_the_merge_or_a_name_that_may_be_another_projects_is_only_a_warning(repo, memtend):
    lines = [
        "Do not touch the exporter until PR #412 merges.",
        "Once PR #412 is merged, drop the flag.",
        "vitest PR #412 is still open.",
        "The React PR #412 is still open, so pin it.",
        "Blocked by PR #412 (still open) in vitest.",
    ]
    repo.commit({"CLAUDE.md": "".join(f"- {line}\n" for line in lines)}, days_ago=5)
    repo.commit(message="Add exports (#412)")

    assert [finding["warning"] for finding in memtend.json("check")["findings"]] == [True] * len(lines)


@pytest.mark.parametrize(
    "subject",
    ["Merge pull request #412 from acme/export", "Merged in export (pull request #412)", "Merged PR 412: Add exports"],
)
def test_each_forges_merge_subject_is_proof(repo, memtend, subject):
    assert flagged_lines(repo, memtend, ["PR #412 is open."], subject) == ["PR #412 is open."]


def test_a_list_of_open_pull_requests_needs_only_the_numbers(repo, memtend):
    repo.commit({"CLAUDE.md": "## Open PRs\n\n- #412 exports\n- #413 imports\n\n## Open issues\n\n- #412\n"})
    repo.commit(message="Add exports (#412)")

    assert [finding["line"] for finding in memtend.findings()] == [3]


def test_a_subject_on_the_pull_requests_own_branch_is_no_proof(repo, memtend):
    repo.commit({"README.md": "# Shop\n"})
    repo.git("switch", "--quiet", "--create", "export")

    assert flagged_lines(repo, memtend, ["PR #412 is open."], "Address the review (#412)") == []


def test_a_merge_from_long_before_the_note_is_of_another_pull_request_as_in_a_fork(repo, memtend):
    repo.commit(message="Merge pull request #4 from acme/export", days_ago=400)
    repo.commit({"CLAUDE.md": "PR #4 is open.\n"})

    assert memtend.json("check")["findings"] == []


def test_a_subject_on_its_own_branch_is_no_proof_in_a_checkout_with_no_local_branch(repo, memtend):
    repo.git("update-ref", "refs/remotes/origin/main", repo.commit({"CLAUDE.md": "PR #412 is open.\n"}))
    repo.git("switch", "--quiet", "--detach")
    repo.git("branch", "--delete", "main")
    repo.commit(message="Address the review (#412)")
    repo.commit()

    assert memtend.findings() == []
