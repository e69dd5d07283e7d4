"""`memtend review` and its subcommands, which list and answer questions."""

import signal
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from memtend.cli.options import PORT, output_format, proposal_id
from memtend.cli.output import complain, echo, echo_json, one_line, report_problems
from memtend.cli.views import show_confirmations, show_decisions, show_summaries
from memtend.cli.writes import carry_out, follow_move
from memtend.errors import UsageError
from memtend.text import count, day, plain

if TYPE_CHECKING:
    from memtend.garden.answers import Answer
    from memtend.garden.models import Proposal
    from memtend.home import Home

_NONE_OPEN = "No questions are open. `memtend garden` looks for more; `memtend review list --kept` shows what you kept."
_CARRY_OUT = "To carry it out: `memtend apply`."


@click.group(invoke_without_command=True)
@click.option("--web", is_flag=True, help="Answer in a browser: print the review page's address, and serve it.")
@click.option("--port", type=PORT, default=4280, show_default=True, help="For --web; 0 takes any.")
@click.pass_context
def review(context: click.Context, web: bool, port: int) -> None:
    """Answer the open questions, a cause at a time.

    \b
    memtend review
    memtend review --web
    """
    if not web and context.get_parameter_source("port") is not ParameterSource.DEFAULT:
        raise UsageError("--port needs --web")
    if web and context.invoked_subcommand:
        raise UsageError(f"--web cannot go with `review {context.invoked_subcommand}`")
    follow_move()
    if web:
        _serve_in_browser(port)
    elif not context.invoked_subcommand:
        _review_in_terminal()


@review.command("list")
@click.option("--kept", "were_kept", is_flag=True, help="List those that you kept or undid instead.")
@click.option("--decided", "were_decided", is_flag=True, help="List the decisions not yet carried out, held ones too.")
@click.option("--confirmed", is_flag=True, help="List the memories that an uncalibrated judge found still true.")
@output_format()
def list_questions(output: str, were_kept: bool, were_decided: bool, confirmed: bool) -> None:
    """List the open questions.

    \b
    memtend review list --format json
    memtend review list --decided
    """
    from memtend.garden.questions import decided, kept, questions, retirements
    from memtend.home import Home

    if were_kept + were_decided + confirmed > 1:
        raise UsageError("give only one of --kept, --decided and --confirmed")
    home = Home.open()
    if confirmed:
        _list_confirmations(home, output)
        return
    if were_kept:
        proposals = kept(home)
    elif were_decided:
        proposals = decided(home)
    else:
        proposals = questions(home)
    if output == "json":
        echo_json({"proposals": [proposal.to_json() for proposal in proposals]})
    elif were_decided:
        show_decisions(proposals)
        echo(f"{count(len(proposals), 'decision')} to carry out. `memtend review withdraw ID` takes one back.")
    elif were_kept:
        show_summaries(proposals)
        echo(f"{len(proposals)} kept. `memtend review reopen ID` has one asked about again.")
    else:
        show_summaries(proposals)
        for retirement in retirements(proposals):
            echo(
                f"{plain(retirement.question)} If so: `memtend review answer {retirement.proposal.id} --forget --note`."
            )
        echo(f"{count(len(proposals), 'question')} open." if proposals else _NONE_OPEN)
    if not (were_kept or were_decided):
        _warn_of_gaps(home)


@review.command("withdraw")
@proposal_id("decided")
def withdraw_decision(proposal_id: str) -> None:
    """Take back a decision that has not been carried out.

    \b
    memtend review withdraw 7f3a9c
    """
    from memtend.garden.answers import withdraw
    from memtend.home import Home

    proposal = withdraw(Home.open(), proposal_id)
    echo(f"Withdrew the decision for {proposal.id} ({_place(proposal)}). It is asked about again while it stands.")
    if proposal.decision and proposal.decision.text:
        echo(f"The text was: {plain(proposal.decision.text)}")


@review.command("reopen")
@proposal_id("kept", "undone")
def reopen_question(proposal_id: str) -> None:
    """Have a memory that you kept asked about again.

    \b
    memtend review reopen 7f3a9c
    """
    from memtend.garden.answers import reopen
    from memtend.home import Home

    echo(f"The next `memtend garden` will look at {_place(reopen(Home.open(), proposal_id))} again.")


@review.command("answer")
@proposal_id("open", "decided")
@click.option("--apply", is_flag=True, help="Take the proposed replacement.")
@click.option("--draft", metavar="DRAFT", help="Take the agent's draft that has this id; with --text, your edit of it.")
@click.option("--forget", is_flag=True, help="Remove the memory.")
@click.option("--section", "extent", flag_value="section", help="With --forget: its heading or list, whole.")
@click.option("--note", "extent", flag_value="note", help="With --forget: its whole file, and that file's index line.")
@click.option("--keep", is_flag=True, help="Leave it, and do not ask again until the findings change.")
@click.option("--text", help="Replace it with these words.")
@click.option("--replace", "words", metavar="TEXT", help="Replace only the stale path, name or value with this.")
@click.option("--other", is_flag=True, help="For a conflict or a duplicate: the answer is about the other memory.")
@click.option("--group", is_flag=True, help="Give the same answer to every open question with the same cause.")
def answer_question(
    proposal_id: str,
    text: str | None,
    words: str | None,
    draft: str | None,
    extent: str | None,
    group: bool,
    other: bool,
    **flags: bool,
) -> None:
    """Record a decision, for the next `apply` or `garden` to carry out.

    \b
    memtend review answer 7f3a9c --apply
    memtend review answer 7f3a9c --draft 5be01c77d2a4
    memtend review answer 7f3a9c --text "Queries are in src/storage."
    memtend review answer 7f3a9c --replace src/storage/ --group
    memtend review answer 7f3a9c --forget --section
    memtend review answer 7f3a9c --other --forget
    """
    from memtend.garden.answers import Answer, draft_named
    from memtend.garden.ledger import Ledger
    from memtend.garden.models import Action
    from memtend.home import Home
    from memtend.stores.markdown.changes import Extent

    chosen = [name for name, given in flags.items() if given]
    chosen += ["text" for each in (draft if text is None else text, words) if each is not None]
    if len(chosen) != 1:
        raise UsageError("give exactly one of --apply, --forget, --keep, --text TEXT, --replace TEXT and --draft DRAFT")
    if group and draft is not None:
        raise UsageError("--draft takes one question's draft, and cannot go with --group")
    if group and text is not None:
        raise UsageError("--text gives the words for one memory; for a group, give --replace TEXT")
    if extent and (group or not flags["forget"]):
        raise UsageError(f"--{extent} goes with --forget, for one question")
    if other and (group or draft is not None):
        raise UsageError("--other cannot go with --group or --draft")
    new_text = words if text is None else text
    given = Answer(Action(chosen[0]), new_text, Extent(extent) if extent else None, is_of_other=other)
    home = Home.open()
    with Ledger.open(home.ledger) as ledger:
        named = ledger.proposal(proposal_id).facing(other=other)
    if draft is not None:
        given = Answer.from_draft(draft_named(named, draft), text)
    _record(home, named, given, is_group=group, is_of_claim=words is not None)


def _list_confirmations(home: "Home", output: str) -> None:
    from memtend.garden.status import confirmations

    confirmed = confirmations(home)
    if output == "json":
        echo_json({"confirmed": [confirmation.to_json() for confirmation in confirmed]})
        return
    show_confirmations(confirmed)
    echo(f"{count(len(confirmed), 'memory', 'memories')} confirmed by a judge that has not passed `memtend calibrate`.")


def _serve_in_browser(port: int) -> None:
    from memtend.home import Home
    from memtend.web import serve_page

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serve_page(Home.open(), port) as address:
        complain("note", "until Ctrl-C, the review page is at:")
        echo(address)
        while True:
            time.sleep(60)


def _review_in_terminal() -> None:
    from memtend.cli.interview import choose, interview
    from memtend.garden.questions import decided, questions
    from memtend.home import Home

    home = Home.open()
    _warn_of_gaps(home)
    proposals = questions(home)
    interview(home, proposals)
    echo("" if proposals else _NONE_OPEN)
    decisions = decided(home)
    if not decisions:
        return
    just_shown = {proposal.id for proposal in proposals}
    show_decisions([proposal for proposal in decisions if proposal.id not in just_shown])
    if choose(f"Carry out {count(len(decisions), 'decision')} now?", ["yes", "no"], at_end="no") == "yes":
        seen = {proposal.id: proposal.decision for proposal in decisions}
        carry_out("text", lambda proposal: seen.get(proposal.id) == proposal.decision)
    else:
        echo("The next `memtend apply` or `memtend garden` will.")


def _warn_of_gaps(home: "Home") -> None:
    """Say what the last gardens could not do. An empty list must not pass for a clean bill of health."""
    from memtend.garden.questions import unlisted
    from memtend.garden.status import last_gardens

    for status in last_gardens(home):
        for trouble in [*status.problems, *status.warnings]:
            complain("warning", one_line(f"the garden of {status.subject} on {day(status.started_at)}: {trouble}"))
    report_problems((), unlisted(home))


def _record(home: "Home", named: "Proposal", given: "Answer", *, is_group: bool, is_of_claim: bool) -> None:
    from memtend.garden.answers import answer_all, group_answers
    from memtend.garden.questions import decided, questions

    group = [named]
    if is_group:  # the others that have an answer already keep it
        group += [other for other in questions(home) if other.id != named.id and other.cause == named.cause]
    answers = group_answers(group, given) if is_group or is_of_claim else {named.id: given}
    answered = answer_all(home, answers)
    refusals = [str(error) for error in answered.refusals.values()]
    if not answered.proposals:
        raise UsageError("; ".join(refusals) or "none of them has a replacement to apply; answer --forget or --keep")
    recorded = {proposal.id for proposal in answered.proposals}
    decisions = [proposal for proposal in decided(home) if proposal.id in recorded]
    for proposal in decisions:
        assert proposal.decision is not None
        echo(f"Recorded {proposal.decision.action} for {proposal.id} ({plain(one_line(proposal.memory.full_place))}).")
    if is_of_claim or given.draft or given.action == "forget":  # what these do is not plain from what was typed
        show_decisions(decisions)
    if passed_over := len(group) - len(answers):
        echo(f"Passed over {count(passed_over, 'question')} with no replacement.")
    echo(_CARRY_OUT)
    report_problems(refusals)
    sys.exit(3 if refusals else 0)


def _place(proposal: "Proposal") -> str:
    from memtend.garden.questions import located

    return plain(one_line(located(proposal).memory.full_place))
