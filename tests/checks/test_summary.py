import re

from markdown_it import MarkdownIt

from memtend.checks.report import CheckReport
from memtend.checks.summary import MAX_BYTES, to_markdown
from memtend.models import Edit, Finding, Form, Memory, Status

ODD = "a|b\\|c `` <b>x</b> [y](z) @team\n# title *"


def found(text, line=1, status=Status.STALE):
    memory = Memory("id", "markdown", f"/shop/{text}.md", line, text, Form.PARAGRAPH, "/shop")
    return memory, Finding("id", "path", status, text, line, text, edits=(Edit(0, text, text),))


def test_the_users_text_is_all_in_code_spans():
    report = CheckReport(1, 1, [found(ODD)], [ODD], [f"{ODD} password=hunter2hunter2"], since=ODD)

    markdown = to_markdown(report)

    html = MarkdownIt("commonmark").enable("table").render(markdown)
    assert html.count("<td>") == 5
    assert html.count("a|b\\|c `` &lt;b&gt;x&lt;/b&gt; [y](z) @team # title *") == 9
    assert not re.search("@|title|<b>", re.sub("<code>.*?</code>", "", html))
    assert "hunter2" not in markdown


def test_a_long_report_is_cut_to_fit_and_says_so():
    findings = [found("é" * 400, line, Status.DOUBTFUL) for line in range(2, 100)] + [found("last")]

    markdown = to_markdown(CheckReport(99, 99, findings, ["語" * 999] * 50, ["語" * 999] * 50))

    assert len(markdown.encode()) <= MAX_BYTES
    assert "last.md:1" in markdown
    assert f"no room for {99 - markdown.count('| doubtful') - 1} more" in markdown
