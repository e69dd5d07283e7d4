"""The review page: its routes, and its server on loopback.

A form's reply is always a redirect, so that reloading repeats nothing.
"""

import socket
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from urllib.parse import urlencode

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from memtend.errors import MemtendError, UsageError
from memtend.garden.answers import reopen, withdraw
from memtend.garden.apply import apply_now
from memtend.garden.causes import group_questions
from memtend.garden.models import Action, Proposal
from memtend.garden.questions import decided, kept, located, previews_of, questions, retirements, unlisted
from memtend.garden.status import last_gardens
from memtend.garden.undo import list_writes, undo, undo_group, undoable
from memtend.home import Home
from memtend.models import Memory
from memtend.stores.markdown.changes import Extent
from memtend.text import count
from memtend.web.forms import ANSWERS, Flash, Flashes, decide, decision_stamp, in_order
from memtend.web.pages import REPORT_POLICY, audit_runs, page_of, render
from memtend.web.security import Keys, guard

_ID = attrgetter("id")
_WIDE_EXTENTS = (Extent.SECTION, Extent.NOTE)


@contextmanager
def serve_page(home: Home, port: int) -> Iterator[str]:
    """Serve the page from a thread, and yield its address with its token. Port 0 takes any that is free."""
    keys = Keys.of(home)
    config = uvicorn.Config(
        _make_app(home, keys),
        access_log=False,  # it would hold the token
        log_config=None,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=10,
    )
    server = uvicorn.Server(config)
    with _listen(port) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={keys.token}"
        thread = threading.Thread(target=server.run, args=([listener],), name="review-page", daemon=True)
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def _make_app(home: Home, keys: Keys) -> Starlette:
    site = _Site(home, keys)
    routes = [
        Route("/", site.questions),
        Route("/", partial(site.answer, ""), methods=["POST"]),
        Route("/decided", site.decided),
        Route("/decided", partial(site.answer, "decided"), methods=["POST"]),
        Route("/carry-out", site.carry_out, methods=["POST"]),
        Route("/withdraw", site.withdraw, methods=["POST"]),
        Route("/forget", site.forget),
        Route("/kept", site.kept),
        Route("/reopen", site.reopen, methods=["POST"]),
        Route("/history", site.history),
        Route("/undo", site.undo, methods=["POST"]),
        Route("/audits", site.audits),
        Route("/audits/{run}", site.report),
        Mount("/static", StaticFiles(packages=[("memtend.web", "static")])),
    ]
    return Starlette(
        routes=[Mount(keys.folder, routes=routes)],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=partial(guard, keys))],
        exception_handlers={MemtendError: site.fault},
    )


class _Site:
    """The handler of each route."""

    def __init__(self, home: Home, keys: Keys) -> None:
        self._home = home
        self._keys = keys
        self._flashes = Flashes()

    def questions(self, request: Request) -> Response:
        everything = in_order(questions(self._home))
        listed = _filtered(everything, request)
        groups = {group[0].cause: group for group in group_questions(listed)}
        news = {"gardens": last_gardens(self._home), "unlisted": unlisted(self._home)}
        return self._render_list(
            request, "questions", everything, groups=groups, retirements=retirements(listed), **news
        )

    def decided(self, request: Request) -> Response:
        return self._render_list(request, "decided", in_order(decided(self._home)))

    def kept(self, request: Request) -> Response:
        return self._render_list(request, "kept", kept(self._home))

    def forget(self, request: Request) -> Response:
        """Show all that would go with a section or a note, for the person to confirm."""
        query = request.query_params
        listed = [*questions(self._home), *decided(self._home)]
        proposal = next((each for each in listed if each.id == query.get("id") and not each.suspended), None)
        if proposal and query.get("extent") in _WIDE_EXTENTS:
            preview = previews_of(self._home, [proposal]).get(proposal.memory.id)
            removal = preview.removal(Extent(query["extent"])) if preview else None
            if removal is not None:
                return self._render(request, "forget", proposal=proposal, forgetting=removal)
        return self._redirect(request, "", Flash("Nothing to forget.", ("That question no longer stands as it did.",)))

    def history(self, request: Request) -> Response:
        entries = list_writes(self._home)[::-1]
        groups: dict[str, list[str]] = {}
        for group in undoable(self._home).values():
            groups |= dict.fromkeys(group, group)
        repositories = _repositories([entry.memory for entry in entries])
        repo = request.query_params.get("repo")
        entries = [entry for entry in entries if not repo or entry.memory.repo == repo]
        page = page_of(entries, request.query_params, attrgetter("proposal_id"))
        return self._render(request, "history", page=page, groups=groups, total=len(entries), repositories=repositories)

    def audits(self, request: Request) -> Response:
        return self._render(request, "audits", page=page_of(audit_runs(self._home), request.query_params, _ID))

    def report(self, request: Request) -> Response:
        path = next((run.report for run in audit_runs(self._home) if run.id == request.path_params["run"]), None)
        if path is None:
            raise HTTPException(404, "There is no such report.")
        return FileResponse(path, media_type="text/html", headers={"Content-Security-Policy": REPORT_POLICY})

    def answer(self, view: str, request: Request) -> Response:
        form = request.state.form
        is_words_for_all = form.get("action") == Action.TEXT and "cause" in form and "replacement" not in form
        if (
            form.get("action") not in ANSWERS
            or is_words_for_all
            or ("draft" in form and ("cause" in form or form["action"] != Action.TEXT))
            or form.get("extent", _WIDE_EXTENTS[0]) not in _WIDE_EXTENTS
        ):
            raise HTTPException(400, "That is not an answer.")
        proposals = decided(self._home) if view else questions(self._home)
        listed = in_order(_filtered(proposals, request))
        flash, onward = decide(self._home, listed, form)
        if "replacement" in form and flash.typed is None:  # what it made of each memory has yet to be seen
            return self._redirect(request, "decided", flash)
        return self._redirect(request, view, flash, at=form.get("id") if view else onward)

    def withdraw(self, request: Request) -> Response:
        try:
            proposal = withdraw(self._home, request.state.form.get("id", ""))
            typed = proposal.decision.text if proposal.decision else None
            flash = Flash(f"Withdrew the decision for {located(proposal).memory.full_place}.", typed=typed)
        except MemtendError as error:
            flash = Flash("Nothing was withdrawn.", (str(error),))
        return self._redirect(request, "decided", flash)

    def reopen(self, request: Request) -> Response:
        try:
            proposal = located(reopen(self._home, request.state.form.get("id", "")))
            flash = Flash(f"The next garden will look at {proposal.memory.full_place} again.")
        except MemtendError as error:
            flash = Flash("Nothing was reopened.", (str(error),))
        return self._redirect(request, "kept", flash)

    def carry_out(self, request: Request) -> Response:
        """Carry out the decisions that the page knew of. A form from a script names none, and so means all."""
        form = request.state.form
        seen = set(form.get("decisions", "").split())

        def was_seen(proposal: Proposal) -> bool:
            return "decisions" not in form or decision_stamp(proposal) in seen

        applied = apply_now(self._home, was_seen)
        sentences = [f"{count(len(applied.writes), 'write')} made, {len(applied.kept):,} kept."]
        sentences += [f"{notice}." for notice in applied.notices]
        if left := [proposal for proposal in decided(self._home) if not was_seen(proposal)]:
            sentences.append(f"Left under Decided: {count(len(left), 'decision')} that this page had not shown.")
        flash = Flash(" ".join(sentences), tuple(applied.problems))
        return self._redirect(request, "history" if applied.writes else "decided", flash)

    def undo(self, request: Request) -> Response:
        proposal_id = request.state.form.get("id", "")
        try:
            if request.state.form.get("action") == "undo-group":
                entries, problems = undo_group(self._home, proposal_id)
            else:
                entries, problems = [undo(self._home, proposal_id)], []
        except MemtendError as error:
            entries, problems = [], [str(error)]
        what = entries[0].memory.full_place if len(entries) == 1 else count(len(entries), "memory", "memories")
        message = f"Restored {what}. That counts as keep; Reopen is under Kept." if entries else "Nothing was undone."
        return self._redirect(request, "history", Flash(message, tuple(problems)), at=proposal_id)

    def fault(self, request: Request, error: Exception) -> Response:
        typed = getattr(request.state, "form", {}).get("text")
        return render(
            "fault", 503, note=Flash("That did not work.", (str(error),), typed), pending=[], at=None, repo=None
        )

    def _render_list(self, request: Request, view: str, everything: list[Proposal], **values: object) -> Response:
        listed = _filtered(everything, request)
        page = page_of(listed, request.query_params, _ID)
        values["previews"] = previews_of(self._home, page.items)
        values["repositories"] = _repositories([proposal.memory for proposal in everything])
        return self._render(request, view, page=page, total=len(listed), **values)

    def _render(self, request: Request, view: str, **values: object) -> Response:
        query = request.query_params
        values["note"] = self._flashes.get(query.get("note"))
        values["pending"] = _filtered(decided(self._home), request)
        return render(view, 200, key=self._keys.form, at=query.get("at"), repo=_repo(request), **values)

    def _redirect(self, request: Request, view: str, flash: Flash, at: str | None = None) -> Response:
        self._flashes.add(flash)
        query = {"note": flash.id, "at": at and at[:64], "repo": _repo(request)}
        given = {name: value for name, value in query.items() if value}
        return RedirectResponse(f"{self._keys.folder}{view}?{urlencode(given)}", 303)


def _repo(request: Request) -> str | None:
    """The repository that the lists are narrowed to. Forms carry it on."""
    repo: str | None = getattr(request.state, "form", request.query_params).get("repo")
    return repo


def _filtered(proposals: list[Proposal], request: Request) -> list[Proposal]:
    repo = _repo(request)
    return [proposal for proposal in proposals if not repo or proposal.memory.repo == repo]


def _repositories(memories: Sequence[Memory]) -> dict[str, int]:
    return dict(sorted(Counter(memory.repo for memory in memories if memory.repo).items()))


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise UsageError(f"port {port} is taken or not allowed ({cause}). Choose another with --port.") from error
