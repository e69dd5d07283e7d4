"""Finds definitions and collections in source code, with one rule for all the grammars that ast-grep has."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from memtend.code.languages import extension

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# A language with no grammar is read with a relative's, since the parser steps over what it does not know.
_EXTENSIONS = {
    "bash": "bash bats sh zsh",
    "c": "c",
    "cpp": "cc cpp cxx h hpp ino m mm proto",
    "csharp": "cs",
    "dart": "dart",
    "elixir": "ex exs",
    "go": "go",
    "haskell": "hs",
    "java": "java groovy",
    "json": "json jsonc",
    "kotlin": "kt kts",
    "lua": "lua",
    "php": "php ps1 psm1 pl pm",
    "python": "py pyi gd nim",
    "ruby": "rb rake jl",
    "rust": "rs zig",
    "scala": "scala",
    "solidity": "sol",
    "swift": "swift",
    "tsx": "cjs js jsx mjs tsx",
    "typescript": "cts mts ts astro svelte vue",
    "yaml": "yaml yml",
}

_MAX_PARSED_CHARACTERS = 600_000

# Grammars name their nodes alike: `function_definition`, `class_declaration`, `enum_variant`, `const_spec`.
_DECLARING = re.compile(
    r"declarat|definition|signature|_(item|spec|def|entry|variant|element|identifier)$|enum|^class_parameter$"
    r"|^(assignment|variable_assignment|class|module|(singleton_)?method|function|data_type|type_alias)$"
    r"|(class|struct)_specifier"
)
_NOT_DECLARING = re.compile(r"import|impl_|use_|using|jsx|array|scoped|nested|^parameter|access|call|list$")
_WRAPPERS = frozenset({"pattern", "qualified_identifier", "qualified_name", "scope_resolution", "variable_name"})
_FUNCTION_BODY = re.compile(r"function_(item|de)|method|constructor|arrow_function|lambda|closure|func_literal")
_VARIABLE = re.compile(r"variable|assignment|let_|init_declarator|var_spec|property_declaration")
# Where a grammar sees only a call, as in Elixir, or is a relative's, the word before the name tells.
_KEYWORD = re.compile(
    r"\b(?:def(?:p|module|macro|struct|guard)?|fn|func|function|sub|class|message|service|rpc|interface|object"
    r"|scope|attr_reader|attr_accessor) +:?(?:[\w.]+\.)?$"
)
_NAME = r"^[A-Za-z_][\w.-]*$"


class Definition(NamedTuple):
    """A function, type, constant or field, as a file defines it."""

    name: str
    line: int  # from 0
    text: str  # the whole of it, with its body


class Members(NamedTuple):
    """Things that stand side by side in code: an enum's cases, an array's items, a table's keys."""

    owner: str  # the text that opens it, by which it is found again in another version
    names: list[str]


def definitions(path: str, text: str, names: Collection[str] | None = None) -> list[Definition]:
    """Return what the file defines, or those of `names` that it defines. A function's own variables do not count."""
    pattern = _NAME
    if names is not None:
        present = "|".join(re.escape(name) for name in names if name in text)
        if not present:
            return []
        pattern = rf"^(?:[\w.]+\.)?(?:{present})$"
    root = _parse(path, text)
    if root is None:
        return []
    found = []
    for node in root.find_all(regex=pattern):
        if node.is_leaf() and (definition := _definition_of(node, text)):
            name = node.text().rpartition(".")[2]
            found.append(Definition(name, node.range().start.line, definition.text()))
    return found


def defines(path: str, text: str, name: str) -> bool:
    """Return whether the file defines that name."""
    return bool(definitions(path, text, [name]))


def collections_with(path: str, text: str, name: str) -> Iterator[Members]:
    """Yield each collection that has a member of that name, innermost first. Case and separators are ignored."""
    root = _parse(path, text)
    spelling = "[-_]?".join(map(re.escape, re.split(r"[-_]", name)))
    if root is None:
        return
    for node in root.find_all(regex=f"(?i)^:?{spelling}$")[:20]:
        if node.is_leaf():
            for member, holder in zip([node, *node.ancestors()[:4]], node.ancestors(), strict=False):
                if len(holder.children()) > 2 and _label(member) == node.text().lstrip(":"):
                    yield _members(holder, member.kind(), text)


def collections_in(path: str, text: str, size: int) -> Iterator[Members]:
    """Yield each collection with that many members."""
    root = _parse(path, text)
    if root is None:
        return
    for node in root.find_all({"rule": {"nthChild": max(size, 2), "regex": "."}}):
        holder = node.parent()
        if holder is None:
            continue
        children = holder.named_children()
        if len(children) > 3 * size + 2:
            continue
        kinds = Counter(child.kind() for child in children)
        for kind in sorted(kinds):
            if kinds[kind] == size and "comment" not in kind:
                yield _members(holder, kind, text)


def _members(holder: "SgNode", kind: str, text: str) -> Members:
    owner = ""
    if holder.parent():
        start = holder.range().start.index
        line_before = text[:start].rstrip().rpartition("\n")[2].strip()
        owner = line_before or text[start : start + 200].partition("\n")[0]
    return Members(owner, [_label(child) for child in holder.children() if child.kind() == kind])


def _label(member: "SgNode") -> str:
    """The name that a member goes by: its first word, or its own name if it has one."""
    named = member.field("name") or member.field("key") or member
    word = re.search(r"[\w][\w./-]*", re.sub(r"^(?:case|when|-) ", "", named.text()[:200]))
    return word[0] if word else ""


@lru_cache(maxsize=32)
def _parse(path: str, text: str) -> "SgNode | None":
    suffix = extension(path)
    grammar = next((grammar for grammar, suffixes in _EXTENSIONS.items() if suffix in suffixes.split()), None)
    if grammar is None or len(text) > _MAX_PARSED_CHARACTERS:
        return None
    from ast_grep_py import SgRoot  # most runs find nothing missing, and parse nothing

    return SgRoot(text, grammar).root()


def _definition_of(name: "SgNode", text: str) -> "SgNode | None":
    """The definition of which this node is the name, if it is one."""
    node, parent = name, name.parent()
    if parent and parent.kind() in _WRAPPERS and parent.range().end.index == name.range().end.index:
        node, parent = parent, parent.parent()
    if parent is None or re.search("comment|string|heredoc", f"{name.kind()} {parent.kind()}"):
        return None
    is_declaration = _DECLARING.search(parent.kind()) and not _NOT_DECLARING.search(parent.kind())
    if not (is_declaration and _is_name(node, parent)):
        start = name.range().start.index
        return _whole(parent, name) if _KEYWORD.search(text, max(0, start - 80), start) else None
    if parent.kind().endswith("specifier") and not parent.field("body"):  # `struct cart *c` only uses it
        return None
    if _VARIABLE.search(parent.kind()) and any(_FUNCTION_BODY.search(above.kind()) for above in parent.ancestors()):
        return None
    return _whole(parent, name)


def _is_name(node: "SgNode", parent: "SgNode") -> bool:
    start = node.range().start.index
    fields = [found for field in ("name", "declarator", "left", "pattern") if (found := parent.field(field))]
    if fields and "enum" not in parent.kind():
        return fields[0].range().start.index == start
    words = [child for child in parent.children() if child.kind() == node.kind()]
    return "enum" in parent.kind() or words[0].range().start.index == start


def _whole(node: "SgNode", name: "SgNode") -> "SgNode":
    """The largest node that opens on the name's line and is not the block around it."""
    line = name.range().start.line
    for above in node.ancestors():
        if above.range().start.line != line or above.parent() is None or re.search("body|block|list", above.kind()):
            break
        node = above
    return node
