"""Stand-ins for the models behind three coding agents. Each makes the tool calls that it is given, and stops."""

import json
from urllib.parse import urlsplit

from tests.support.loopback import KeepAliveHandler, LoopbackServer


class ScriptedModel:
    """`calls` has each step's tool and arguments. `requests` has what the agent sent before each step."""

    path: str

    def __init__(self, calls):
        self.calls = calls
        self.requests = []

    def __enter__(self):
        self._server = LoopbackServer(_Handler, self, [])
        self.address = self._server.address
        return self

    def __exit__(self, *exception):
        self._server.stop()

    def answer(self, request):
        """Return the events of one streamed reply."""
        if not request.get("tools"):  # a chore of the agent's own, such as finding a title
            return self.say("Done.")
        step = len(self.requests)
        self.requests.append(request)
        return self.call(f"call_{step}", *self.calls[step]) if step < len(self.calls) else self.say("Done.")


class AnthropicMessages(ScriptedModel):
    path = "/v1/messages"

    def say(self, text):
        return self._reply({"type": "text", "text": ""}, {"type": "text_delta", "text": text}, "end_turn")

    def call(self, call_id, tool, arguments):
        block = {"type": "tool_use", "id": call_id, "name": tool, "input": {}}
        return self._reply(block, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}, "tool_use")

    def _reply(self, block, delta, reason):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{len(self.requests)}", "role": "assistant", "content": [], "usage": usage}
        return [
            {"type": "message_start", "message": {"type": "message", "model": "scripted", **message}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ]


class OpenAIResponses(ScriptedModel):
    path = "/v1/responses"

    def say(self, text):
        return self._reply({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})

    def call(self, call_id, tool, arguments):
        if tool == "tool_search":
            item = {"type": "tool_search_call", "call_id": call_id, "execution": "client", "arguments": arguments}
            return self._reply(item)
        if isinstance(arguments, str):  # a tool that takes free text, as `apply_patch` does
            return self._reply({"type": "custom_tool_call", "call_id": call_id, "name": tool, "input": arguments})
        namespace, _, name = tool.rpartition(".")
        item = {"type": "function_call", "call_id": call_id, "name": name, "arguments": json.dumps(arguments)}
        return self._reply(item | ({"namespace": namespace} if namespace else {}))

    def _reply(self, item):
        response = {"id": f"resp_{len(self.requests)}"}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        ]


class GeminiApi(ScriptedModel):
    path = ":streamGenerateContent"

    def say(self, text):
        return self._reply({"text": text})

    def call(self, call_id, tool, arguments):
        return self._reply({"functionCall": {"id": call_id, "name": tool, "args": arguments}})

    def _reply(self, part):
        return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


class _Handler(KeepAliveHandler):
    def do_POST(self):
        model = self.server.stand_in
        request = self.rfile.read(int(self.headers["Content-Length"]))
        if not urlsplit(self.path).path.endswith(model.path):
            self.send_error(404)
            return
        body = "".join(map(_server_sent, model.answer(json.loads(request)))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def _server_sent(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
