import base64
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memtend.checks.runner import check_git, extract
from memtend.errors import TransientError
from memtend.git import GitError, mirror
from memtend.git.mirror import Mirror, refresh_mirror, snapshot_of
from memtend.models import Form, Memory
from memtend.secrets import without_credentials
from memtend.settings import Settings
from tests.support.repository import Repository, source


@pytest.fixture
def origin(tmp_path):
    origin = Repository(tmp_path / "origin" / "shop")
    origin.commit({"src/cart.py": source("cart")}, days_ago=400)
    return origin


@pytest.fixture
def root(tmp_path):
    return tmp_path / "mirrors" / "shop"


def refreshed(root, url):
    refresh_mirror(root, str(url))
    return snapshot_of(root)


def stored(root):
    return b"".join(file.read_bytes() for file in root.rglob("*") if file.is_file())


@pytest.fixture
def web(origin):
    """Serves the origin over HTTP to those who give `login`, or answers everyone with `status`."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            expected = f"Basic {base64.b64encode(server.login.encode()).decode()}"
            if not server.status and self.headers["Authorization"] == expected:
                return super().do_GET()
            self.send_response(server.status or 401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            return self.wfile.write(f"no entry to {self.path}".encode())

        def log_message(self, *arguments):
            pass

    origin.git("update-server-info")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=origin.root)) as server:
        server.login, server.status, server.place = "", None, f"127.0.0.1:{server.server_port}/.git"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_mirror_is_private_and_follows_rewritten_and_deleted_branches(origin, root):
    origin.git("branch", "old")
    origin.git("tag", "v1")
    before = refreshed(root, origin.root.as_uri()).state()
    assert refreshed(root, origin.root).state() == before
    origin.git("branch", "-m", "old", "old/new")
    origin.git("commit", "--amend", "-m", "Rewritten")
    mirror = refreshed(root, origin.root)
    assert isinstance(mirror, Mirror)
    assert mirror.tip == origin.git("rev-parse", "HEAD")
    assert mirror.state() != before
    assert mirror.git.run("for-each-ref", "--format=%(refname:short)").split() == ["main", "old/new"]
    assert root.stat().st_mode & 0o777 == 0o700
    assert str(origin.root).encode() not in stored(root)


def test_a_renamed_default_branch_is_followed_though_main_remains(origin, root):
    refreshed(root, origin.root)
    origin.git("branch", "-m", "develop")
    origin.git("branch", "main")
    tip = origin.commit()
    mirror = refreshed(root, origin.root)
    assert (mirror.tip, mirror.git.default_branch()) == (tip, "refs/heads/develop")


def test_a_dangling_remote_head_falls_back_but_never_guesses(origin, root, tmp_path):
    refreshed(root, origin.root)
    origin.git("branch", "-m", "live")
    origin.git("symbolic-ref", "HEAD", "refs/heads/main")
    assert refreshed(root, origin.root).git.default_branch() == "refs/heads/live"
    origin.git("branch", "other", "live")
    assert refreshed(root, origin.root).git.default_branch() == "refs/heads/live"
    with pytest.raises(GitError, match="names no default branch"):
        refresh_mirror(tmp_path / "second", str(origin.root))


def test_a_missing_empty_or_unfetched_mirror_is_a_problem_until_it_is_fetched(origin, root, tmp_path):
    with pytest.raises(GitError, match="has not been fetched"):
        snapshot_of(root)
    with pytest.raises(GitError, match="no commits"):
        refresh_mirror(root, str(Repository(tmp_path / "empty").root))
    refreshed(root, origin.root)
    with pytest.raises(GitError, match="cannot fetch"):
        refresh_mirror(root, str(tmp_path / "gone"))
    with pytest.raises(GitError, match=r"cannot fetch .*gone"):
        snapshot_of(root)
    other = Repository(tmp_path / "other")
    tip = other.commit({"other.txt": "other"})
    assert refreshed(root, other.root).tip == tip


def test_a_half_made_mirror_is_completed_by_refreshes_that_run_at_once(origin, root):
    refreshed(root, origin.root)
    shutil.rmtree(root / "objects")
    (root / "refs/heads/main").rename(root / "refs/heads/main.lock")
    (root / "config").rename(root / "config.lock")
    with ThreadPoolExecutor() as pool:
        list(pool.map(refresh_mirror, [root] * 4, [str(origin.root)] * 4))
    assert snapshot_of(root).exists("src/cart.py")


def test_a_working_tree_is_never_made_a_mirror(origin):
    with pytest.raises(GitError, match="working tree"):
        refresh_mirror(origin.root, str(origin.root))
    assert not origin.git("status", "--porcelain")


@pytest.mark.parametrize("url", ["--upload-pack=true", "ext::true", "ext://true", "fd::0", "", "a\nb"])
def test_a_url_cannot_be_an_option_or_a_helper(root, url):
    with pytest.raises(GitError, match="is not an https, ssh or file address"):
        refresh_mirror(root, url)


@pytest.mark.parametrize(("given", "login"), [("ann:hun%2Fter22", "ann:hun/ter22"), ("hunter22", "hunter22:")])
def test_credentials_reach_the_server_but_no_file_or_argument(web, root, tmp_path, monkeypatch, given, login):
    web.login = login
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    assert refreshed(root, f"http://{given}@{web.place}").exists("src/cart.py")
    trace = (tmp_path / "trace").read_bytes()
    assert b"remote-http" in trace
    assert b"ter22" not in trace + stored(root)


@pytest.mark.parametrize(("status", "fault"), [(401, GitError), (404, GitError), (503, TransientError)])
@pytest.mark.parametrize("shape", ["ann:hunter22@{}", "hunter22@{}", "{}?key=hunter22"])
def test_no_credential_appears_in_a_failure(web, root, shape, status, fault):
    web.status = status
    with pytest.raises(fault, match=web.place) as caught:
        refresh_mirror(root, "http://" + shape.format(web.place))
    assert b"hunter22" not in str(caught.value).encode() + stored(root)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://ann:p@s/s@host.invalid/a.git?key=1#x", "https://host.invalid/a.git"),
        ("https://host.invalid/a?user=a@b&key=1", "https://[masked]"),
        ("token@host.invalid:team/a.git", "host.invalid:team/a.git"),
        ("/srv/a@b/c", "/srv/a@b/c"),
    ],
)
def test_an_address_is_shown_without_credentials(url, shown):
    assert without_credentials(url) == shown


def test_the_users_ssh_command_is_used_and_ended_when_it_hangs(origin, root, monkeypatch):
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    monkeypatch.setenv("GIT_SSH_COMMAND", 'f() { sh -c "$2"; }; f')
    assert refreshed(root, f"git@host.invalid:{origin.root}").exists("src/cart.py")
    monkeypatch.setenv("GIT_SSH_COMMAND", 'f() { echo "$1: Permission denied" >&2; }; f')
    with pytest.raises(GitError, match=r"\[masked\]@host.invalid: Permission denied"):
        refresh_mirror(root, "hunter22@host.invalid:shop")
    monkeypatch.setenv("GIT_SSH_COMMAND", "f() { sleep 60; }; f")
    monkeypatch.setattr(mirror, "TIMEOUT", 1)
    with pytest.raises(TransientError, match="did not finish"):
        refresh_mirror(root, "git@host.invalid:shop")


def test_the_users_configuration_applies_but_not_a_hooks_locations(origin, root, tmp_path, monkeypatch):
    other = Repository(tmp_path / "other")
    other.commit()
    before, tip = stored(other.root), origin.git("rev-parse", "HEAD")
    for name, value in {
        "CONFIG_COUNT": 1,
        "CONFIG_KEY_0": f"url.{origin.root.parent}/.insteadOf",
        "CONFIG_VALUE_0": f"{tmp_path}/alias/",
        "DIR": other.root / ".git",
        "WORK_TREE": other.root,
        "OBJECT_DIRECTORY": other.root / ".git/objects",
    }.items():
        monkeypatch.setenv(f"GIT_{name}", str(value))
    assert refreshed(root, tmp_path / "alias/shop").history.commits[0].sha == tip
    assert stored(other.root) == before


def test_a_mirror_ignores_what_git_ignores(origin, root):
    rules = "*.log\n!keep.log\nbuild/\n/top\n!build/kept\ndocs/*\n!docs/api\n\\\n[z-a]\n"
    origin.commit({".gitignore": rules, "web/.gitignore": "!debug.log\r\n/dist\r\n"})
    paths = "a.log web/a.log web/debug.log build build/kept web/build/x top web/top web/dist/a.js dist src/cart.py"
    paths = [*paths.split(), "docs", "docs/a.md", "docs/api/a.md"]
    expected = snapshot_of(origin.root).ignored(paths)
    assert len(expected) > 6
    assert refreshed(root, origin.root).ignored(paths) == expected


def test_checkers_find_in_a_mirror_what_they_find_in_a_working_tree(origin, root):
    def project(function, port, target, version, runner, locales, blank_lines):
        return {
            **{f"locales/{locale}.json": "{}" for locale in locales.split()},
            "src/ledger.py": "\n" * blank_lines + "def settle_batch():\n    pass\n",
            "src/app.py": f"DEFAULT_PORT = {port}\n\ndef {function}():\n    pass\n",
            "Makefile": f"{target}:\n\ttrue\n",
            "package.json": f'{{"dependencies": {{"react": "^{version}.0.0", "{runner}": "1"}}}}',
        }

    origin.commit(project("load_basket", 8080, "deploy", 17, "jest", "en de fr", 4) | {"old/a.php": ""}, days_ago=300)
    origin.git("switch", "-c", "side")
    unmerged = origin.commit(message="Side")
    origin.git("switch", "main")
    origin.move("src/cart.py", "src/basket.py")
    retired = {"README.md": "This repository is archived.\n", "old/a.php": None}
    origin.commit(project("other", 9090, "ship", 19, "vitest", "en de fr ja", 40) | retired)
    texts = (
        "The cart is in `src/cart.py`.",
        "Call `load_basket()` first.",
        "Run `make deploy` to release.",
        "`DEFAULT_PORT` is 8080.",
        "We use `react` 17.0.0.",
        "Tests use Jest.",
        f"Fixed in commit {unmerged[:10]}.",
        "Orders are handled by shop.",
        "Refunds are not yet implemented.",
        "Lint `old/*.php` by hand.",
        "`settle_batch` is at `src/ledger.py:5`.",
        "`locales/` has 3 files.",
        "The locales are `en`, `de` and `fr`.",
    )

    def findings(folder):
        written = int(origin.git("log", "-1", "--format=%ct", "main~2")) + 60
        memories = [
            Memory(text, "notes", "/notes.md", 1, text, Form.PARAGRAPH, str(folder), written_at=written)
            for text in texts
        ]
        [claims] = extract(memories, {str(folder): Settings()}, Settings())
        return check_git(claims, snapshot_of(folder), {}).findings

    refresh_mirror(root, str(origin.root))
    assert len({finding.kind for finding in findings(root)}) == 12
    assert findings(root) == findings(origin.root)
