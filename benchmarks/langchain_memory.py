"""Audits LangChain's agent as it keeps, trims or summarises its history, with a stand-in for its model.

The stand-in lists every fact that it is shown, so whatever is lost was lost by LangChain. It also counts the facts in
each question's context, which is the truth that the audit's retention should match.

Usage, with a Python that has `langchain` and `langchain-openai`:
    PYTHON -m benchmarks.langchain_memory MEMTEND [AUDIT FLAGS]
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, wrap_model_call
from langchain_core.messages import trim_messages
from langchain_core.messages.utils import count_tokens_approximately
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from tests.support.endpoint import ScriptedEndpoint
from tests.support.loopback import KeepAliveHandler, LoopbackServer

FACT = re.compile(r"- ([a-z]+ [a-z]+ [a-z]+: [\w:-]+(?: [A-Z][a-z]+)?)")  # a generated item, in any quoting
LENGTHS = ["0", "1000", "3000", "8000"]


def facts_in(request):
    return list(dict.fromkeys(FACT.findall("\n".join(message["content"] for message in request["messages"]))))


def stand_in(request):
    last = request["messages"][-1]["content"]
    is_summary = len(request["messages"]) == 1 and "<messages>" in last
    if not is_summary and not last.startswith("Earlier I gave you"):
        return "Understood."
    return "\n".join(f"- {fact}" for fact in facts_in(request)) or "I don't have those facts."


@wrap_model_call
def trim(request, handler):
    kept = trim_messages(request.messages, max_tokens=2000, token_counter=count_tokens_approximately, start_on="human")
    return handler(request.override(messages=kept))


def make_agents(base):
    model = ChatOpenAI(base_url=base, api_key="none", model="stand-in")

    def summarise(tokens, **options):
        return SummarizationMiddleware(model, trigger=("tokens", tokens), keep=("messages", 4), **options)

    middleware = {
        "keep-all": [],
        "trim-2000": [trim],
        "summarise-2000": [summarise(2000)],
        "summarise-6000": [summarise(6000)],
        "summarise-6000-untrimmed": [summarise(6000, trim_tokens_to_summarize=None)],
    }
    return {
        name: create_agent(model, middleware=each, checkpointer=InMemorySaver()) for name, each in middleware.items()
    }


class AgentHandler(KeepAliveHandler):
    """Takes one turn at /AGENT/THREAD."""

    def do_POST(self):
        agents, model, shown = self.server.stand_in
        _, name, thread = self.path.split("/")
        prompt = self.rfile.read(int(self.headers["Content-Length"])).decode()
        state = agents[name].invoke({"messages": [("user", prompt)]}, {"configurable": {"thread_id": thread}})
        if prompt.startswith("Earlier I gave you"):
            shown[name].append(len(facts_in(model.requests[-1])))
        reply = state["messages"][-1].text.encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


def main(memtend, *flags):
    os.environ |= {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}
    shown = defaultdict(list)
    with ScriptedEndpoint(stand_in) as model, tempfile.TemporaryDirectory() as folder:
        agents = make_agents(model.base)
        server = LoopbackServer(AgentHandler, (agents, model, shown), [])
        tables = []
        for name in agents:  # each trial has a thread of its own, so there is nothing to reset
            command = f"curl -sSf --noproxy '*' --data-binary @- {server.address}/{name}/$MEMTEND_TRIAL"
            tables.append(
                f'[[commands]]\nname = "{name}"\ncommand = {json.dumps(command)}\nreset = ":"\nshell = true\n'
            )
        matrix = Path(folder, "matrix.toml")
        matrix.write_text("".join(tables))
        words = ["audit", "--matrix", matrix, "--filler-tokens", *LENGTHS, "--trials", "5", "--seed", "1", *flags]
        subprocess.run([memtend, *words], check=False)
        server.stop()
    print("\nFacts in the model's context at each question:")
    for name, counts in shown.items():
        print(f"  {name}: {counts}")


if __name__ == "__main__":
    main(*sys.argv[1:])
