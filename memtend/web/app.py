"""The review page: its addresses, and its server on loopback. A form's reply is always a redirect, so that reloading
repeats nothing.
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
from memtend.garden.undo import journal, undo, undo_group, undoable
from memtend.home import Home
from memtend.models import Memory
from memtend.stores.markdown.changes import Extent
from memtend.text import count
from memtend.web.forms import ANSWERS, Note, Notes, decide, decision_stamp, in_order
from memtend.web.pages import REPORT_POLICY, audit_runs, page_of, render
from memtend.web.security import Keys, guard

# WAS: The page's addresses. A form's reply is always a redirect, so that reloading repeats nothing.


_ID = attrgetter("id")
_WIDE = (Extent.SECTION, Extent.NOTE)


def make_app(home: Home, keys: Keys) -> Starlette:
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
    def __init__(self, home: Home, keys: Keys) -> None:
        self._home, self._keys, self._notes = home, keys, Notes()

    def questions(self, request: Request) -> Response:
        everything = in_order(questions(self._home))
        listed = _filtered(everything, request)
        groups = {group[0].cause: group for group in group_questions(listed)}
        news = {"gardens": last_gardens(self._home), "unlisted": unlisted(self._home)}
        return self._list(request, "questions", everything, groups=groups, retirements=retirements(listed), **news)

    def decided(self, request: Request) -> Response:
        return self._list(request, "decided", in_order(decided(self._home)))

    def kept(self, request: Request) -> Response:
        return self._list(request, "kept", kept(self._home))

    def forget(self, request: Request) -> Response:
        """Shows all that would go with a section or a note, for the person to confirm."""
        query, listed = request.query_params, [*questions(self._home), *decided(self._home)]
        proposal = next((each for each in listed if each.id == query.get("id") and not each.suspended), None)
        preview = previews_of(self._home, [proposal]).get(proposal.memory.id) if proposal else None
        forgetting = preview.forgetting(Extent(query["extent"])) if preview and query.get("extent") in _WIDE else None
        if forgetting is None:
            return self._go(request, "", Note("Nothing to forget.", ("That question no longer stands as it did.",)))
        return self._show(request, "forget", proposal=proposal, forgetting=forgetting)

    def history(self, request: Request) -> Response:
        entries = journal(self._home)[::-1]
        groups = {member: group for group in undoable(self._home).values() for member in group}
        repositories = _repositories([entry.memory for entry in entries])
        repo = request.query_params.get("repo")
        entries = [entry for entry in entries if not repo or entry.memory.repo == repo]
        page = page_of(entries, request.query_params, attrgetter("proposal_id"))
        return self._show(request, "history", page=page, groups=groups, total=len(entries), repositories=repositories)

    def audits(self, request: Request) -> Response:
        return self._show(request, "audits", page=page_of(audit_runs(self._home), request.query_params, _ID))

    def report(self, request: Request) -> Response:
        path = next((run.report for run in audit_runs(self._home) if run.id == request.path_params["run"]), None)
        if path is None:
            raise HTTPException(404, "There is no such report.")
        return FileResponse(path, media_type="text/html", headers={"Content-Security-Policy": REPORT_POLICY})

    def answer(self, view: str, request: Request) -> Response:
        form = request.state.form
        is_words_for_all = form.get("action") == Action.TEXT and "cause" in form and "replacement" not in form
        if form.get("action") not in ANSWERS or is_words_for_all or form.get("extent", _WIDE[0]) not in _WIDE:
            raise HTTPException(400, "That is not an answer.")
        listed = in_order(_filtered((decided if view else questions)(self._home), request))
        note, onward = decide(self._home, listed, form)
        if "replacement" in form and note.typed is None:  # what it made of each memory has yet to be seen
            return self._go(request, "decided", note)
        return self._go(request, view, note, at=form.get("id") if view else onward)

    def withdraw(self, request: Request) -> Response:
        try:
            proposal = withdraw(self._home, request.state.form.get("id", ""))
            typed = proposal.decision.text if proposal.decision else None
            note = Note(f"Withdrew the decision for {located(proposal).memory.full_place}.", typed=typed)
        except MemtendError as error:
            note = Note("Nothing was withdrawn.", (str(error),))
        return self._go(request, "decided", note)

    def reopen(self, request: Request) -> Response:
        try:
            proposal = located(reopen(self._home, request.state.form.get("id", "")))
            note = Note(f"The next garden will look at {proposal.memory.full_place} again.")
        except MemtendError as error:
            note = Note("Nothing was reopened.", (str(error),))
        return self._go(request, "kept", note)

    def carry_out(self, request: Request) -> Response:
        """Only the decisions that the page knew of. A form from a script names none, and so means all."""
        form = request.state.form
        seen = set(form.get("decisions", "").split())

        def was_seen(proposal: Proposal) -> bool:
            return "decisions" not in form or decision_stamp(proposal) in seen

        applied = apply_now(self._home, was_seen)
        sentences = [f"{count(len(applied.writes), 'write')} made, {len(applied.kept):,} kept."]
        sentences += [f"{notice}." for notice in applied.notices]
        if left := [proposal for proposal in decided(self._home) if not was_seen(proposal)]:
            sentences.append(f"Left under Decided: {count(len(left), 'decision')} that this page had not shown.")
        note = Note(" ".join(sentences), tuple(applied.problems))
        return self._go(request, "history" if applied.writes else "decided", note)

    def undo(self, request: Request) -> Response:
        proposal_id = request.state.form.get("id", "")
        try:
            is_group = request.state.form.get("action") == "undo-group"
            entries, problems = (
                undo_group(self._home, proposal_id) if is_group else ([undo(self._home, proposal_id)], [])
            )
        except MemtendError as error:
            entries, problems = [], [str(error)]
        what = entries[0].memory.full_place if len(entries) == 1 else count(len(entries), "memory", "memories")
        message = f"Restored {what}. That counts as keep; Reopen is under Kept." if entries else "Nothing was undone."
        return self._go(request, "history", Note(message, tuple(problems)), at=proposal_id)

    def fault(self, request: Request, error: Exception) -> Response:
        typed = getattr(request.state, "form", {}).get("text")
        return render(
            "fault", 503, note=Note("That did not work.", (str(error),), typed), pending=[], at=None, repo=None
        )

    def _list(self, request: Request, view: str, everything: list[Proposal], **values: object) -> Response:
        listed = _filtered(everything, request)
        page = page_of(listed, request.query_params, _ID)
        values["previews"] = previews_of(self._home, page.items)
        values["repositories"] = _repositories([proposal.memory for proposal in everything])
        return self._show(request, view, page=page, total=len(listed), **values)

    def _show(self, request: Request, view: str, **values: object) -> Response:
        query = request.query_params
        values["note"], values["pending"] = self._notes.get(query.get("note")), _filtered(decided(self._home), request)
        return render(view, 200, key=self._keys.form, at=query.get("at"), repo=_repo(request), **values)

    def _go(self, request: Request, view: str, note: Note, at: str | None = None) -> Response:
        self._notes.add(note)
        query = {"note": note.id, "at": at and at[:64], "repo": _repo(request)}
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


# WAS: Serves the page on loopback, from a thread of its own.


@contextmanager
def serve_page(home: Home, port: int) -> Iterator[str]:
    """Gives the address, with its token. Port 0 takes any that is free."""
    keys = Keys.of(home)
    config = uvicorn.Config(
        make_app(home, keys),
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


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise UsageError(f"port {port} is taken or not allowed ({cause}). Choose another with --port.") from error
