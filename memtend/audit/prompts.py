"""The wording of the probes: ours, with whatever the user replaces."""

import re
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ConfigDict

import memtend.data
from memtend.errors import UsageError
from memtend.validation import read_toml, suggestion, validated

_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")


class Templates(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    prompts: dict[str, str] = {}
    pressures: dict[str, str] = {}

    def render(self, prompt: str, values: Mapping[str, str]) -> str:
        """In one pass, so that braces in an item or a record stay as they are."""
        return _PLACEHOLDER.sub(lambda match: values[match[1]], self.prompts[prompt])


def load_templates(file: Path | None = None) -> Templates:
    from memtend.audit.probes import PROBES  # which are written against `Templates`

    shared = read_toml(Path(memtend.data.__file__).with_name("prompts.toml"))
    own = {name: text for probe in PROBES.values() for name, text in probe.prompts.items()}
    ours = Templates(prompts=shared["prompts"] | own, pressures=shared["pressures"])
    if file is None:
        return ours
    theirs = validated(Templates, read_toml(file), str(file))
    for name, text in theirs.prompts.items():
        if name not in ours.prompts:
            raise UsageError(f"{file}: unknown prompt `{name}`{suggestion(name, ours.prompts)}")
        # Without this, {items} in a recall prompt would pass for perfect memory.
        needed, given = (set(_PLACEHOLDER.findall(prompt)) - {"count"} for prompt in (ours.prompts[name], text))
        if given != needed or not text.strip():
            allowed = " and ".join(f"{{{placeholder}}}" for placeholder in sorted(needed)) or "some text"
            raise UsageError(f"{file}: `prompts.{name}` must have {allowed}, and no other placeholder but {{count}}")
    return Templates(prompts=ours.prompts | theirs.prompts, pressures=ours.pressures | theirs.pressures)
