"""From a fresh clone to installed packages, and away again, in chroots."""
import re

import pytest

from pages import PROJECT, deployment, readme
from root import run

CLIENT_AND_DRIVER = ["libramjet-dev", "libramjet0", "ramjet"]
EVERY_PACKAGE = sorted(CLIENT_AND_DRIVER + ["libramjet-driver-dev", "libramjet-driver0"])
VERSION = re.search(r"version: '(.*?)'", (PROJECT / "meson.build").read_text())[1]
# mana is left out: Debian 12 has no package of it.
POLL_MODE_DRIVERS = ("af_packet af_xdp bnxt bond e1000 ena gve i40e iavf ice ixgbe memif mlx5 "
                     "netvsc sfc virtio vmxnet3").split()
DEMO_OUTPUT = readme.block("Casting")
INSTALL_WITHOUT_PACKAGES = deployment.block("meson install")


def installed(packages, version=VERSION):
    return dict.fromkeys(packages, f"{version} installed")


def carry_a_message(examples, flags="$(pkg-config --cflags --libs ramjet)"):
    return f"""cd "$(mktemp -d)"; export AERON_DIR=/dev/shm/aeron
        for name in publish subscribe; do cc {examples}/$name.c {flags} -o $name; done
        ramjetd -Dramjet.hugepages=off & ./subscribe & ./publish; wait $!"""


def test_the_packages_pass_lintian(stages):
    [changes] = (stages["builder"].path / "new").glob("*.changes")
    run("lintian", "--allow-root", "--fail-on=error,warning", changes)


def test_the_documented_command_installs_them(stages):
    host = stages["host"]
    assert host.versions() == installed(CLIENT_AND_DRIVER)
    assert VERSION in host.sh("ramjetd --version")
    assert not list(host.path.glob("etc/systemd/system/*/ramjet*")), "nothing is enabled"
    assert [name for name in POLL_MODE_DRIVERS
            if not list(host.path.glob(f"usr/lib/*/dpdk/pmds-*/librte_net_{name}.so.*"))] == []


@pytest.mark.parametrize("flags", ["$(pkg-config --cflags --libs ramjet)",
                                   "-static $(pkg-config --static --cflags --libs ramjet)"])
def test_the_examples_build_against_the_installed_library(stages, flags):
    examples = "/usr/share/doc/libramjet-dev/examples"
    output = stages["host"].sh(
        "export TMPDIR=/dev/shm\n"  # leaves the root as it was
        f"for source in {examples}/*.c; do cc $source {flags} -o $TMPDIR/example; done\n"
        + carry_a_message(examples, flags))
    assert "3 messages" in output


@pytest.mark.extra
def test_the_cpp_examples_build_with_cmake(copy_of):
    root = copy_of("host", "scratch")
    root.install("g++", "cmake", "make")
    output = root.sh("""cd "$(mktemp -d)"; export AERON_DIR=/dev/shm/aeron
        cmake -S /usr/share/doc/libramjet-dev/examples -B . && cmake --build . --parallel 2
        ramjetd -Dramjet.hugepages=off & ./feed_handler; ./order_gateway""")
    assert "10000 quotes, 0 gaps" in output and "90 orders cancelled" in output


def test_the_driver_embeds_from_the_installed_library(stages):
    embedder = stages["embedder"]
    assert embedder.versions() == installed(EVERY_PACKAGE)
    page = (PROJECT / "docs/embedding.md").read_text()
    source, command = re.search(r"```c\n(.*?)```\s*```sh\n(.*?)```", page, re.DOTALL).groups()
    embedder.write("root/hello.c", source)
    assert "hello" in embedder.sh(f"{command}./a.out", folder="/root").splitlines()


@pytest.mark.extra
def test_the_demo_runs_for_a_new_user(stages):
    def without_figures(text):
        return re.sub(r"(fter|KILL|for) \d+", r"\1 N", text)
    output = stages["newcomer"].output
    assert without_figures(DEMO_OUTPUT) in without_figures(output) and "p99" in output


def test_ci_runs_the_readmes_tests(stages):
    command = stages.test_line.partition("#")[0].strip()
    assert f"    {command}\n" in (PROJECT / ".ci/run").read_text()


@pytest.mark.extra
def test_it_installs_without_packages(stages):
    newcomer = stages["newcomer"]
    newcomer.sh(INSTALL_WITHOUT_PACKAGES, folder="/home/ramjet")
    assert "3 messages" in newcomer.sh(
        carry_a_message("/usr/local/share/doc/libramjet-dev/examples"))


# ramjet and libramjet-dev of 0.1.0 cannot be installed together.
@pytest.mark.extra
@pytest.mark.parametrize("before", [["libramjet0", "ramjet"], ["libramjet-dev", "libramjet0"]])
def test_upgrade_from_the_last_release(stages, copy_of, before):
    root = copy_of("host", "scratch")
    root.sh(f"dpkg --purge {' '.join(CLIENT_AND_DRIVER)}")
    root.sh(f"apt-get install {' '.join(f'./{name}_*.deb' for name in before)}", folder="/old",
            shares=[(stages["released"].path, "old")])
    assert root.versions() == installed(before, "0.1.0")
    root.write("etc/ramjet/feed.properties", "aeron.mtu.length=1024\n")

    root.sh(stages.install_block, folder="/new")
    assert root.versions() == installed(CLIENT_AND_DRIVER)
    assert root.sh(f"dpkg --verify {' '.join(CLIENT_AND_DRIVER)}") == ""
    assert "1024" in root.sh("ramjetd --check /etc/ramjet/feed.properties")


def test_removal_leaves_only_the_users_settings(stages, copy_of):
    root = copy_of("host", "scratch")
    root.write("etc/ramjet/feed.properties", "aeron.mtu.length=1024\n")
    root.sh("systemctl enable ramjet-setup ramjetd@feed")
    root.sh(f"apt-get remove {' '.join(CLIENT_AND_DRIVER)}")
    assert root.sh("find /usr -name '*ramjet*'") == ""

    root.sh("apt-get purge ramjet")
    assert root.versions() == {}
    assert root.sh("find /etc /usr /var -name '*ramjet*'").split() == ["/etc/ramjet"]
    assert (root.path / "etc/ramjet/feed.properties").exists()
