import pytest

from tests.promises.crashes import story as stories
from tests.promises.crashes.effects import NO_EXCHANGE
from tests.promises.crashes.victims import victims as start_victims


@pytest.fixture(scope="session")
def victims():
    with start_victims() as started:
        yield started


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return stories.shop_at(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def story(victims, shop, tmp_path):
    with stories.story(victims, shop, tmp_path / "story") as begun:
        yield begun


@pytest.fixture
def decided(story):
    """Markdown, with its three questions answered and nothing yet written."""
    story.ask()
    story.answer()
    return story


@pytest.fixture(params=["by exchange", "by rename"])
def either_way(request, monkeypatch):
    if request.param == "by rename":
        monkeypatch.setenv(NO_EXCHANGE, "1")
