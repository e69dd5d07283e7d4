"""The report: one HTML file with no script and nothing to fetch."""

from typing import TYPE_CHECKING

from memtend.audit.results.report import templates
from memtend.calibration import labels
from memtend.calibration.advice import RULE
from memtend.text.masking import masked

if TYPE_CHECKING:
    from memtend.calibration.results import Calibration


def report_text(results: "Calibration") -> str:
    page = templates("memtend.calibration").get_template("calibration.html")
    return page.render(
        title="Judge calibration",
        run_id=results.plan.id,
        results=results,
        rule=RULE,
        confidences=labels.confidence_table(results.tables["summary"]),
        kinds=labels.kinds_table(results.tables["kinds"]),
        remarks=labels.remarks(results.tables["summary"]),
        trials=list(zip(results.trials, results.tables["trials"], strict=True)),
        masked=masked,
    )
