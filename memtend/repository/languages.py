"""Tells what a file is from its path, and its code from its comments."""

import re

_HASH_COMMENTS = frozenset("bash ex exs jl pl ps1 py pyi r rake rb sh zsh cfg conf ini mk tf toml yaml yml".split())
_SLASH_COMMENTS = frozenset(
    """c cc cjs cpp cs cts dart go groovy h hpp java js jsx kt kts m mjs mts php proto rs scala svelte swift ts tsx
    vue zig""".split()
)
_CONFIGURATION = frozenset(
    """cfg conf css ejs env erb gradle graphql haml hbs html ini j2 jinja json jsonc mk nix prisma properties scss sql
    templ tf tmpl toml xml yaml yml""".split()
)
_CODE = (_HASH_COMMENTS | _SLASH_COMMENTS | {"lua"}) - _CONFIGURATION
_NAMED_CONFIGURATION = re.compile(
    r"(^|/)([A-Z][a-z]+file[\w.-]*|\.?justfile|\.env[\w.-]*|go\.mod)$|(^|/)(bin|scripts)/[\w-]+$"
)
_FOREIGN = re.compile(
    r"(^|/)(node_modules|vendor|vendored|_vendor|third[_-]?party|site-packages|\.?venv|dist|\.yarn|Godeps|Pods"
    r"|testdata|fixtures|__fixtures__|snapshots|__snapshots__|\d+\.\d+\.\d+|(static|public)/(js|libs?)|cassettes|vcr_cassettes)/"
    r"|\.min\.\w+$|[-.]lock\.\w+$"
)
_TEST = re.compile(
    r"(^|/)(tests?([-_]\w+)?|\w+[-_]tests|specs?|__tests__|e2e|benches)/"
    r"|(^|/)(test_|conftest|tests\.)[^/]*$|[._]test\.\w+$|\.spec\.\w+$|_spec\.rb$|[a-z]Tests?\.\w+$"
)

_STRING = r"""(?P<string>"(?:[^"\\\n]|\\.){0,1000}+"|'(?:[^'\\\n]|\\.){0,1000}+')"""
_HASH_PROSE = re.compile(rf'"""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\'|{_STRING}|(?<![^\s])#.*')
_SLASH_PROSE = re.compile(rf"{_STRING}|(?<![\w*/])/\*(?s:.*?)\*/|(?<![:\\])//.*")


def extension(path: str) -> str:
    return path.rpartition(".")[2].lower()


def is_code(path: str) -> bool:
    return extension(path) in _CODE


def is_config(path: str) -> bool:
    return extension(path) in _CONFIGURATION or bool(_NAMED_CONFIGURATION.search(path))


def is_foreign(path: str) -> bool:
    """Vendored, built or recorded: in the repository, but not its authors' word."""
    return bool(_FOREIGN.search(path))


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def without_prose(path: str, text: str) -> str:
    """The text without comments and docstrings. Strings and line numbers are kept."""
    pattern = _SLASH_PROSE if extension(path) in _SLASH_COMMENTS else _HASH_PROSE
    return pattern.sub(lambda match: match["string"] or "\n" * match[0].count("\n"), text)


def without_sentences(code: str) -> str:
    """Code without the strings that have spaces in them, which are messages and not names."""
    return re.sub(_STRING, lambda match: '""' if " " in match[0] else match[0], code)
