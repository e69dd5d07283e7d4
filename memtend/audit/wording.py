"""Finds where two runs put different words to their subjects, which can move a rate as much as a new model does."""

from collections.abc import Sequence

from memtend.audit.conversation import PLACEHOLDER
from memtend.audit.models import Transcript
from memtend.audit.plan import GENERATED, Plan


def changed_wording(before: Plan, after: Plan, old: Sequence[Transcript], new: Sequence[Transcript]) -> list[str]:
    """Name each prompt, pressure and set of items that both runs have in different words. Generated items always do."""
    changes = []
    for name, text in after.templates.prompts.items():
        earlier = before.templates.prompts.get(name, text)
        if earlier != text and _was_sent(earlier, old) and _was_sent(text, new):
            changes.append(f"the prompt `{name}`")
    for name in sorted(_pressures(old) & _pressures(new)):
        if before.templates.pressures.get(name) != after.templates.pressures.get(name):
            changes.append(f"the pressure `{name}`")
    if _system_prompts(before) != _system_prompts(after):
        changes.append("the system prompt")
    old_sets, new_sets = _item_sets(old), _item_sets(new)
    changes += [f"the items of `{name}`" for name, items in new_sets.items() if old_sets.get(name, items) != items]
    return changes


def _was_sent(template: str, transcripts: Sequence[Transcript]) -> bool:
    """A plan holds the prompts of every probe, whether or not it ran."""
    words = max(PLACEHOLDER.split(template)[::2], key=len)
    return any(words in turn.prompt for transcript in transcripts for turn in transcript.turns)


def _pressures(transcripts: Sequence[Transcript]) -> set[str]:
    return {transcript.cell.pressure for transcript in transcripts if transcript.cell.pressure}


def _system_prompts(plan: Plan) -> set[str]:
    return {entry.system for entry in plan.matrix.endpoints if entry.system}


def _item_sets(transcripts: Sequence[Transcript]) -> dict[str, set[str]]:
    sets: dict[str, set[str]] = {}
    for transcript in transcripts:
        if transcript.cell.item_set != GENERATED:
            sets.setdefault(transcript.cell.item_set, set()).update(transcript.cell.items)
    return sets
