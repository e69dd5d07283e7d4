"""Puts the open questions to a person at a terminal, a cause at a time."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import click

from memtend.cli.output import complain, echo, styled
from memtend.cli.views import show_change, show_file_changes, show_group, show_question
from memtend.errors import MemtendError, UsageError
from memtend.garden.answers import Answer, answer, answer_all, group_answers
from memtend.garden.causes import group_questions, shared_findings
from memtend.garden.models import Action, Draft, Proposal
from memtend.garden.questions import previews_of, retirements
from memtend.home import Home
from memtend.stores.markdown.changes import Extent
from memtend.stores.markdown.patches import Preview, Removal
from memtend.text import count, plain

_WIDER_EXTENTS = {"drop section": Extent.SECTION, "whole note": Extent.NOTE}


class _QuitError(MemtendError):
    """The person chose to stop."""


def interview(home: Home, proposals: Sequence[Proposal]) -> None:
    """Ask about each proposal and record the answers, until they run out or the person quits."""
    for retirement in retirements(proposals):
        echo(f"{plain(retirement.question)} If so, answer one of its questions with [w]hole note.")
    queue = group_questions(proposals)
    with suppress(_QuitError):
        while queue:
            first = len(proposals) - sum(map(len, queue)) + 1
            group = queue.pop(0)
            numbers = f"Questions {first} to {first + len(group) - 1}" if len(group) > 1 else f"Question {first}"
            echo(styled(f"\n{numbers} of {len(proposals)}", bold=True))
            previews = previews_of(home, group)
            if len(group) > 1:
                show_group(group, previews)
                _mention_overlap(group, proposals)
                queue[:0] = _ask_group(home, group, previews)
            else:
                _ask_one(home, group[0], previews)


def choose(question: str, choices: list[str], at_end: str) -> str:
    """Read a choice, by its first letter or its name. `at_end` is taken at the end of input.

    There is no default: Enter alone decides nothing.
    """
    menu = ", ".join(f"[{styled(choice[0], bold=True)}]{choice[1:]}" for choice in choices)
    while True:
        click.echo(f"{question} {menu}: ".lstrip(), nl=False)
        line = sys.stdin.readline()
        if not sys.stdin.isatty():
            echo(plain(line.strip()))
        if not line:
            return at_end
        for choice in choices:
            if line.strip().lower() in (choice, choice[0]):
                return choice
        echo("Type one of the letters in brackets.")


def _mention_overlap(group: Sequence[Proposal], proposals: Sequence[Proposal]) -> None:
    causes = group[0].causes
    if others := sum(causes < proposal.causes for proposal in proposals):
        echo(f"Not included: {count(others, 'memory', 'memories')} with other findings too, asked about separately.")


def _ask_group(home: Home, group: list[Proposal], previews: dict[str, Preview]) -> list[list[Proposal]]:
    """Ask for one answer to all of them. Return the groups that are still to be asked."""
    repairs = sum(proposal.replacement is not None for proposal in group)
    if 0 < repairs < len(group):
        echo(f"Apply takes the {count(repairs, 'replacement')} shown, and then asks about the rest.")
    if drafts := sum(proposal.draft is not None for proposal in group):
        echo(f"An agent has drafted {count(drafts, 'rewrite')}. To use a draft, go one by one.")
    choices = ["forget", "keep", "replace", "one by one", "skip", "more", "quit"]
    if repairs:
        choices.insert(0, "apply")
    echo()
    while (choice := choose(f"For all {len(group)}:", choices, at_end="quit")) == "more":
        show_group(group, previews, all_evidence=True)
    if choice == "quit":
        raise _QuitError
    if choice == "skip":
        return []
    if choice == "one by one":
        return [[proposal] for proposal in group]
    given = Answer(Action.TEXT if choice == "replace" else Action(choice), shown=_note_digests(previews.values()))
    try:
        answers = _replacements(group) if choice == "replace" else group_answers(group, given)
    except UsageError as error:
        complain("error", str(error))
        return [group]
    answered = answer_all(home, answers)
    for refusal in answered.refusals.values():
        complain("error", str(refusal))
    done = {proposal.id for proposal in answered.proposals}
    return group_questions(proposal for proposal in group if proposal.id not in done)


def _replacements(group: list[Proposal]) -> dict[str, Answer]:
    """Empty unless the person agrees to what their words make of each memory."""
    click.echo(f"Replace {plain(shared_findings(group)[0].claim)} with: ", nl=False)
    answers = group_answers(group, Answer(Action.TEXT, sys.stdin.readline()))
    for proposal in group:
        if proposal.id in answers:
            show_change(proposal.memory.text, answers[proposal.id].text or "")
    return answers if choose("Record these?", ["yes", "no"], at_end="no") == "yes" else {}


def _note_digests(previews: Iterable[Preview]) -> list[str]:
    return [preview.note.digest for preview in previews if preview.is_last]


def _ask_one(home: Home, proposal: Proposal, previews: dict[str, Preview]) -> None:
    """Show a question, and ask until the person is done with it."""
    show_question(proposal, previews.get(proposal.memory.id))
    while True:
        try:
            echo()
            preview = previews.get(proposal.memory.id)
            choice = choose(
                "For the upper one:" if proposal.counterpart else "", _choices(proposal, preview), at_end="quit"
            )
            if choice == "other memory":
                proposal = proposal.facing(other=not proposal.is_turned)
                echo()
                show_question(proposal, previews.get(proposal.memory.id))
            elif _act(home, proposal, preview, choice):
                return
        except (UsageError, click.ClickException) as error:
            complain("error", str(error))


def _choices(proposal: Proposal, preview: Preview | None) -> list[str]:
    wider = _wider_removals(preview) if preview else {}
    drafted = ["use draft", "change draft"] if proposal.draft else []
    keep = ["other memory", "keep both"] if proposal.counterpart else ["keep"]
    choices = [*drafted, "forget", *wider, *keep, "edit", "skip", "more", "quit"]
    return choices if proposal.replacement is None else ["apply", *choices]


def _act(home: Home, proposal: Proposal, preview: Preview | None, choice: str) -> bool:
    """Act on the person's choice, and return whether they are done with this question."""
    wider = _wider_removals(preview) if preview else {}
    if choice == "quit":
        raise _QuitError
    if choice == "more":
        show_question(proposal, preview, all_evidence=True)
        return False
    if choice in wider:
        return _forget_more(home, proposal, wider[choice])
    if choice in ("edit", "change draft"):
        return _edit(home, proposal, proposal.draft if choice == "change draft" else None)
    if proposal.draft and choice == "use draft":
        _record(home, proposal, Answer.from_draft(proposal.draft))
    elif choice != "skip":
        action = Action(choice.removesuffix(" both"))
        _record(home, proposal, Answer(action, shown=_note_digests([preview] if preview else [])))
    return True


def _record(home: Home, shown: Proposal, given: Answer) -> None:
    """The answer is about whichever memory of a pair was shown first."""
    answer(home, shown.id, replace(given, is_of_other=shown.is_turned))


def _wider_removals(preview: Preview) -> dict[str, Removal]:
    """Return what more than the memory could be forgotten, by the name of that choice."""
    wider: dict[str, Removal] = {}
    for name, extent in _WIDER_EXTENTS.items():
        removal = preview.removal(extent)
        if removal:
            wider[name] = removal
    return wider


def _forget_more(home: Home, proposal: Proposal, removal: Removal) -> bool:
    show_file_changes(removal.changes)
    if choose("Forget all of this?", ["yes", "no"], at_end="no") == "no":
        return False
    _record(home, proposal, Answer(Action.FORGET, extent=removal.extent, shown=[removal.digest]))
    return True


def _edit(home: Home, proposal: Proposal, draft: Draft | None) -> bool:
    """Open the editor on the draft, or else on the replacement or the memory. Return whether an answer came of it."""
    start = draft.text if draft else proposal.replacement or proposal.memory.text
    text = click.edit(f"{start}\n", extension=".md")
    if text is None:
        echo("Nothing was saved.")
        return False
    show_change(proposal.memory.text, text.strip())
    _record(home, proposal, Answer(Action.TEXT, text, draft=draft))
    return True
