"""What `meson install` leaves is enough to run a driver and to build a client."""
import os
import shutil
import subprocess

import pytest

from cli_support import PATIENCE, need

pytest_plugins = ["cli_support"]


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE,
                          timeout=PATIENCE, **options).stdout


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    run("meson", "install", "-C", os.environ["BUILD"], "--no-rebuild", "--destdir", folder)
    yield folder
    shutil.rmtree(folder)


def test_an_example_builds_with_pkg_config_alone_and_runs(make_driver, root, tmp_path):
    [description] = root.rglob("pkgconfig/ramjet.pc")
    flags = run("pkg-config", "--cflags", "--libs", "ramjet",
                env={"PKG_CONFIG_PATH": description.parent, "PKG_CONFIG_SYSROOT_DIR": root})
    [ramjetd] = root.rglob("bin/ramjetd")
    driver = make_driver().start(program=ramjetd)
    for name in "subscribe", "publish":
        [source] = root.rglob(f"examples/{name}.c")
        run("cc", source, *flags.split(), f"-Wl,-rpath,{description.parents[1]}",
            "-o", tmp_path / name)
    subscriber = driver.spawn(tmp_path / "subscribe", stdout=subprocess.PIPE, text=True)
    run(tmp_path / "publish", env=driver.environment)
    assert subscriber.communicate(timeout=PATIENCE)[0].endswith("3 messages\n")


def test_the_cpp_examples_build_with_cmake_and_run(make_driver, root, tmp_path):
    [examples] = root.rglob("libramjet-dev/examples")
    run(need("cmake"), "-S", examples, "-B", tmp_path / "cmake", "-GNinja",
        f"-DCMAKE_PREFIX_PATH={examples.parents[3]}",
        "-DCMAKE_CXX_FLAGS=-pedantic -Wall -Wextra -Werror")
    run("cmake", "--build", tmp_path / "cmake")
    driver = make_driver().start("aeron.timer.interval=10ms", "aeron.ipc.term.buffer.length=64k",
                                 "aeron.rcv.status.message.timeout=20ms")
    assert run(tmp_path / "cmake/feed_handler",
               env=driver.environment) == "10000 quotes, 0 gaps, 5000 changes\n"
    assert sorted(run(tmp_path / "cmake/order_gateway", env=driver.environment).splitlines()) == [
        *2 * ["90 of 100 orders accepted"], *2 * ["a trader has left: 90 orders cancelled"]]
