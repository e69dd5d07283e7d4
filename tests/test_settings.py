import re
import tomllib
from dataclasses import asdict

import pytest

from memtend.errors import UsageError
from memtend.settings import Settings, load_settings, user_file


def configure(text):
    user_file().parent.mkdir(parents=True, exist_ok=True)
    user_file().write_text(text)


def test_flags_beat_the_environment_which_beats_the_file(monkeypatch):
    configure('model = "file"\nbase = "file"\nnameserver = "file"\n')
    monkeypatch.setenv("MEMTEND_MODEL", "variable")
    monkeypatch.setenv("MEMTEND_BASE", "variable")
    monkeypatch.setenv("MEMTEND_HOST_SUFFIXES", "a.test, .B.test")

    settings = load_settings({"model": "flag", "base": None, "host_suffixes": ()})

    assert (settings.model, settings.base, settings.nameserver) == ("flag", "variable", "file")
    assert settings.host_suffixes == ("a.test", "b.test")


def test_init_writes_every_key_with_its_true_default_and_never_overwrites(memtend):
    memtend("init")
    assert load_settings({}) == Settings()
    assert "already there" in memtend("init", expect=2).stderr

    configure(re.sub(r"(?m)^# (\w+ = |\[[\w.]+\]$)", r"\1", user_file().read_text()))

    examples = {key: None for key, default in asdict(Settings()).items() if default in (None, (), {})}
    assert tomllib.loads(user_file().read_text()).keys() == asdict(Settings()).keys()
    assert asdict(load_settings({})) | examples == asdict(Settings()) | examples


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("max_judgments = 3", "did you mean `max_judgements`"),
        ('min_confidence = "total"', "`min_confidence`"),
        ("model = ", "not valid TOML"),
        ('host_suffixes = ["a b"]', "not a domain"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(text, complaint):
    configure(text)

    with pytest.raises(UsageError, match=complaint) as refusal:
        load_settings({})
    assert str(user_file()) in str(refusal.value)


@pytest.mark.parametrize("key", ["base", "model", "api_key_env", "nameserver", "host_suffixes"])
def test_a_repository_may_not_choose_an_endpoint_or_a_credential(repo, memtend, key):
    repo.commit({"memtend.toml": f'{key} = "x"\n'})

    assert f"move `{key}` to" in memtend("check", expect=2).stderr


def test_a_repository_adds_to_the_users_excludes(repo):
    configure('exclude = ["mine/"]\nnot_yet_days = 1\n')
    repo.write({"memtend.toml": 'exclude = ["theirs/"]\nnot_yet_days = 30\n'})

    settings = load_settings({}, repo.root)

    assert (settings.exclude, settings.not_yet_days) == (("theirs/", "mine/"), 30)


def test_half_a_model_is_refused(repo, memtend):
    assert "both --base URL and --model NAME" in memtend("garden", "--model", "x", expect=2).stderr


def test_a_word_in_the_variable_for_a_table_is_refused(monkeypatch):
    monkeypatch.setenv("MEMTEND_INBOX", "taskboard")

    with pytest.raises(UsageError, match="MEMTEND_INBOX"):
        load_settings({})
