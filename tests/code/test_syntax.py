import pytest

from memtend.code.syntax import definitions

# Each name that starts with Def is defined, and no other is.
SOURCES = {
    "a.c": "#define DefMax 3\ntypedef struct { int DefId; } DefRow;\nint *DefLoad(struct UseCart *c) { UseIt(c); }",
    "a.cpp": "class DefCart : UseBase { void DefLoad(); };\nvoid UseOwner::DefSave() { int UseLocal = 3; }",
    "a.sh": "DefDeploy() {\n  local UseLocal=3\n  UseTool a\n}",
    "a.swift": "protocol DefPort { func DefLoad() }\nenum DefState { case DefOpen, DefShut }\nextension UseString {}",
    "a.kt": "class DefCart : UseBase {\n  fun DefLoad() { val UseLocal = 1 }\n}\nconst val DefLimit = 3",
    "a.py": "DefLimit = 3\nclass DefCart(UseBase):\n    def DefLoad(self):\n        UseLocal = UseIt(UseKey=2)",
    "a.go": "package a\ntype DefCart struct{ DefSize int }\nfunc (s *UseStore) DefLoad() { UseLocal := 2 }",
    "a.rs": "enum DefState { DefOpen }\nimpl UseCart { fn DefLoad() { let UseLocal = UseRow { UseField: 1 }; } }",
    "a.tsx": 'import { UseHook } from "a";\nexport const DefView = () => { const UseIt = 1; return <UseRow />; };',
    "a.cs": "public class DefCart { public int DefSize { get; } void DefLoad() { var UseLocal = 2; } }",
    "a.java": "class DefCart { void DefLoad() { UseStore.UseGet(); } }",
    "a.php": "<?php class DefCart { const DefLimit = 1; function DefLoad() { UseIt(); } }",
    "a.rb": "module DefShop\n  DefLimit = 3\n  def self.DefLoad; UseIt.new; end\nend",
    "a.ex": "defmodule Shop.DefCart do\n  alias UseStore\nend",
    "a.dart": "class DefCart { void DefLoad() { UseIt(); } }",
}


@pytest.mark.parametrize(("path", "text"), SOURCES.items())
def test_one_rule_tells_definitions_from_uses(path, text):
    names = set("".join(letter if letter.isalpha() else " " for letter in text).split())
    asked = {name for name in names if name.startswith(("Def", "Use"))}

    assert {found.name for found in definitions(path, text, asked)} == {name for name in asked if name[0] == "D"}
