"""Fixtures. One guest serves every test; start the suite with ./run."""
import contextlib

import pytest

pytest.register_assert_rewrite("bed", "guest", "machine")

from bed import process  # noqa: E402
from bed.bed import Bed  # noqa: E402
from guest import SETUP, running, started  # noqa: E402
from machine import E1000, MEMBERS, TAPS, VIRTIO, Machine, usual_nics  # noqa: E402

process.DEADLINE = 180  # emulation is slow, and more so on a busy host


def pytest_addoption(parser):
    parser.addoption("--build", help="the build folder, which the guest sees as /build")
    parser.addoption("--jars", help="the folder with aeron-all-VERSION.jar")
    parser.addoption("--classes", help="the compiled Java applications")
    parser.addoption("--aeronmd", help="a stock C driver, to use in place of the Java one")


@pytest.fixture(scope="session")
def bed(request):
    with contextlib.closing(Bed(request.config.option)) as shared:
        yield shared


@pytest.fixture
def stock(bed):
    """The host outside the guest."""
    yield bed.stock
    bed.stock.java.ask("reset")


@pytest.fixture(scope="session")
def machine(bed):
    booted = Machine(bed, usual_nics(), TAPS)
    yield booted
    booted.qemu.kill()


@pytest.fixture(scope="session")
def bound(machine):
    """The machine once it is set up. The last test undoes that."""
    nics = " ".join(f"--device {nic}" for nic in (E1000, VIRTIO, *MEMBERS))
    machine.sh(f"{SETUP} {nics} --hugepages 160M")
    return machine


@pytest.fixture(scope="session")
def start(bound):
    """`with start(devices, settings) as guest` runs a driver."""
    return lambda *arguments, **options: started(bound, *arguments, **options)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.failed:
        report.sections += [section for guest in running for section in guest.report()]
