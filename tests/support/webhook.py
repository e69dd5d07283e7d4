"""A server on loopback that keeps what is posted to it. Under /refusing it answers 401."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.status, self.bodies = f"http://127.0.0.1:{self.server_port}", 200, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        refuses = self.path.startswith("/refusing")
        if not refuses:
            self.server.bodies.append(body)
        self.send_response(401 if refuses else self.server.status)
        self.end_headers()

    def log_message(self, *arguments):
        pass
