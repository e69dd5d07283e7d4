"""The page's addresses. A form's reply is always a redirect, so that reloading repeats nothing."""

from functools import partial
from operator import attrgetter
from urllib.parse import urlencode

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from memtend.causes import group_questions
from memtend.errors import MemtendError
from memtend.garden.answering import decided, questions
from memtend.garden.applying import apply_now
from memtend.garden.undoing import journal, undo
from memtend.home import Home
from memtend.ledger import Action
from memtend.text.wording import count
from memtend.web.deciding import ANSWERS, decide, in_order
from memtend.web.guard import guard
from memtend.web.keys import Keys
from memtend.web.notes import Note, Notes
from memtend.web.paging import page_of
from memtend.web.rendering import render
from memtend.web.reports import REPORT_POLICY, audit_runs

_ID = attrgetter("id")


def make_app(home: Home, keys: Keys) -> Starlette:
    site = _Site(home, keys)
    routes = [
        Route("/", site.questions),
        Route("/", partial(site.answer, ""), methods=["POST"]),
        Route("/decided", site.decided),
        Route("/decided", partial(site.answer, "decided"), methods=["POST"]),
        Route("/carry-out", site.carry_out, methods=["POST"]),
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
        listed = in_order(questions(self._home))
        groups = {group[0].cause: group for group in group_questions(listed)}
        page = page_of(listed, request.query_params, _ID)
        return self._show(request, "questions", page=page, groups=groups, total=len(listed))

    def decided(self, request: Request) -> Response:
        return self._show(request, "decided", page=page_of(in_order(decided(self._home)), request.query_params, _ID))

    def history(self, request: Request) -> Response:
        entries = journal(self._home)[::-1]
        undone = {entry.proposal_id for entry in entries if entry.action is Action.UNDO}
        page = page_of(entries, request.query_params, attrgetter("proposal_id"))
        return self._show(request, "history", page=page, undone=undone, total=len(entries))

    def audits(self, request: Request) -> Response:
        return self._show(request, "audits", page=page_of(audit_runs(self._home), request.query_params, _ID))

    def report(self, request: Request) -> Response:
        path = next((run.report for run in audit_runs(self._home) if run.id == request.path_params["run"]), None)
        if path is None:
            raise HTTPException(404, "There is no such report.")
        return FileResponse(path, media_type="text/html", headers={"Content-Security-Policy": REPORT_POLICY})

    def answer(self, view: str, request: Request) -> Response:
        form = request.state.form
        if form.get("action") not in ANSWERS or (form["action"] == Action.TEXT and "cause" in form):
            raise HTTPException(400, "That is not an answer.")
        listed = in_order((decided if view else questions)(self._home))
        note, onward = decide(self._home, listed, form)
        return self._go(view, note, at=form.get("id") if view else onward)

    def carry_out(self, request: Request) -> Response:
        applied = apply_now(self._home)
        note = Note(f"{count(len(applied.writes), 'write')} made, {len(applied.kept):,} kept.", tuple(applied.problems))
        return self._go("history" if applied.writes else "decided", note)

    def undo(self, request: Request) -> Response:
        proposal_id = request.state.form.get("id", "")
        try:
            note = Note(f"Restored {undo(self._home, proposal_id).memory.place}.")
        except MemtendError as error:
            note = Note("Nothing was undone.", (str(error),))
        return self._go("history", note, at=proposal_id)

    def fault(self, request: Request, error: Exception) -> Response:
        typed = getattr(request.state, "form", {}).get("text")
        return render("fault", 503, note=Note("That did not work.", (str(error),), typed), pending=0, at=None)

    def _show(self, request: Request, view: str, **values: object) -> Response:
        query = request.query_params
        note, pending = self._notes.get(query.get("note")), len(decided(self._home))
        return render(view, 200, key=self._keys.form, note=note, at=query.get("at"), pending=pending, **values)

    def _go(self, view: str, note: Note, at: str | None = None) -> Response:
        self._notes.add(note)
        query = {"note": note.id} | ({"at": at[:64]} if at else {})
        return RedirectResponse(f"{self._keys.folder}{view}?{urlencode(query)}", 303)
