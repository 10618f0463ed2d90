"""Fixtures and options. Start the suite with ./run, which gives it namespaces of its own."""
import contextlib

import pytest

pytest.register_assert_rewrite("bed")

from bed.bed import Bed  # noqa: E402

SHARED = pytest.StashKey[Bed]()


def pytest_addoption(parser):
    parser.addoption("--ramjetd", help="the driver under test")
    parser.addoption("--peer", help="the application on libramjet")
    parser.addoption("--jars", help="the folder with aeron-all-VERSION.jar")
    parser.addoption("--classes", help="the compiled Java applications")
    parser.addoption("--hugepages", help="a hugetlbfs mount for the first Ramjet driver's files")
    parser.addoption("--aeronmd", help="a stock C driver, to use in place of the Java one")
    parser.addoption("--restarts", type=int, default=4,
                     help="how often a driver is killed under load, and how often taken over")
    parser.addoption("--control", action="store_true",
                     help="run stock drivers in Ramjet's place, to see whether a test is at fault")


def close_shared_bed(config):
    if SHARED in config.stash:
        config.stash[SHARED].close()
        del config.stash[SHARED]


@pytest.fixture
def bed(request):
    """The bed that tests share, since starting a JVM takes longer than most of them."""
    if SHARED not in request.config.stash:
        request.config.stash[SHARED] = Bed(request.config.option)
    return request.config.stash[SHARED]


@pytest.fixture
def own_bed(request):
    """An empty bed, for a test that needs its own settings or that ends a driver."""
    with contextlib.closing(Bed(request.config.option, **getattr(request, "param", {}))) as own:
        yield own


@pytest.fixture(params=["ramjet-to-stock", "stock-to-ramjet"])
def hosts(request, bed):
    """The sending and the receiving host, each way round."""
    return [getattr(bed, name) for name in request.param.split("-to-")]


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item):
    """Runs after a test's body has passed, so that a leak or a logged error fails that test."""
    if "bed" in item.funcargs:
        item.funcargs["bed"].reset()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed:
        for used in (item.funcargs or {}).values():
            if isinstance(used, Bed):
                report.sections += [section for host in used.hosts for section in host.report()]
        close_shared_bed(item.config)


def pytest_unconfigure(config):
    close_shared_bed(config)
