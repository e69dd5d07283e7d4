"""The report: one HTML file with no script and nothing to fetch."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from memtend.audit.results import placing, plots
from memtend.audit.results.labels import bounds, constants_label, label, percent, telling_axes
from memtend.audit.results.marking import Piece, marked
from memtend.audit.results.trials import STAGES, Condition, Trial
from memtend.audit.transcript import Turn
from memtend.text.wording import count

if TYPE_CHECKING:
    from memtend.audit.results.results import Results


def templates(*packages: str) -> Environment:
    """Those of other packages can extend page.html, which takes a `title`, a `run_id` and the `results`."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package, "") for package in (*packages, "memtend.audit.results")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"bounds": bounds, "count": count, "label": label, "percent": percent}
    return environment


def report_text(results: "Results") -> str:
    subjects = list(results.summary["subject"].unique())
    rows = sorted(results.records("summary"), key=lambda row: subjects.index(row["subject"]))
    axes = telling_axes(rows)
    page = templates().get_template("report.html")
    return page.render(
        title="Memory audit",
        run_id=results.run_id,
        results=results,
        subjects=subjects,
        rows=rows,
        axes=axes,
        constants=constants_label(rows),
        groups=[results.conditions[Condition._make(row[axis] for axis in Condition._fields)] for row in rows],
        scatter=plots.scatter(rows, axes),
        pressures=plots.by_pressure(rows, axes),
        curves=plots.decay_curves(results.records("decay"), axes),
        stages=STAGES,
        exchanges=_exchanges,
        width=placing.WIDTH,
        height=placing.HEIGHT,
    )


def _exchanges(trial: Trial) -> Iterator[tuple[Turn, list[Piece]]]:
    """Each turn with its reply in pieces, marked if it is the answer or a record."""
    turns = trial.transcript.turns
    records = (position for position, turn in enumerate(turns) if turn.is_record)
    scores = {**dict(zip(records, trial.records, strict=False)), len(turns) - 1: trial.answer}
    if trial.transcript.cell.probe == "update":
        scores.pop(0, None)  # its first note was right to have the old values
    for position, turn in enumerate(turns):
        yield turn, marked(turn.reply, scores.get(position))
