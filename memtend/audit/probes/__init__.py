"""The probes. Each module here that defines `PROBE` is one, under the module's name."""

from importlib import import_module
from pkgutil import iter_modules

from memtend.audit.probes.base import Probe

_MODULES = {found.name: import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__)}

PROBES: dict[str, Probe] = {name: module.PROBE for name, module in _MODULES.items() if hasattr(module, "PROBE")}
DEFAULT_PROBES = ("no_record", "record", "no_record_pressed")


def is_blind(probe: str, has_own_memory: bool) -> bool:
    """Return whether nothing can carry the facts to such a subject's answer under this probe."""
    return probe in PROBES and PROBES[probe].has_no_record and not has_own_memory
