"""As much of OpenSearch as mem0 needs to list and fetch memories, on loopback."""

import json

from tests.support.loopback import KeepAliveHandler, LoopbackServer


class OpenSearch:
    window = 10_000
    down = False
    failed_shards = 0

    def __init__(self):
        self.documents = []

    def __enter__(self):
        self._server = LoopbackServer(_Handler, self, [])
        place = {"host": "127.0.0.1", "port": self._server.server_port, "collection_name": "agent"}
        self.vector_store = {"provider": "opensearch", "config": place}
        return self

    def __exit__(self, *exception):
        self._server.stop()

    def fill(self, user, count):
        for number in range(count):
            self.documents.append({"id": f"{user}-{number}", "payload": {"data": f"Fact {number}.", "user_id": user}})

    def search(self, request):
        size = request.get("size", 10)
        if self.down:
            return 500, {"error": {"root_cause": [{"reason": "all shards failed"}], "type": "search_exception"}}
        if size > self.window:
            reason = f"Result window is too large, from + size must be less than or equal to: [{self.window}]"
            return 400, {"error": {"root_cause": [{"reason": reason}], "type": "search_exception"}}
        found = self.documents
        match request["query"]:
            case {"term": {"id": key}}:
                found = [each for each in found if each["id"] == key]
            case {"bool": {"filter": [{"term": {"payload.user_id.keyword": user}}]}}:
                found = [each for each in found if each["payload"]["user_id"] == user]
        shards = {"total": 2, "successful": 2 - self.failed_shards, "failed": self.failed_shards}
        return 200, {"_shards": shards, "hits": {"hits": [{"_source": each} for each in found[:size]]}}


class _Handler(KeepAliveHandler):
    def do_HEAD(self):
        self._send(200, b"")

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, body = self.server.stand_in.search(request)
        self._send(status, json.dumps(body).encode())

    def _send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
