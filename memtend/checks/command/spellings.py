"""The ways in which code may spell a subcommand or a flag: `dry-run`, `dry_run`, `DryRun`."""

import re

_DECLARES_NEXT = re.compile(r"""(?:["'`:(]|--|no[-_]|def |pub\S* |, |new|\n\s*)\Z""")


def kebab(identifier: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", identifier).lower().replace("_", "-").strip("-")


def longest_part(name: str) -> str:
    """What every spelling contains, case aside."""
    return max(_parts(name), key=len)


def is_identifier_in(name: str, code: str) -> bool:
    unquoted = re.sub(r""""[^"\n]*"|'[^'\n]*'""", "", code).lower()
    return bool(re.search(rf"(?<![a-z0-9]){'[-_]?'.join(_parts(name))}(?![a-z0-9])", unquoted))


def is_string_in(name: str, code: str) -> bool:
    opening, closing = r"""(?:["'`](?:no-)?|--(?:no-|\[no-\])?)""", r"""(?:["'`=/,]| [<\[A-Z])"""
    return bool(re.search(opening + "[-_]".join(_parts(name)) + closing, code))


def passages(name: str, text: str) -> tuple[str, ...]:
    """Each line that could declare the name, with the line above it."""
    lowered, found = text.lower(), []
    for match in re.finditer("[-_]?".join(_parts(name)) + r"(?=[\W_]|cmd|command)", lowered):
        line = lowered.rfind("\n", 0, match.start())
        if _DECLARES_NEXT.search(lowered, max(line, match.start() - 40, 0), match.start()):
            found.append(lowered[lowered.rfind("\n", 0, max(line, 0)) + 1 : match.end() + 1])
    return tuple(found)


def _parts(name: str) -> list[str]:
    return re.split(r"[-_]", name.removeprefix("--").removeprefix("no-"))
