import pytest

from tests.released.scenes import build_shop


@pytest.fixture
def shop(repo):
    return build_shop(repo)
