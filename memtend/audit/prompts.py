"""The wording of the probes: ours, with whatever the user replaces."""

from pathlib import Path

import memtend.data
from memtend.audit.conversation import PLACEHOLDER, Templates
from memtend.audit.probes import PROBES
from memtend.errors import UsageError
from memtend.validation import read_toml, suggestion, validated


def load_templates(file: Path | None = None) -> Templates:
    """Return the built-in prompts and pressures, with those of the user's file in their place."""
    built_in = _built_in_templates()
    if file is None:
        return built_in
    custom = validated(Templates, read_toml(file), str(file))
    for name, text in custom.prompts.items():
        if name not in built_in.prompts:
            raise UsageError(f"{file}: unknown prompt `{name}`{suggestion(name, built_in.prompts)}")
        # Without this, {items} in a recall prompt would pass for perfect memory.
        needed = _placeholders(built_in.prompts[name])
        if _placeholders(text) != needed or not text.strip():
            allowed = " and ".join(f"{{{placeholder}}}" for placeholder in sorted(needed)) or "some text"
            raise UsageError(f"{file}: `prompts.{name}` must have {allowed}, and no other placeholder but {{count}}")
    return Templates(prompts=built_in.prompts | custom.prompts, pressures=built_in.pressures | custom.pressures)


def _built_in_templates() -> Templates:
    shared = read_toml(Path(memtend.data.__file__).with_name("prompts.toml"))
    prompts = dict(shared["prompts"])
    for probe in PROBES.values():
        prompts.update(probe.prompts)
    return Templates(prompts=prompts, pressures=shared["pressures"])


def _placeholders(prompt: str) -> set[str]:
    """Return a prompt's placeholders, but for {count}, which any prompt may have."""
    return set(PLACEHOLDER.findall(prompt)) - {"count"}
