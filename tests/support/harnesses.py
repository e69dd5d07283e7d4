"""The real `llm` command line, pointed at a model server that a test started."""

import json
import shlex

import pytest
import tomli_w

from tests.support.model_servers import tools


def llm_commands(endpoint, folder, max_tokens):
    """Two tables for a matrix in `folder`. A reset saves the trial's log there as NAME.json, and then wipes it."""
    program = tools() / "llm/bin/llm"
    if not program.is_file():
        pytest.skip("no llm: run `.ci/install-tools DIR`")
    (folder / "llm").mkdir()
    models = [{"model_id": "local", "model_name": endpoint.model, "api_base": endpoint.base}]
    (folder / "llm/extra-openai-models.yaml").write_text(json.dumps(models))
    llm = f"LLM_USER_PATH=llm {shlex.quote(str(program))}"
    ask = f"{llm} -m local -o temperature 0 -o max_tokens {max_tokens}"
    commands = [
        {
            "name": name,
            "command": command,
            "reset": f"{llm} logs -n 0 --json > {log}.json; rm -f llm/logs.db*",
            "shell": True,
        }
        for name, command, log in (("llm", ask, "fresh"), ("llm --continue", f"{ask} --continue", "continued"))
    ]
    return "".join(f"[[commands]]\n{tomli_w.dumps(command)}" for command in commands)
