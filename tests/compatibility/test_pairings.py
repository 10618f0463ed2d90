"""Programs that were built against the release carry checked streams with either version."""
import re
import subprocess

import pytest

from installation import HERE, PATIENCE, PROJECT, run

VERSIONS = ["release", "today"]
ORDERS = [VERSIONS, VERSIONS[::-1]]


@pytest.fixture(scope="session")
def application(release, tmp_path_factory):
    output = tmp_path_factory.mktemp("programs") / "application"
    return release.compile(HERE / "application.c", output, "-lramjet")


def check_streams(application, library, bed, source, sink, host="127.0.0.1"):
    printed = run(application, bed.folder / source, bed.folder / sink, host,
                  env={"LD_LIBRARY_PATH": library.lib, "LD_BIND_NOW": "1"})
    assert printed == library.version + "\n"


@pytest.mark.parametrize("library, driver", [*ORDERS, ["today", "today"]])
def test_a_client_and_a_driver(request, application, bed, library, driver):
    library, driver = map(request.getfixturevalue, (library, driver))
    bed.start("a", driver.bin / "ramjetd", library)
    check_streams(application, library, bed, "a", "a")


@pytest.mark.parametrize("library", VERSIONS)
@pytest.mark.parametrize("source, sink", ORDERS)
def test_two_drivers_on_a_lossy_dpdk_link(request, application, bed, library, source, sink):
    library, source, sink = map(request.getfixturevalue, (library, source, sink))
    bed.start("a", source.bin / "ramjetd", library, *bed.link(1))
    bed.start("b", sink.bin / "ramjetd", library, *bed.link(2), "ramjet.loss.rate=0.02",
              "ramjet.loss.frames=data")
    check_streams(application, library, bed, "a", "b", "10.9.0.2")


@pytest.mark.parametrize("first, second", ORDERS)
def test_a_driver_takes_the_directory_of_the_other_once_it_is_dead(request, application, bed,
                                                                   first, second):
    first, second = map(request.getfixturevalue, (first, second))
    driver = bed.start("a", first.bin / "ramjetd", second)
    check_streams(application, first, bed, "a", "a")
    assert bed.spawn("a", second.bin / "ramjetd").wait(PATIENCE) == 1
    driver.kill()
    driver.wait()
    bed.start("a", second.bin / "ramjetd", first)
    check_streams(application, first, bed, "a", "a")


def test_an_embedder_of_the_release_runs_on_todays_library(release, today, application, bed):
    embedder = release.compile(HERE / "embedder.c", bed.folder / "embedder", "-lramjet_driver")
    driver = bed.start("a", embedder, release, "ramjet.log.level=error", stdout=subprocess.PIPE,
                       variables={"LD_LIBRARY_PATH": today.lib, "LD_BIND_NOW": "1"})
    assert driver.stdout.readline().decode() == f"embedded {today.version}\n"
    check_streams(application, release, bed, "a", "a")


def test_the_static_libraries_work_beside_a_programs_own_names(today, bed):
    clash = bed.folder / "clash.c"
    clash.write_text("int rj_fault_set, rj_allocate;\n")
    # What its own file lists. `pkg-config --static` would link DPDK statically too.
    listed = dict(re.findall(r"^(\S+)\.private: (.*)",
                             (today.lib / "pkgconfig/ramjet_driver.pc").read_text(), re.MULTILINE))
    needs = listed["Libs"].split() + run("pkg-config", "--libs", listed["Requires"]).split()
    programs = [today.compile(HERE / f"{name}.c", bed.folder / name, clash, "-Wl,--whole-archive",
                              "-l:libramjet.a", "-l:libramjet_driver.a", "-Wl,--no-whole-archive",
                              *needs) for name in ("embedder", "application")]
    bed.start("a", programs[0], today)
    check_streams(programs[1], today, bed, "a", "a")


def test_the_examples_of_the_release_compile_with_todays_headers(today, tmp_path):
    sources = list((PROJECT / "build-release/source/examples").glob("*.c"))
    assert sources
    for source in sources:
        today.compile(source, tmp_path / "example", "-Wall", "-Werror", "-lramjet")
