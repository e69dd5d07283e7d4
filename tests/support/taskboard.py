"""A stand-in for Taskboard: its tools, limits, states and error texts, and the people who use it."""

import itertools
import re
import time
from datetime import UTC, datetime

from tests.support.mcp import BOOLEAN, INTEGER, STRING, STRINGS, Reply, StandIn, ToolFailure, schema

ANA = "user:ana"
APPLY, FORGET, KEEP = OPTIONS = ("Apply replacement", "Forget memory", "Keep unchanged")
CONFLICT, FORBIDDEN = "task version conflict", "task access forbidden"
STATUSES = ("queued", "active", "waiting", "blocked", "stale", "done", "cancelled")
CARD_BYTES = {"title": 200, "summary": 2000, "section": 80, "project": 120, "repository": 300, "agent_session_key": 200}


def _write(*required, **properties):
    """Arguments are strings unless they say otherwise."""
    return schema(*required, **dict.fromkeys((*required, "idempotency_key"), STRING) | properties)


def _strings(names):
    return dict.fromkeys(names.split(), STRING)


_UPDATE = _write(
    *("task_id", "expected_version"),
    **_strings("run_id status current_note skip_reason waiting_for blocker"),
    expected_version=INTEGER,
    complete_item_ids=STRINGS,
    skip_item_ids=STRINGS,
)
TOOLS = {
    "task_start": _write(
        *("title", "checklist"),
        **_strings("summary type visibility section project repository priority agent_session_key"),
        checklist=STRINGS,
        force_new=BOOLEAN,
    ),
    "task_message_add": _write("task_id", "kind", "body", **_strings("author_run_id reply_to_id supersedes_id")),
    "task_escalate": _write(
        *("task_id", "run_id", "expected_version", "question", "blocking"),
        expected_version=INTEGER,
        blocking=BOOLEAN,
        options=STRINGS,
        recommendation=STRING,
        answerers=STRINGS,
    ),
    "task_claim": _write("task_id", "expected_version", expected_version=INTEGER, agent_session_key=STRING),
    "task_update": _UPDATE,
    "task_complete": _UPDATE,
    "task_get": schema("task_id", task_id=STRING, all_runs=BOOLEAN),
    "task_escalation_list": schema("task_id", task_id=STRING),
    "task_message_list": schema("task_id", task_id=STRING, before=STRING, limit=INTEGER),
    "task_list": schema(statuses=STRINGS, visibility=STRING, limit=INTEGER, cursor=STRING),
}


class Taskboard(StandIn):
    """`older` is a server where only the owner reads a conversation, and a blocking question is never replayed.

    `predates` names arguments that it does not know. `minute` is the length of the rate limits' window, in seconds.
    """

    def __init__(self, *, mandatory_keys=False, older=False, predates=(), minute=60, **options):
        super().__init__(**options)
        self.mandatory_keys, self.older, self.minute = mandatory_keys, older, minute
        self.tools = {
            name: tool | {"properties": {key: kind for key, kind in tool["properties"].items() if key not in predates}}
            for name, tool in TOOLS.items()
        }
        self.principal = "agent:memtend"  # whom the token stands for
        self.client = "1"  # the client's version, which counts as part of a start or a claim
        self.max_runs, self.max_pickups, self.max_posts = 8, 30, 300
        self.tasks, self.messages, self.escalations = {}, {}, {}  # by task id, oldest first
        self._keys, self._pickups, self._posts = {}, [], []
        self._numbers = itertools.count(1)

    # People

    def question(self, task_id):
        """The newest escalation, with its `text`."""
        escalation = self.escalations[task_id][-1]
        return escalation | {"text": self._message(task_id, escalation["question_message_id"])["body"]}

    def notes(self, task_id):
        return [message["body"] for message in self.messages[task_id] if message["kind"] == "note"]

    def waiting(self):
        """The ids of the tasks that can be answered."""
        waiting = (task["id"] for task in self.tasks.values() if task["status"] == "waiting")
        return [task_id for task_id in waiting if any(each["status"] == "open" for each in self.escalations[task_id])]

    def live_runs(self):
        return [run for task in self.tasks.values() for run in task["runs"] if "ended_at" not in run]

    def answer(self, task_id, option=None, text=None, by=ANA):
        with self.lock:
            task, escalation = self.tasks[task_id], self.escalations[task_id][-1]
            assert (task["status"], escalation["status"]) == ("waiting", "open")
            assert option is None or option in escalation["options"]
            assert by in escalation.get("answerers", [by])
            message = self._post(task_id, by, "answer", text or option)
            escalation.update(status="answered", answer_message_id=message["id"], resolved_by=by, resolved_at=_now())
            if option:
                escalation["selected_option"] = option
            if task["visibility"] == "agent":
                task.pop("owner", None)
            self._change(task, "queued")

    def edit_answer(self, task_id, text, by=ANA):
        with self.lock:
            latest = [message for message in self.messages[task_id] if message["kind"] == "answer"][-1]
            self._post(task_id, by, "answer", text, supersedes_id=latest["id"])

    def comment(self, task_id, text, kind="note", by=ANA):
        with self.lock:
            self._post(task_id, by, kind, text)

    def move(self, task_id, status):
        with self.lock:
            if status != "active":
                self._end_runs(self.tasks[task_id])
            self._change(self.tasks[task_id], status)

    def cancel(self, task_id):
        self.move(task_id, "cancelled")

    def finish(self, task_id):
        self.move(task_id, "done")

    def touch(self):
        """An edit to every card, which raises its version."""
        with self.lock:
            for task in self.tasks.values():
                task["version"] += 1

    def defer(self, task_id):
        self.tasks[task_id]["defer_until"] = "2999-01-01"

    def delete(self, task_id):
        del self.tasks[task_id]

    def lapse_leases(self):
        with self.lock:
            for task in self.tasks.values():
                if self._end_runs(task) and task["status"] == "active":
                    self._change(task, "stale")

    def claim_as(self, agent, task_id):
        with self.lock:
            self._begin_run(self.tasks[task_id], agent)
            self._change(self.tasks[task_id], "active")

    def open_as_gardener(self, title="Review memory: a fact", options=OPTIONS):
        """A waiting task in the pickup lane. Gives its id and its escalation's."""
        with self.lock:
            key = f"memory-gardener-{self._id()}"
            checklist = ["Review", "Apply"]
            made = self.tool_task_start(
                title=title, checklist=checklist, force_new=True, idempotency_key=f"{key}-start"
            )
            self._pickups.pop()  # that was on another day
            asked = self.tool_task_escalate(
                task_id=made["task"]["id"],
                run_id=made["run"]["id"],
                expected_version=1,
                question="Update this memory?",
                options=list(options),
                blocking=True,
                idempotency_key=f"{key}-ask",
            )
            return made["task"]["id"], asked["escalation"]["id"]

    # Tools

    def tool_task_start(self, **request):
        return self._once("start", request | {"client": self.client}, self._start)

    def tool_task_claim(self, **request):
        return self._once("claim", request | {"client": self.client}, self._claim)

    def tool_task_update(self, **request):
        return self._once("update", request, self._update)

    def tool_task_complete(self, **request):
        return self._once("update", request | {"status": "done"}, self._update)

    def tool_task_message_add(self, **request):
        self._active_run(self._owned(request["task_id"]), request.get("author_run_id"))
        return self._once("message", request, self._add_message)

    def tool_task_escalate(self, **request):
        if self.older:
            self._active_run(self._owned(request["task_id"]), request["run_id"])
        return self._once("escalate", request, self._escalate)

    def tool_task_get(self, task_id, all_runs=False):
        task = self._visible(task_id)
        return {"task": task | {"runs": task["runs"][: None if all_runs else 10]}}

    def tool_task_escalation_list(self, task_id):
        self._readable(task_id)
        return {"escalations": self.escalations[task_id][::-1] or None}

    def tool_task_message_list(self, task_id, before=None, limit=0):
        self._readable(task_id)
        earlier = [message for message in self.messages[task_id] if not before or message["id"] < before]
        return {"messages": earlier[::-1][: _page(limit)] or None}

    def tool_task_list(self, statuses=None, visibility=None, limit=0, cursor="0"):
        end = int(cursor) + _page(limit)
        page = filter(self._is_visible, list(self.tasks.values())[int(cursor) : end])
        found = [t for t in page if t["status"] in (statuses or STATUSES) and visibility in (None, t["visibility"])]
        return {"tasks": found} | ({"next_cursor": str(end)} if end < len(self.tasks) else {})

    def _once(self, operation, request, act):
        """A result holds the live objects, so a replay shows them as they are now."""
        key = request.pop("idempotency_key", None)
        _valid(key or not self.mandatory_keys, "idempotency_key is required")
        _valid(key is None or re.fullmatch(r"[A-Za-z0-9._:-]{8,128}", key), "idempotency_key is invalid")
        slot = (self.principal, operation, key)
        if key is None or slot not in self._keys:
            self._keys[slot] = (request, act(**request))
        used, result = self._keys[slot]
        _require(used == request, f"{CONFLICT}: idempotency key was already used with a different request")
        return result

    def _start(self, client, checklist, force_new=False, visibility="agent", **card):
        fits = _bytes(card["title"]) and all(_bytes(card.get(key, "")) <= most for key, most in CARD_BYTES.items())
        _valid(fits, "task text is too long")
        _valid(0 < len(checklist) <= 100 and all(0 < _bytes(label) <= 300 for label in checklist), "bad checklist")
        _valid(visibility in ("agent", "team"), "agents cannot create private tasks")
        _valid(card.get("priority", "normal") in ("low", "normal", "high", "urgent"), "invalid priority")
        similar = [task["title"] for task in self.tasks.values() if _is_similar(task, card["title"])]
        looks = "force_new" in self.tools["task_start"]["properties"] and not force_new
        _require(not (looks and similar), f"similar open tasks already exist: {'; '.join(similar[:5])}")
        self._take_pickup()
        items = [{"id": self._id(), "label": label, "status": "todo", "required": True} for label in checklist]
        task = card | {"id": self._id(), "status": "active", "version": 1, "visibility": visibility, "items": items}
        task |= {"created_by": self.principal, "created_at": _now(), "runs": []}
        self.tasks[task["id"]], self.messages[task["id"]], self.escalations[task["id"]] = task, [], []
        return {"task": task, "run": self._begin_run(task, self.principal)}

    def _claim(self, client, task_id, expected_version, agent_session_key=""):
        task = self._visible(task_id)
        _at_version(task, expected_version)
        _valid(task["status"] in ("queued", "stale"), "only queued or stale tasks can be claimed")
        _valid("defer_until" not in task, "task is not ready")
        self._take_pickup()
        self._change(task, "active")
        return {"task": task, "run": self._begin_run(task, self.principal)}

    def _add_message(self, task_id, kind, body, **links):
        _valid(kind in ("note", "question", "answer"), "invalid message kind")
        return {"message": self._post(task_id, self.principal, kind, body, **links)}

    def _escalate(self, task_id, run_id, expected_version, question, blocking, options=None, **more):
        task, labels, people = self._owned(task_id), options or [], more.get("answerers") or []
        _require(task["status"] == "active" and task["version"] == expected_version, CONFLICT)
        self._active_run(task, run_id)
        _valid(len({label.lower() for label in labels}) == len(labels) <= 10, "options must be unique, 10 at most")
        _valid(all(0 < _bytes(text) <= 200 for text in (*labels, *people)), "must be 1-200 characters")
        _valid(_bytes(more.get("recommendation", "")) <= 1000, "recommendation is too long")
        _valid(len(people) <= 20 and not any(re.search(r"\s|^agent:", name) for name in people), "invalid answerers")
        message = self._post(task_id, self.principal, "question", question)
        escalation = more | {"id": self._id(), "task_id": task_id, "run_id": run_id, "status": "open"}
        escalation |= {"question_message_id": message["id"], "blocking": blocking, "options": options}
        self.escalations[task_id].append(escalation)
        if blocking:
            self._end_runs(task)
            self._change(task, "waiting", waiting_for=question)
        return {"escalation": escalation}

    def _update(self, task_id, expected_version, run_id=None, status=None, skip_reason="", **fields):
        task = self._owned(task_id)
        _at_version(task, expected_version)
        _require(status != "cancelled", f"{FORBIDDEN}: task:sensitive is required")
        _valid(status in (None, *STATUSES), "invalid status")
        _valid(status != "waiting" or fields.get("waiting_for"), "waiting_for is required")
        _valid(status != "blocked" or fields.get("blocker"), "blocker is required")
        _valid(skip_reason or not fields.get("skip_item_ids"), "skip_reason is required")
        if run_id:
            self._active_run(task, run_id)
        marks = {item["id"]: item["status"] for item in task["items"]}
        marks |= dict.fromkeys(fields.pop("complete_item_ids", None) or (), "done")
        marks |= dict.fromkeys(fields.pop("skip_item_ids", None) or (), "skipped")
        _valid(len(marks) == len(task["items"]), "checklist item not found")
        _valid(status != "done" or "todo" not in marks.values(), "required checklist items are incomplete")
        for item in task["items"]:
            item["status"] = marks[item["id"]]
        if run_id and status not in (None, "active"):
            self._end_runs(task)
        self._change(task, status or task["status"], **fields)
        return {"task": task}

    # Rules

    def check_access(self, headers):
        refusal = super().check_access(headers)
        if refusal and refusal.status == 401:
            return Reply(401, {"error": "authentication required"})
        return refusal and Reply(421, {"error": "request host is not allowed"})

    def _check_rate(self):
        if self._take(self._posts, self.max_posts):
            return None
        self.refusals += 1
        return Reply(429, "too many mutations", {"Retry-After": "60"})

    def _take_pickup(self):
        held = sum(run["agent"] == self.principal for run in self.live_runs())
        _require(held < self.max_runs, "agent policy limit reached: too many concurrent runs")
        _require(self._take(self._pickups, self.max_pickups), "agent policy limit reached: too many pickups")

    def _take(self, times, most):
        now = time.monotonic()
        times[:] = [then for then in times if now - then < self.minute]
        has_room = len(times) < most
        times += [now] * has_room
        return has_room

    def _is_visible(self, task):
        return task["visibility"] == "agent" or self.principal in (task.get("owner"), task["created_by"])

    def _visible(self, task_id):
        _require(task_id in self.tasks and self._is_visible(self.tasks[task_id]), "not found")
        return self.tasks[task_id]

    def _owned(self, task_id):
        _require(self._visible(task_id).get("owner") == self.principal, FORBIDDEN)
        return self.tasks[task_id]

    def _readable(self, task_id):
        if self.older or self._visible(task_id)["created_by"] != self.principal:
            self._owned(task_id)

    def _active_run(self, task, run_id):
        run = next((run for run in task["runs"] if run["id"] == run_id), None)
        _valid(run, "run not found")
        _valid("ended_at" not in run and run["agent"] == self.principal, "run is not active")

    def _begin_run(self, task, agent):
        task["owner"] = agent
        task["runs"].insert(0, {"id": self._id(), "task_id": task["id"], "agent": agent, "started_at": _now()})
        return task["runs"][0]

    def _end_runs(self, task):
        live = [run for run in task["runs"] if "ended_at" not in run]
        for run in live:
            run["ended_at"] = _now()
        return live

    def _change(self, task, status, **texts):
        cut = {name: text.encode()[:1000].decode(errors="replace") for name, text in texts.items()}
        task.update(cut, status=status, version=task["version"] + 1)

    def _post(self, task_id, author, kind, body, **links):
        _valid(0 < _bytes(body) <= 4000, "message body must be 1-4000 characters")
        message = {"id": self._id(), "task_id": task_id, "author": author, "kind": kind, "body": body.strip()}
        self.messages[task_id].append(message | links | {"created_at": _now()})
        return self.messages[task_id][-1]

    def _message(self, task_id, message_id):
        return next(message for message in self.messages[task_id] if message["id"] == message_id)

    def _id(self):
        return f"01K6T{next(self._numbers):021}"


def _require(condition, text):
    if not condition:
        raise ToolFailure(text)


def _valid(condition, reason):
    _require(condition, f"validation failed: {reason}")


def _at_version(task, expected):
    _require(task["version"] == expected, f"{CONFLICT}: the task is at version {task['version']}, not {expected}")


def _is_similar(task, title):
    ours, theirs = (set(re.findall(r"\w\w+", text.lower())) for text in (title, task["title"]))
    shared, overlap = len(ours & theirs), len(ours & theirs) / (len(ours | theirs) or 1)
    is_close = overlap >= 0.65 or (shared >= 3 and shared >= 0.8 * min(len(ours), len(theirs)) and overlap >= 0.3)
    return is_close and task["status"] not in ("done", "cancelled")


def _bytes(text):
    return len(text.strip().encode())


def _page(limit):
    return limit if 1 <= limit <= 200 else 100


def _now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")
