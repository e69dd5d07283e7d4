import pytest

from tests.support.repository import source

DEFINITIONS = {
    "cart.py": "def NAME(user):\n    return store.get(user.id)\n",
    "model.py": "class Cart:\n    async def NAME(self):\n        return self.lines\n",
    "cart.ts": "export const NAME = async (user: User) => store.get(user.id);\n",
    "model.ts": "class Cart {\n  NAME(user: User): Line[] {\n    return this.lines;\n  }\n}\n",
    "cart.js": "export default function NAME(user) {\n  return store.get(user.id);\n}\n",
    "cart.go": "func (s *Store) NAME(id int) *Cart {\n\treturn s.carts[id]\n}\n",
    "cart.rs": "impl Store {\n    pub(crate) async fn NAME(&self) -> Cart {\n        self.cart\n    }\n}\n",
    "cart.rb": "class Cart\n  def self.NAME(user)\n    find(user.id)\n  end\nend\n",
    "cart.c": "struct cart *NAME(struct user *user)\n{\n  return user->cart;\n}\n",
    "cart.sh": 'NAME() {\n  cat "$1/cart"\n}\n',
    "Cart.swift": "struct Cart {\n    func NAME(user: User) -> [Line] { user.lines }\n}\n",
    "Cart.kt": "class Cart {\n    fun NAME(user: User): List<Line> = user.lines\n}\n",
    "Cart.cs": "class Cart {\n    public List<Line> NAME(User user) => user.Lines;\n}\n",
    "Cart.php": "<?php\nclass Cart {\n    public function NAME($user) { return $user->lines; }\n}\n",
    "cart.ex": "defmodule Cart do\n  def NAME(user) do\n    user.lines\n  end\nend\n",
    "Cart.java": "class Cart {\n    public static List<Line> NAME(User user) {\n        return lines;\n    }\n}\n",
}


def found(memtend):
    return [(finding["claim"], finding["commit"], finding["edits"]) for finding in memtend.findings(kind="symbol")]


@pytest.mark.parametrize(("file", "code"), DEFINITIONS.items())
def test_a_renamed_definition_is_stale_with_its_new_name(repo, memtend, file, code):
    repo.commit({file: code.replace("NAME", "loadCart"), "CLAUDE.md": "Call `Cart.loadCart()` first.\n"})
    assert found(memtend) == []

    sha = repo.commit({file: code.replace("NAME", "fetchCart")})

    assert found(memtend) == [("Cart.loadCart", sha, [{"find": "loadCart", "replace": "fetchCart"}])]


def test_a_dead_name_does_not_live_on_in_tests_comments_messages_docs_or_longer_names(repo, memtend):
    repo.commit({"cart.py": "def load_cart():\n    return 1\n", "CLAUDE.md": "Call `load_cart()`.\n"})
    remains = '"""Was load_cart."""\n# load_cart\nlog("load_cart is slow")\n\nclass preload_cart_items:\n    pass\n'
    sha = repo.commit({"cart.py": remains, "tests/test_cart.py": "load_cart()\n", "docs/a.md": "load_cart"})

    assert found(memtend) == [("load_cart", sha, [])]


@pytest.mark.parametrize(
    "now", [{"lib/other.py": "def load_cart(): ...\n"}, {"app.py": "from carts import load_cart\n"}]
)
def test_a_name_that_moved_or_now_comes_from_a_library_holds(repo, memtend, now):
    repo.commit({"cart.py": "def load_cart(): ...\n", "CLAUDE.md": "Call `load_cart()`.\n"})
    repo.commit({"cart.py": None, **now})

    assert found(memtend) == []


def test_renames_are_followed_through_a_chain_and_a_moved_file(repo, memtend):
    code = source("cart") + DEFINITIONS["cart.py"]
    repo.commit({"cart.py": code.replace("NAME", "load_cart"), "CLAUDE.md": "Call load_cart() first.\n"})
    repo.move("cart.py", "basket.py")
    sha = repo.commit({"basket.py": code.replace("NAME", "get_cart")})
    repo.write({"basket.py": code.replace("NAME", "fetch_cart")})

    assert found(memtend) == [("load_cart", sha, [{"find": "load_cart", "replace": "fetch_cart"}])]


@pytest.mark.parametrize(
    "written",
    [
        "Use `itertools.chain_all` and `MyWidget`.",
        "Do not use `load_cart()`.",
        "`load_cart()` was removed.",
        "Prefer aliases (`type load_cart string`).",
        "Handlers are named `load_cart_*` or `<load_cart>`.",
        "```python\ndef load_cart():\n    load_cart()\n```",
        "```python\n# Bad\nload_cart()\n# Good\nother_way()\n```",
        "Use `local_name` and `vendored_call()`.",
    ],
)
def test_what_was_never_the_projects_or_is_not_asserted_is_quiet(repo, memtend, written):
    before = {"cart.py": "def load_cart():\n    local_name = 1\n", "vendor/lib.py": "def vendored_call(): ...\n"}
    repo.commit(before)
    repo.commit(dict.fromkeys(before) | {"CLAUDE.md": written})

    assert found(memtend) == []


def test_a_code_example_is_checked_at_the_line_of_each_use(repo, memtend):
    repo.commit({"config.go": "var UseMocks = false\n", "AGENTS.md": "```go\nx := 1\nconfig.UseMocks = true\n```\n"})
    repo.commit({"config.go": ""})

    assert [(finding["line"], finding["claim"]) for finding in memtend.findings()] == [(3, "config.UseMocks")]


@pytest.mark.parametrize(
    ("old", "new", "written", "edit"),
    [
        ("src/shop/db.py", "src/shop/store/sql.py", "`from shop.db import connect`", ("shop.db", "shop.store.sql")),
        ("src/shop/db.py", "src/shop/sql.py", "`shop.db.connect()`", ("shop.db", "shop.sql")),
        ("src/cli/list.rs", "src/cmd/list.rs", "`crate::cli::list`", ("crate::cli::list", "crate::cmd::list")),
        ("java/org/shop/Db.java", "java/org/store/Db.java", "`org.shop.Db`", ("org.shop.Db", "org.store.Db")),
    ],
)
def test_a_dotted_module_that_moved(repo, memtend, old, new, written, edit):
    repo.commit({old: source("db"), "src/shop/__init__.py": "", "CLAUDE.md": f"See {written}.\n"})
    sha = repo.move(old, new)

    assert [finding[1:] for finding in found(memtend)] == [(sha, [{"find": edit[0], "replace": edit[1]}])]


def test_the_proof_is_the_commit_that_removed_the_name_and_not_a_later_one_from_an_older_branch(repo, memtend):
    code = source("top") + "def load_cart(): ...\n" + source("end")
    repo.commit({"cart.py": code, "CLAUDE.md": "Call `load_cart()`.\n"})
    repo.git("branch", "side")
    sha = repo.commit({"cart.py": code.replace("def load_cart(): ...\n", "")})
    repo.git("switch", "--quiet", "side")
    repo.commit({"cart.py": f"{code}later = 1\n"})
    repo.git("switch", "--quiet", "main")
    repo.git("merge", "--quiet", "--no-edit", "side")

    assert found(memtend) == [("load_cart", sha, [])]


def test_a_name_that_left_the_file_given_for_it_is_stale(repo, memtend):
    code = DEFINITIONS["cart.py"].replace("NAME", "load_cart")
    repo.commit(
        {"cart.py": source("cart") + code, "CLAUDE.md": "- `load_cart()` is in `cart.py`.\n- Call `load_cart()`.\n"}
    )
    sha = repo.commit({"cart.py": source("cart"), "store.py": code})

    assert [(finding["line"], finding["detail"]) for finding in memtend.findings()] == [
        (1, f"removed from cart.py in {sha[:7]}; it is in store.py now")
    ]


@pytest.mark.parametrize(
    ("file", "template", "old", "new", "written", "kind"),
    [
        (
            "app.py",
            'parser.add_argument("NAME", help="Try it")\n',
            "--dry-run",
            "--rehearse",
            "Pass `NAME`.",
            "command",
        ),
        ("run.sh", "case $1 in\n  NAME) fast=1 ;;\nesac\n", "--quick", "--fast", "Pass `NAME`.", "command"),
        ("app.ts", 'server.tool("NAME", list);\n', "list-orders", "find-orders", "Use the `NAME` tool.", "value"),
        ("app.ts", 'app.get("NAME", list);\n', "/api/order-list", "/api/orders", "Fetch `NAME`.", "value"),
        ("app.py", 'state = home / "NAME"\n', "last-run.json", "runs.json", "Progress is in `NAME`.", "value"),
        ("Cargo.toml", '[package]\nname = "NAME"\n', "till-core", "till-base", "Run `cargo test -p NAME`.", "value"),
    ],
)
def test_a_flag_or_a_string_that_the_code_gave(repo, memtend, file, template, old, new, written, kind):
    repo.commit({file: template.replace("NAME", old), "CLAUDE.md": written.replace("NAME", old)})
    assert memtend.claims() == []

    repo.commit({file: template.replace("NAME", new)})

    assert memtend.claims(kind=kind) == [old]


def test_a_flag_that_a_script_only_passed_to_another_program_is_not_the_projects(repo, memtend):
    repo.commit({"release.sh": "git commit --no-verify\n", "CLAUDE.md": "Commit with `--no-verify`.\n"})
    repo.commit({"release.sh": "git commit\n"})

    assert memtend.claims() == []


@pytest.mark.parametrize(
    ("file", "code", "written"),
    [
        ("lib/run.rb", "def spawn(x)\nend\n", "`Process.spawn` needs a real file."),
        ("lib/run.rb", "def method_missing(x)\nend\n", "Doubles cannot see `method_missing`."),
        ("tests/helper.rb", "def create_file(x)\nend\n", "Write the body with the `create_file` tool."),
        ("lib/git.rb", "def minimum_version\nend\n", "Use `unless_git(minimum_version, why)`."),
        ("static/js/lib.js", "function SourceMapConsumer() {}\n", "`SourceMapConsumer` is async."),
        ("pr.sh", "PR_NUM=1\n", "```sh\nPR_NUM=$(gh pr view)\n```"),
        ("app.py", "API_KEY = os.environ['API_KEY']\n", "```sh\nAPI_KEY=your_key_here\n```"),
    ],
)
def test_another_thing_of_the_same_name_is_not_the_one_that_was_removed(repo, memtend, file, code, written):
    repo.commit({file: code, ".claude/skills/work/SKILL.md": written})
    repo.commit({file: None})

    assert memtend.claims() == []


def test_a_package_that_is_named_like_its_folder_is_stale_once_the_folder_goes(repo, memtend):
    repo.commit({"crates/shop-tui/main.rs": "fn main() {}\n", "CLAUDE.md": "The terminal client is `shop-tui`.\n"})
    sha = repo.commit({"crates/shop-tui/main.rs": None, "crates/core/lib.rs": "pub fn total() {}\n"})

    assert [finding["detail"] for finding in memtend.findings()] == [f"crates/shop-tui was deleted in {sha[:7]}"]

    repo.commit({"Cargo.toml": '[dependencies]\nshop-tui = "1"\n'})
    assert memtend.findings() == []


@pytest.mark.parametrize(
    ("name", "notes", "status"),
    [
        ("drain_idle_pool", "Call `drain_idle_pool` last.", "stale"),
        ("can_edit", "Name flags like a question: `can_edit`.", "doubtful"),
        ("can_edit", "`can_edit` in `pool.py` decides.", "stale"),
        ("drain_idle_pool", "| 3.x | Since |\n|-|-|\n| `drain_idle_pool` | `close` |", "doubtful"),
    ],
)
def test_a_name_written_after_its_removal_is_stale_only_if_nothing_else_can_be_meant(
    repo, memtend, name, notes, status
):
    repo.commit({"pool.py": f"def {name}():\n    pass\n"}, days_ago=9)
    repo.commit({"pool.py": "SIZE = 1\n"}, days_ago=5)
    repo.commit({"CLAUDE.md": f"{notes}\n"})

    assert memtend.claims(status=status, kind="symbol") == [name]


def test_a_short_field_of_a_script_is_not_what_the_notes_mean(repo, memtend):
    script = "interface Agent {\n  permissionMode: string\n}\n"
    repo.commit({"scripts/verify.ts": script, "CLAUDE.md": "An agent's `permissionMode` is optional.\n"})
    repo.commit({"scripts/verify.ts": None})

    assert memtend.findings() == []
