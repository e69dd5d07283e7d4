"""Describes the commands and the Python names of whichever memtend is imported."""

import inspect
import pkgutil
import tomllib
from importlib import import_module
from pathlib import Path

import click

import memtend

PYTHON_NAMES = """
    memtend.api:audit memtend.api:load_results memtend.api:score memtend.api:Score
    memtend.api:MemtendError memtend.api:UsageError memtend.api:Record memtend.api:RecordStore
    memtend.api:RecordStore.__init__ memtend.api:RecordStore.records memtend.api:RecordStore.current
    memtend.api:RecordStore.objection memtend.api:RecordStore.replace memtend.api:RecordStore.forget
    memtend.api:RecordStore.restore memtend.api:RecordStore.close
    memtend.scoring:score memtend.scoring:Score
    memtend.audit.results:Results memtend.audit.results:Results.load memtend.audit.results:compare
    memtend.flows.garden:garden memtend.flows.audit:audit
""".split()

# Users are handed these, or catch them, and never build one.
_NEVER_CALLED = ("Score", "Results", "RecordStore", "MemtendError", "UsageError")

PROJECT = Path(memtend.__file__).parents[1]


def project():
    return tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]


def resolve(name):
    """An editable install of another checkout would supply a module that has gone from this one."""
    module = import_module(name.partition(":")[0])
    assert Path(module.__file__).is_relative_to(PROJECT), f"{name} comes from {module.__file__}"
    return pkgutil.resolve_name(name)


def script(name):
    """What the console script of that name would call, if this checkout were installed."""
    return resolve(project()["scripts"][name])


def describe_commands():
    """An entry for each command, each spelling of a flag, and each argument."""
    described = {}
    for program in ("memtend", "gapcheck"):
        _describe_command(program, click.Context(script(program), **script(program).context_settings), described)
    return described


def _describe_command(words, context, described):
    command = context.command
    described[words] = {}
    position = 0
    for parameter in command.get_params(context):
        facts = _describe_parameter(command, parameter)
        if isinstance(parameter, click.Argument):
            position += 1
            described[f"{words} <argument {position}>"] = facts
        else:
            for spelling in [*parameter.opts, *parameter.secondary_opts]:
                described[f"{words} {spelling}"] = facts
    for name, below in getattr(command, "commands", {}).items():
        _describe_command(f"{words} {name}", click.Context(below, parent=context), described)


def _describe_parameter(command, parameter):
    information = parameter.to_info_dict()
    facts = {"values": 0 if information.get("is_flag") else parameter.nargs}
    if parameter.required:
        facts["required"] = True
    if parameter.multiple:
        facts["repeats"] = True
        # As in `--model a b`.
        given = command.make_context("", [parameter.opts[0], "1", "2"], resilient_parsing=True).params
        if len(given[parameter.name] or ()) == 2:
            facts["takes_many"] = True
    if parameter.envvar:
        facts["variable"] = parameter.envvar
    if isinstance(parameter.type, click.Choice):
        facts["choices"] = sorted(parameter.type.choices)
    if information["default"] and isinstance(information["default"], str | int | float):
        facts["default"] = information["default"]
    return facts


def parameters_of(name):
    """In order, as `name`, or `name=default`, with a `*` before those that can only be named."""
    target = resolve(name)
    if name.endswith(_NEVER_CALLED):
        return []
    parameters = []
    for parameter in inspect.signature(getattr(target, "fn", target)).parameters.values():
        text = f"*{parameter.name}" if parameter.kind is parameter.KEYWORD_ONLY else parameter.name
        parameters.append(text if parameter.default is parameter.empty else f"{text}={parameter.default!r}")
    return parameters
