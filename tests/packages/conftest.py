"""Fixtures. The tests run in the order of their files; start them with ./run."""
import pathlib
import shutil
import tempfile

import pytest

pytest.register_assert_rewrite("guest", "pages")

from root import Root  # noqa: E402
from stages import Stages  # noqa: E402

# These are made side by side, ahead of the tests that need them.
STAGES = "builder", "host", "embedder"
EXTRA_STAGES = "builder", "host", "newcomer", "released", "emulator"


def pytest_addoption(parser):
    parser.addoption("--keep", type=pathlib.Path, metavar="FOLDER",
                     help="keep the roots here, and use those that have their NAME.log already")


@pytest.fixture(scope="session")
def stages(request):
    kept = request.config.option.keep
    folder = kept or pathlib.Path(tempfile.mkdtemp(prefix="ramjet-packages.", dir="/var/tmp"))
    folder.mkdir(exist_ok=True)
    folder.chmod(0o700)  # the roots hold set-user-id programs
    shared = Stages(folder)
    if not request.config.option.keyword:
        for test in request.session.items:
            for name in EXTRA_STAGES if test.get_closest_marker("extra") else STAGES:
                shared.start(name)
    yield shared
    shared.threads.shutdown()
    if not kept:
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def copy_of(stages):
    """Makes a root that a test may change."""
    def copy(stage, name):
        root = Root(stages.folder / name)
        shutil.rmtree(root.path, ignore_errors=True)
        root.copy(stages[stage])
        return root
    return copy
