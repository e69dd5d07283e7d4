"""Puts the open questions to a person at a terminal, a cause at a time."""

import sys
from collections.abc import Sequence
from contextlib import suppress

import click

from memtend.causes import group_questions
from memtend.cli.output import complain, say, styled
from memtend.cli.views import show_change, show_group, show_question
from memtend.errors import UsageError
from memtend.garden.answering import answer, answer_each
from memtend.home import Home
from memtend.ledger import Action, Proposal
from memtend.text.wording import count, plain


class _Quit(Exception):
    pass


def interview(home: Home, proposals: Sequence[Proposal]) -> None:
    queue = group_questions(proposals)
    with suppress(_Quit):
        while queue:
            first = len(proposals) - sum(map(len, queue)) + 1
            group = queue.pop(0)
            numbers = f"Questions {first} to {first + len(group) - 1}" if len(group) > 1 else f"Question {first}"
            say(styled(f"\n{numbers} of {len(proposals)}", bold=True))
            if len(group) > 1:
                show_group(group)
                _mention_overlap(group, proposals)
                queue[:0] = _ask_group(home, group)
            else:
                show_question(group[0])
                while not _ask(home, group[0]):
                    pass


def _mention_overlap(group: Sequence[Proposal], proposals: Sequence[Proposal]) -> None:
    causes = group[0].causes
    if others := sum(causes < proposal.causes for proposal in proposals):
        say(f"Not included: {count(others, 'memory', 'memories')} with other findings too, asked about separately.")


def _ask_group(home: Home, group: list[Proposal]) -> list[list[Proposal]]:
    """Gives what is still to be asked."""
    repairs = sum(proposal.replacement is not None for proposal in group)
    if 0 < repairs < len(group):
        say(f"Apply takes the {count(repairs, 'replacement')} shown, and then asks about the rest.")
    choices = ["apply"] * bool(repairs) + ["forget", "keep", "one by one", "skip", "more", "quit"]
    say()
    while (choice := choose(f"For all {len(group)}:", choices, at_end="quit")) == "more":
        show_group(group, all_evidence=True)
    if choice == "quit":
        raise _Quit
    if choice == "skip":
        return []
    if choice == "one by one":
        return [[proposal] for proposal in group]
    answered, refusals = answer_each(home, group, Action(choice))
    for refusal in refusals:
        complain("error", refusal)
    return group_questions(proposal for proposal in group if proposal not in answered)


def _ask(home: Home, proposal: Proposal) -> bool:
    """Whether the person is done with this question."""
    choices = ["apply"] * (proposal.replacement is not None) + ["forget", "keep", "edit", "skip", "more", "quit"]
    say()
    choice = choose("", choices, at_end="quit")
    try:
        if choice == "quit":
            raise _Quit
        if choice == "more":
            show_question(proposal, all_evidence=True)
            return False
        if choice == "edit":
            text = _own_words(proposal)
            return text is not None and bool(answer(home, proposal.id, Action.TEXT, text))
        return choice == "skip" or bool(answer(home, proposal.id, Action(choice)))
    except (UsageError, click.ClickException) as error:
        complain("error", str(error))
        return False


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
