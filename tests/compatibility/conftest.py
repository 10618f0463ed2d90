import pathlib
import shutil
import tempfile

import pytest

pytest.register_assert_rewrite("installation")
from installation import PROJECT, Bed, Installation  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--today", type=pathlib.Path, help="where the build under test is installed")


@pytest.fixture(scope="session")
def today(request):
    return Installation(request.config.option.today)


@pytest.fixture(scope="session")
def release():
    return Installation(PROJECT / "build-release/root")


@pytest.fixture
def bed():
    """Its path is short, since it holds sockets."""
    folder = pathlib.Path(tempfile.mkdtemp(prefix="ramjet-"))
    with Bed(folder) as made:
        yield made
    shutil.rmtree(folder)
