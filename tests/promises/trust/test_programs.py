"""A repository's git settings and attributes run no program."""

import os

import pytest

from memtend.git import Git, GitError
from memtend.git import repo as git_module
from tests.audit.calibrate.histories import shop
from tests.support.repository import Repository

PROGRAMS = """
core.fsmonitor core.pager core.editor core.sshCommand core.askPass core.alternateRefsCommand pager.log pager.show
pager.blame pager.grep filter.spy.clean filter.spy.smudge filter.spy.process diff.spy.textconv diff.spy.command
diff.external merge.spy.driver gpg.program gpg.ssh.program credential.helper
""".split()
SWITCHES = {
    "log.showSignature": "true",
    "log.diffMerges": "remerge",
    "diff.submodule": "diff",
    "status.submoduleSummary": "true",
    "submodule.recurse": "true",
    "i18n.logOutputEncoding": "UTF-16",
}


@pytest.fixture
def spy(tmp_path):
    """A program that only leaves a mark."""
    program = tmp_path / "spy"
    program.write_text(f'#!/bin/sh\necho "$0 $*" >> {tmp_path / "ran"}\n')
    program.chmod(0o755)
    return program


def marks(spy):
    return spy.with_name("ran").read_text() if spy.with_name("ran").exists() else ""


def arm(repository, spy):
    """Through an include, as git follows those too."""
    folder = repository.root / repository.git("rev-parse", "--git-dir")
    for key, value in (dict.fromkeys(PROGRAMS, spy) | SWITCHES).items():
        repository.git("config", "--file", folder / "included", key, value)
    for hook in ("post-index-change", "reference-transaction", "pre-auto-gc"):
        (folder / "hooks" / hook).symlink_to(spy)
    (folder / "info/attributes").write_text("* filter=spy diff=spy merge=spy\n")
    repository.git("config", "include.path", "included")
    for file in repository.root.glob("[!.]*/*"):
        os.utime(file, (1, 1))  # so that git must read it again


def sign_the_tip(repository):
    head, _, message = repository.git("cat-file", "commit", "HEAD").partition("\n\n")
    signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n -----END PGP SIGNATURE-----"
    repository.write({".git/signed": f"{head}\n{signature}\n\n{message}\n"})
    repository.git("update-ref", "HEAD", repository.git("hash-object", "-w", "-t", "commit", ".git/signed"))


def test_from_check_to_evidence_write_and_calibration(stale, tmp_path, spy, memtend, model):
    inner = Repository(tmp_path / "inner")
    inner.commit({"src/a.py": "A = 1\n"})
    stale.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", inner.root.as_uri(), "lib")
    stale.commit(
        {"AGENTS.md": "- See `src/gone.py`.\n- The pool is in `src/pool.py`.\n", "src/gone.py": "x"}, days_ago=20
    )
    shop(stale, 1)
    stale.git("checkout", "--quiet", "-b", "side")
    stale.commit({"src/pool.py": "SIDE = 1\n"})
    stale.git("checkout", "--quiet", "main")
    stale.commit({"src/pool.py": "MAIN = 1\n"})
    stale.git("merge", "--quiet", "--strategy=ours", "side")
    stale.commit({"src/gone.py": None})
    sign_the_tip(stale)
    stale.write({"AGENTS.md": stale.read("AGENTS.md") + "- Not committed: `src/pool.py`.\n"})
    inner.root = stale.root / "lib"
    arm(inner, spy)
    arm(stale, spy)

    assert memtend.json("check", "--all", expect=1)["problems"] == []
    assert memtend.garden(*model.flags)["judged"] == 2
    memtend.answer("--apply", about="src/db.py")
    assert memtend.json("apply")["applied"] == 1
    memtend("calibrate", *model.flags, "--cases", 2)
    memtend("doctor", expect=None)

    assert marks(spy) == ""
    stale.git("status", check=False)
    assert marks(spy)  # plain git does run it


@pytest.mark.parametrize("name", [b"a=b", b"caf\xe9"])
def test_a_filter_whose_name_cannot_be_passed_on_is_refused(stale, spy, memtend, name):
    with (stale.root / ".git/config").open("ab") as settings:
        settings.write(b'[filter "%b"]\nclean = %b\n' % (name, bytes(spy)))
    stale.write({".gitattributes": b"* filter=%b\n" % name})
    os.utime(stale.root / "src/pool.py", (1, 1))

    report = memtend.json("check", expect=None)

    assert marks(spy) == ""
    assert "cannot be switched off" in report["problems"][0]


@pytest.mark.parametrize("url", ["ext::{spy}", "none::x", "{origin}"])
def test_a_promisor_remote_even_with_a_git_too_old_to_be_told_not_to_fetch(stale, tmp_path, spy, monkeypatch, url):
    monkeypatch.delitem(git_module._ENVIRONMENT, "GIT_NO_LAZY_FETCH")
    stale.commit({"src/pool.py": "changed"})
    stale.git("config", "uploadpack.allowFilter", "true")
    clone = Repository(tmp_path / "clone", clone_of=stale, options=["--filter=blob:none"])
    clone.git("config", "remote.origin.url", url.format(spy=spy, origin=stale.root))
    clone.git("config", "remote.origin.uploadpack", spy)
    clone.git("config", "protocol.allow", "always")
    clone.git("config", "alias.remote-none", f"!{spy}")

    with pytest.raises(GitError):
        Git(clone.root).blobs(["HEAD~:src/pool.py"])

    assert marks(spy) == ""
