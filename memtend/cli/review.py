"""memtend review"""

import signal
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from memtend.cli.options import PORT, output_format, proposal_id
from memtend.cli.output import complain, one_line, report_troubles, say, say_json
from memtend.cli.views import show_summaries
from memtend.cli.writes import apply
from memtend.errors import UsageError
from memtend.text.wording import count, plain

if TYPE_CHECKING:
    from memtend.home import Home
    from memtend.ledger import Action, Proposal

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
    if web:
        _in_a_browser(port)
    elif not context.invoked_subcommand:
        _at_the_terminal(context)


def _in_a_browser(port: int) -> None:
    from memtend.home import Home
    from memtend.web import serve_page

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serve_page(Home.open(), port) as address:
        complain("note", "until Ctrl-C, the review page is at:")
        say(address)
        while True:
            time.sleep(60)


def _at_the_terminal(context: click.Context) -> None:
    from memtend.cli.interview import choose, interview
    from memtend.garden.answering import decided, questions
    from memtend.home import Home

    home = Home.open()
    proposals = questions(home)
    interview(home, proposals)
    say("" if proposals else _NONE_OPEN)
    if not (decisions := decided(home)):
        return
    if choose(f"Carry out {count(len(decisions), 'decision')} now?", ["yes", "no"], at_end="no") == "yes":
        context.invoke(apply)
    else:
        say("The next `memtend apply` or `memtend garden` will.")


@review.command("list")
@click.option("--kept", "were_kept", is_flag=True, help="List those that you kept or undid instead.")
@output_format()
def list_questions(output: str, were_kept: bool) -> None:
    """List the open questions.

    \b
    memtend review list --format json
    """
    from memtend.garden.answering import kept, questions
    from memtend.home import Home

    proposals = (kept if were_kept else questions)(Home.open())
    if output == "json":
        say_json({"proposals": [proposal.to_json() for proposal in proposals]})
        return
    show_summaries(proposals)
    if were_kept:
        say(f"{len(proposals)} kept. `memtend review reopen ID` has one asked about again.")
    else:
        say(f"{count(len(proposals), 'question')} open." if proposals else _NONE_OPEN)


@review.command("reopen")
@proposal_id("kept", "undone")
def reopen_question(proposal_id: str) -> None:
    """Have a memory that you kept asked about again.

    \b
    memtend review reopen 7f3a9c
    """
    from memtend.garden.answering import reopen
    from memtend.home import Home

    place = plain(one_line(reopen(Home.open(), proposal_id).memory.place))
    say(f"The next `memtend garden` will look at {place} again.")


@review.command("answer")
@proposal_id("open", "decided")
@click.option("--apply", is_flag=True, help="Take the proposed replacement.")
@click.option("--forget", is_flag=True, help="Remove the memory.")
@click.option("--keep", is_flag=True, help="Leave it, and do not ask again until the findings change.")
@click.option("--text", help="Replace it with these words.")
@click.option("--group", is_flag=True, help="Give the same answer to every open question with the same cause.")
def answer_question(proposal_id: str, text: str | None, group: bool, **flags: bool) -> None:
    """Record a decision, for the next `apply` or `garden` to carry out.

    \b
    memtend review answer 7f3a9c --apply
    memtend review answer 7f3a9c --text "Queries are in src/storage."
    """
    from memtend.garden.answering import answer
    from memtend.home import Home
    from memtend.ledger import Action

    chosen = [name for name, given in {**flags, "text": text is not None}.items() if given]
    if len(chosen) != 1:
        raise UsageError("give exactly one of --apply, --forget, --keep and --text TEXT")
    if group and text is not None:
        raise UsageError("--text gives the words for one memory, so it cannot go with --group")
    home, action = Home.open(), Action(chosen[0])
    if group:
        _answer_group(home, proposal_id, action)
    else:
        say(f"{_recorded(action, answer(home, proposal_id, action, text))} {_CARRY_OUT}")


def _answer_group(home: "Home", proposal_id: str, action: "Action") -> None:
    from memtend.garden.answering import answer_each, questions
    from memtend.ledger import Ledger

    with Ledger.open(home.ledger) as ledger:
        named = ledger.proposal(proposal_id)
    # The others that have an answer already keep it.
    group = [named, *(p for p in questions(home) if p.id != named.id and p.cause == named.cause)]
    answered, refusals = answer_each(home, group, action)
    if not answered:
        raise UsageError("; ".join(refusals) or "none of them has a replacement to apply; answer --forget or --keep")
    for proposal in answered:
        say(_recorded(action, proposal))
    if passed_over := len(group) - len(answered) - len(refusals):
        say(f"Passed over {count(passed_over, 'question')} with no replacement.")
    say(_CARRY_OUT)
    report_troubles(refusals)
    sys.exit(3 if refusals else 0)


def _recorded(action: "Action", proposal: "Proposal") -> str:
    return f"Recorded {action} for {proposal.id} ({plain(one_line(proposal.memory.place))})."
