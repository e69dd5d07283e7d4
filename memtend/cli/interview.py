"""Puts the open questions to a person at a terminal, a cause at a time."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

import click

from memtend.cli.output import complain, say, styled
from memtend.cli.question_views import show_file_changes, show_group, show_question
from memtend.cli.views import show_change
from memtend.errors import UsageError
from memtend.garden.answers import Answer, answer, answer_all, group_answers
from memtend.garden.causes import group_questions, shared_findings
from memtend.garden.models import Action, Proposal
from memtend.garden.questions import previews_of, retirements
from memtend.home import Home
from memtend.stores.markdown.changes import Extent
from memtend.stores.markdown.patches import Preview, Removal
from memtend.text import count, plain

_WIDER = {"drop section": Extent.SECTION, "whole note": Extent.NOTE}


class _Quit(Exception):
    pass


def interview(home: Home, proposals: Sequence[Proposal]) -> None:
    for retirement in retirements(proposals):
        say(f"{plain(retirement.question)} If so, answer one of its questions with [w]hole note.")
    queue = group_questions(proposals)
    with suppress(_Quit):
        while queue:
            first = len(proposals) - sum(map(len, queue)) + 1
            group = queue.pop(0)
            numbers = f"Questions {first} to {first + len(group) - 1}" if len(group) > 1 else f"Question {first}"
            say(styled(f"\n{numbers} of {len(proposals)}", bold=True))
            seen = previews_of(home, group)
            if len(group) > 1:
                show_group(group, seen)
                _mention_overlap(group, proposals)
                queue[:0] = _ask_group(home, group, seen)
            else:
                show_question(group[0], seen.get(group[0].memory.id))
                while not _ask(home, group[0], seen.get(group[0].memory.id)):
                    pass


def _mention_overlap(group: Sequence[Proposal], proposals: Sequence[Proposal]) -> None:
    causes = group[0].causes
    if others := sum(causes < proposal.causes for proposal in proposals):
        say(f"Not included: {count(others, 'memory', 'memories')} with other findings too, asked about separately.")


def _ask_group(home: Home, group: list[Proposal], seen: dict[str, Preview]) -> list[list[Proposal]]:
    """Gives what is still to be asked."""
    repairs = sum(proposal.replacement is not None for proposal in group)
    if 0 < repairs < len(group):
        say(f"Apply takes the {count(repairs, 'replacement')} shown, and then asks about the rest.")
    choices = ["apply"] * bool(repairs) + ["forget", "keep", "replace", "one by one", "skip", "more", "quit"]
    say()
    while (choice := choose(f"For all {len(group)}:", choices, at_end="quit")) == "more":
        show_group(group, seen, all_evidence=True)
    if choice == "quit":
        raise _Quit
    if choice == "skip":
        return []
    if choice == "one by one":
        return [[proposal] for proposal in group]
    given = Answer(Action.TEXT if choice == "replace" else Action(choice), shown=_shown(seen.values()))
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
    for proposal in (proposal for proposal in group if proposal.id in answers):
        show_change(proposal.memory.text, answers[proposal.id].text or "")
    return answers if choose("Record these?", ["yes", "no"], at_end="no") == "yes" else {}


def _shown(seen: Iterable[Preview]) -> list[str]:
    return [preview.note.digest for preview in seen if preview.is_last]


def _ask(home: Home, proposal: Proposal, preview: Preview | None) -> bool:
    """Whether the person is done with this question."""
    wider = {name: found for name, extent in _WIDER.items() if preview and (found := preview.forgetting(extent))}
    choices = ["apply"] * (proposal.replacement is not None) + [
        "forget",
        *wider,
        "keep",
        "edit",
        "skip",
        "more",
        "quit",
    ]
    say()
    choice = choose("", choices, at_end="quit")
    try:
        if choice == "quit":
            raise _Quit
        if choice == "more":
            show_question(proposal, preview, all_evidence=True)
            return False
        if choice in wider:
            return _forget_more(home, proposal, wider[choice])
        if choice == "edit":
            text = _own_words(proposal)
            return text is not None and bool(answer(home, proposal.id, Answer(Action.TEXT, text)))
        shown = _shown([preview] if preview else [])
        return choice == "skip" or bool(answer(home, proposal.id, Answer(Action(choice), shown=shown)))
    except (UsageError, click.ClickException) as error:
        complain("error", str(error))
        return False


def _forget_more(home: Home, proposal: Proposal, forgetting: Removal) -> bool:
    show_file_changes(forgetting.changes)
    if choose("Forget all of this?", ["yes", "no"], at_end="no") == "no":
        return False
    return bool(answer(home, proposal.id, Answer(Action.FORGET, extent=forgetting.extent, shown=[forgetting.digest])))


def _own_words(proposal: Proposal) -> str | None:
    text = click.edit(f"{proposal.replacement or proposal.memory.text}\n", extension=".md")
    if text is None:
        say("Nothing was saved.")
        return None
    show_change(proposal.memory.text, text.strip())
    return text


def choose(question: str, choices: list[str], at_end: str) -> str:
    """A choice by its first letter or its name. There is no default: Enter alone decides nothing."""
    menu = ", ".join(f"[{styled(choice[0], bold=True)}]{choice[1:]}" for choice in choices)
    while True:
        click.echo(f"{question} {menu}: ".lstrip(), nl=False)
        line = sys.stdin.readline()
        if not sys.stdin.isatty():
            say(plain(line.strip()))
        if not line:
            return at_end
        for choice in choices:
            if line.strip().lower() in (choice, choice[0]):
                return choice
        say("Type one of the letters in brackets.")
