"""The report: one HTML file with no script and nothing to fetch."""

from typing import TYPE_CHECKING

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from memtend.calibration import labels
from memtend.calibration.advice import RULE
from memtend.text.masking import masked
from memtend.text.wording import count

if TYPE_CHECKING:
    from memtend.calibration.results import Calibration


def report_text(results: "Calibration") -> str:
    templates = Environment(
        loader=ChoiceLoader(
            [PackageLoader(package, "") for package in ("memtend.calibration", "memtend.audit.results")]
        ),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("calibration.html").render(
        results=results,
        rule=RULE,
        confidences=labels.confidence_table(results.tables["summary"]),
        kinds=labels.kinds_table(results.tables["kinds"]),
        remarks=labels.remarks(results.tables["summary"]),
        trials=list(zip(results.trials, results.tables["trials"], strict=True)),
        count=count,
        masked=masked,
    )
