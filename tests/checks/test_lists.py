import pytest

BACKENDS = {f"backends/{name}_backend.py": "" for name in ("otter", "lynx", "heron")} | {"backends/base.py": ""}


def details(memtend):
    return [finding["detail"].partition(", changed")[0] for finding in memtend.findings(kind="list")]


@pytest.mark.parametrize(
    ("memory", "expected"),
    [
        ("The backends are `otter`, `lynx` and `heron`.", ["backends also has vole"]),
        ("后端（otter/lynx/heron）", ["backends also has vole"]),
        ("Backends: `otter` (the default), `lynx`, `heron`", ["backends also has vole"]),
        ("Backends include `otter`, `lynx` and `heron`.", []),
        ("Backends: `otter`, `lynx`, `heron`, etc.", []),
        ("The quick backends are `otter` and `lynx`.", []),
    ],
)
def test_a_list_of_a_whole_folder_is_stale_once_the_folder_grows(repo, memtend, memory, expected):
    repo.commit(BACKENDS | {"CLAUDE.md": f"{memory}\n"})
    repo.commit({"backends/utils.py": ""})
    assert details(memtend) == []

    repo.commit({"backends/vole_backend.py": ""})

    assert details(memtend) == expected


def test_even_a_partial_list_is_stale_once_a_member_leaves(repo, memtend):
    repo.commit(
        BACKENDS | {"backends/vole_backend.py": "", "CLAUDE.md": "Backends include `otter`, `lynx`, `heron`.\n"}
    )
    repo.commit({"backends/lynx_backend.py": None})

    assert details(memtend) == ["backends no longer has lynx"]


@pytest.mark.parametrize(
    ("file", "opening", "member", "closing"),
    [
        ("status.py", "class Status(Enum):\n", "    {} = auto()\n", ""),
        ("status.rs", "enum Status {\n", "    {},\n", "}\n"),
        ("status.ts", "const STATUSES = [\n", '  "{}",\n', "];\n"),
        ("status.yml", "statuses:\n", "  - {}\n", ""),
    ],
)
def test_a_list_of_a_whole_collection_in_code(repo, memtend, file, opening, member, closing):
    def code(names):
        return {file: opening + "".join(map(member.format, names.split())) + closing}

    repo.commit(code("Draft Paid Shipped") | {"CLAUDE.md": "An order's status is `draft`, `paid` or `shipped`.\n"})
    sha = repo.commit(code("Draft Paid Shipped Refunded"))

    assert [(found["detail"], found["commit"]) for found in memtend.findings()] == [
        (f"{file} also has refunded, changed in {sha[:7]}", sha)
    ]
