"""What `meson install` leaves is enough to run a driver and to build a client."""
import os
import subprocess

from cli_support import PATIENCE

pytest_plugins = ["cli_support"]


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE,
                          timeout=PATIENCE, **options).stdout


def test_an_example_builds_with_pkg_config_alone_and_runs(make_driver, tmp_path):
    root = tmp_path / "root"
    run("meson", "install", "-C", os.environ["BUILD"], "--no-rebuild", "--destdir", root)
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
