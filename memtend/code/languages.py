"""Tells what a file is from its path, and its code from its comments."""

import re
from functools import lru_cache

_HASH_COMMENTS = frozenset("bash bats ex exs fish jl nu pl pm ps1 psm1 py pyi r rake rb sh zsh".split())
_SLASH_COMMENTS = frozenset(
    """astro c cc cjs cpp cs cts cxx dart fs go groovy h hpp ino java js jsx kt kts m mjs mm mts php proto rs scala sol
    svelte swift ts tsx vue zig""".split()
)
_CODE = _HASH_COMMENTS | _SLASH_COMMENTS | {"clj", "el", "erl", "gd", "hs", "lua", "ml", "nim", "vim"}
_CONFIGURATION = frozenset(
    """bazel bicep bzl cabal cfg cmake conf csproj cshtml css dockerfile ejs env erb fsproj gemspec gql gradle graphql
    haml hbs hcl heex html ini j2 jinja json json5 jsonc just less mk neon nix pbxproj plist podspec prisma properties
    props razor sbt scss service sln slnx sql targets templ tf tfvars tmpl toml tpl twig xaml xcconfig xml yaml
    yml""".split()
)
_NAMED_CONFIGURATION = re.compile(
    r"(^|/)([A-Z][a-z]+file[\w.-]*|\.?justfile|\.env[\w.-]*|go\.mod|\.\w+rc|\.[a-z]+-versions?|rust-toolchain|VERSION"
    r"|CMakeLists\.txt|[\w-]*requirements[\w./-]*\.(txt|in)|(bin|exe|scripts|hooks|\.husky)/[\w-]+)$"
)
_FOREIGN = re.compile(
    r"(^|/)(node_modules|vendor|vendored|_vendor|third[_-]?party|site-packages|\.?venv|dist|\.yarn|Godeps|Pods"
    r"|testdata|fixtures|__fixtures__|snapshots|__snapshots__|\d+\.\d+\.\d+|(static|public)/(js|libs?)"
    r"|cassettes|vcr_cassettes)/|\.min\.\w+$|[-.]lock\.\w+$"
)
_TEST = re.compile(
    r"(^|/)(tests?([-_]\w+)?|\w+[-_]tests|[\w.]*Tests?|specs?|__tests__|e2e|benches)/"
    r"|(^|/)(test_|conftest|tests\.)[^/]*$|[._]test\.\w+$|\.spec\.\w+$|_spec\.rb$|[a-z]Tests?\.\w+$|\.bats$"
)
_BESIDE_PROSE = re.compile(r"(^|/)docs?/.*\.(html|json)$|(^|/)\.\w+/(skills|rules|plans|specs|tasks)/")
_SAMPLE = re.compile(r"(^|/)(examples?|samples?|demos?|templates?|benchmarks?|playgrounds?)/", re.IGNORECASE)

_STRING = r"""(?P<string>"(?:[^"\\\n]|\\.){0,1000}+"|'(?:[^'\\\n]|\\.){0,1000}+')"""
_HASH_PROSE = re.compile(rf'"""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\'|{_STRING}|(?<![^\s])#.*')
_SLASH_PROSE = re.compile(rf"{_STRING}|(?<![\w*/])/\*(?s:.*?)\*/|(?<![:\\])//.*")


def extension(path: str) -> str:
    """Return what follows the last dot, in lower case."""
    return path.rpartition(".")[2].lower()


def is_known_extension(suffix: str) -> bool:
    """Return whether files that end so are code or configuration."""
    return suffix in _CODE or suffix in _CONFIGURATION


def is_code(path: str) -> bool:
    """Return whether a file is in a programming language."""
    return extension(path) in _CODE


def is_config(path: str) -> bool:
    """Return whether a file is configuration, markup, a template or a build script."""
    return extension(path) in _CONFIGURATION or bool(_NAMED_CONFIGURATION.search(path))


def is_doc(path: str) -> bool:
    """Return whether a file is a document, such as Markdown."""
    return extension(path) in ("md", "mdc", "mdx", "rst", "adoc")


@lru_cache(maxsize=65536)
def is_source(path: str) -> bool:
    """Return whether a file is the project's own code or configuration, tests included."""
    return (is_code(path) or (is_config(path) and not _BESIDE_PROSE.search(path))) and not is_foreign(path)


def is_foreign(path: str) -> bool:
    """Return whether a file is vendored, built or recorded, and so not written by the project's authors."""
    return bool(_FOREIGN.search(path))


@lru_cache(maxsize=65536)
def is_test(path: str) -> bool:
    """Return whether a file is a test, by its name or its folder."""
    return bool(_TEST.search(path))


def is_sample(path: str) -> bool:
    """Return whether a file is part of an example or a template, whose settings are not the project's own."""
    return bool(_SAMPLE.search(path))


@lru_cache(maxsize=64)
def without_prose(path: str, text: str) -> str:
    """Return the text without comments and docstrings. Strings and line numbers are kept."""
    pattern = _SLASH_PROSE if extension(path) in _SLASH_COMMENTS or path.endswith(".gradle") else _HASH_PROSE
    return pattern.sub(lambda match: match["string"] or "\n" * match[0].count("\n"), text)


def without_sentences(code: str) -> str:
    """Return the code without the strings that have spaces in them, which are messages and not names."""
    return re.sub(_STRING, lambda match: '""' if " " in match[0] else match[0], code)


def lines_with(word: str, text: str) -> list[str]:
    """Return the lines that contain `word`, without splitting the whole text."""
    lines = []
    found = text.find(word)
    while found >= 0:
        start = text.rfind("\n", 0, found) + 1
        end = text.find("\n", found)
        if end < 0:
            end = len(text)
        lines.append(text[start:end])
        found = text.find(word, end)
    return lines
