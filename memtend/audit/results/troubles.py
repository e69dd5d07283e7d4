"""What went wrong in a run, and what its reader should know, each said once."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from memtend.audit.results.rates import observations
from memtend.audit.results.trials import Condition, Trial
from memtend.audit.transcript import Transcript
from memtend.text.wording import count

_CAUSES_NAMED = 5  # a server that puts a request id in each error would otherwise get a line a trial


def problems_of(trials: Sequence[Trial]) -> list[str]:
    errors = defaultdict(list)
    for trial in trials:
        errors[trial.transcript.cell.subject].append(trial.error)
    return [problem for subject, outcomes in errors.items() for problem in _failures(subject, outcomes)]


def _failures(subject: str, errors: Sequence[str | None]) -> Iterator[str]:
    causes = Counter(filter(None, errors)).most_common()
    asked = count(len(errors), "trial")
    for cause, failed in causes[:_CAUSES_NAMED]:
        yield f"{subject}: {failed:,} of {asked} failed: {cause}"
    if others := sum(failed for _, failed in causes[_CAUSES_NAMED:]):
        yield f"{subject}: {others:,} of {asked} failed in other ways, which trials.csv lists"


def notices_of(groups: Mapping[Condition, Sequence[Trial]]) -> list[str]:
    notes = Counter(note for trials in groups.values() for trial in trials for note in _notes(trial.transcript))
    notices = [f"{note} ({count(times, 'trial')})" for note, times in notes.items()]
    if any(len(answers) > 1 for trials in groups.values() for answers in observations(trials)):
        notices.append(
            "trials that repeat the same items at temperature 0 count as one in the intervals; "
            "for narrower ones, use generated items or a temperature above 0"
        )
    if any(map(_is_one_exchange, groups.values())):
        notices.append(
            "at temperature 0, some rows ended every trial with the same question and the same answer; "
            "for a model with no memory that is one observation, so their intervals are too narrow. "
            "Use a temperature above 0"
        )
    return notices


def _is_one_exchange(trials: Sequence[Trial]) -> bool:
    """Fresh items make no difference to a bare model when the last prompt does not hold them."""
    scored = [trial.transcript for trial in trials if trial.answer and trial.transcript.cell.temperature == 0]
    endings = {(transcript.turns[-1].prompt, transcript.turns[-1].reply) for transcript in scored}
    return len(endings) == 1 and len({transcript.cell.items for transcript in scored}) > 1


def _notes(transcript: Transcript) -> list[str]:
    subject, turns = transcript.cell.subject, transcript.turns
    notes = [note for turn in turns for note in turn.notes]
    return [f"{subject}: {note}" for note in dict.fromkeys(notes)]
