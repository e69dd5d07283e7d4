"""memtend review"""

import sys
from typing import TYPE_CHECKING

import click

from memtend.cli.options import output_format
from memtend.cli.output import complain, plain, say, say_json, styled
from memtend.cli.views import show_change, show_question, show_summary_of
from memtend.cli.writes import apply
from memtend.errors import UsageError
from memtend.wording import count

if TYPE_CHECKING:
    from memtend.home import Home
    from memtend.ledger import Proposal

_NONE_OPEN = "No questions are open. `memtend garden` looks for more."


class _Quit(Exception):
    pass


@click.group(invoke_without_command=True)
@click.pass_context
def review(context: click.Context) -> None:
    """Answer the open questions, one by one."""
    if context.invoked_subcommand:
        return
    from memtend.garden.answering import decided, questions
    from memtend.home import Home

    home = Home.open()
    proposals = questions(home)
    try:
        for number, proposal in enumerate(proposals, 1):
            say(styled(f"\nQuestion {number} of {len(proposals)}", bold=True))
            show_question(proposal)
            while not _ask(home, proposal):
                pass
    except _Quit:
        pass
    say("" if proposals else _NONE_OPEN)
    if not (decisions := decided(home)):
        return
    if _choose(f"Carry out {count(len(decisions), 'decision')} now?", ["yes", "no"], at_end="no") == "yes":
        context.invoke(apply)
    else:
        say("The next `memtend apply` or `memtend garden` will.")


@review.command("list")
@output_format()
def list_questions(output: str) -> None:
    """List the open questions."""
    from memtend.garden.answering import questions
    from memtend.home import Home

    proposals = questions(Home.open())
    if output == "json":
        say_json({"proposals": [proposal.to_json() for proposal in proposals]})
        return
    for proposal in proposals:
        show_summary_of(proposal)
        say()
    say(f"{count(len(proposals), 'question')} open." if proposals else _NONE_OPEN)


@review.command("answer")
@click.argument("proposal_id", metavar="ID")
@click.option("--apply", is_flag=True, help="Take the proposed replacement.")
@click.option("--forget", is_flag=True, help="Remove the memory.")
@click.option("--keep", is_flag=True, help="Leave it, and do not ask again until the findings change.")
@click.option("--text", help="Replace it with these words.")
def answer_question(proposal_id: str, text: str | None, **flags: bool) -> None:
    """Record a decision, for the next `apply` or `garden` to carry out."""
    from memtend.garden.answering import answer
    from memtend.home import Home
    from memtend.ledger import Action

    chosen = [name for name, given in {**flags, "text": text is not None}.items() if given]
    if len(chosen) != 1:
        raise UsageError("give exactly one of --apply, --forget, --keep and --text TEXT")
    proposal = answer(Home.open(), proposal_id, Action(chosen[0]), text)
    say(f"Recorded {chosen[0]} for {proposal.id} ({plain(proposal.memory.place)}). To carry it out: `memtend apply`.")


def _ask(home: "Home", proposal: "Proposal") -> bool:
    """Whether the person is done with this question."""
    from memtend.garden.answering import answer
    from memtend.ledger import Action

    choices = ["apply"] * (proposal.replacement is not None) + ["forget", "keep", "edit", "skip", "more", "quit"]
    say()
    choice = _choose("", choices, at_end="quit")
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


def _own_words(proposal: "Proposal") -> str | None:
    text = click.edit(f"{proposal.replacement or proposal.memory.text}\n", extension=".md")
    if text is None:
        say("Nothing was saved.")
        return None
    show_change(proposal.memory.text, text.strip())
    return text


def _choose(question: str, choices: list[str], at_end: str) -> str:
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
