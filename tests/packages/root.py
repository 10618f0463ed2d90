"""Clean Debian roots, from the mirror that this host's apt uses."""
import re
import shlex
import subprocess

DEADLINE = 1500

# The root sees no device of this host, and cannot change its huge pages.
ENTER = """
mount --bind "$0" "$0"
cd "$0"
mount -t proc none proc
mount -t sysfs -o ro none sys
mount -t tmpfs -o mode=755 none dev
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/fd /dev/std* dev/
mkdir dev/pts
mkdir -m 1777 dev/shm
"""
ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
               "HOME": "/root", "LANG": "C.UTF-8", "DEBIAN_FRONTEND": "noninteractive"}


def run(*command, **options):
    """The command's output with its errors."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=DEADLINE, **options)
    assert done.returncode == 0, f"{command[-1]}\nended with {done.returncode}:\n{done.stdout}"
    return done.stdout


def debian_sources():
    """This host's release, its mirror, and apt's lines for that release and its updates."""
    release = run("sh", "-c", ". /etc/os-release; echo $VERSION_CODENAME").strip()
    targets = run("apt-get", "indextargets", "--format", "$(CODENAME) $(REPO_URI)",
                  "Origin: Debian", "Component: main", "Identifier: Packages")
    mirrors = dict(line.split() for line in targets.splitlines())
    assert release in mirrors, f"apt knows no mirror of Debian {release}; run apt-get update"
    suites = (release, f"{release}-updates", f"{release}-security")
    return release, mirrors[release], [f"deb {mirrors[suite]} {suite} main"
                                       for suite in suites if suite in mirrors]


class Root:
    def __init__(self, path):
        self.path = path

    def bootstrap(self):
        """Only apt and what it needs. apt answers yes for the user, and has this host's proxy."""
        release, _, sources = debian_sources()
        options = re.findall(r"^Acquire::(?:Check-|https?::Proxy).*", run("apt-config", "dump"),
                             re.MULTILINE)
        options += ['APT::Get::Assume-Yes "true"', 'Acquire::Languages "none"',
                    'Dpkg::Use-Pty "false"']
        run("mmdebstrap", "--variant=apt", "--mode=root", "--skip=cleanup/apt/lists",
            "--dpkgopt=force-unsafe-io", *(f"--aptopt={option}" for option in options),
            release, self.path, *sources)
        self.write("etc/hosts", "127.0.0.1 localhost\n")

    def copy(self, other):
        run("cp", "--archive", "--reflink=auto", other.path, self.path)

    def write(self, name, text, mode=0o644):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)

    def command(self, script, folder="/", user="root", shares=()):
        """Ends at the first failure. `shares` pairs this host's folders with places in the root."""
        mounts = "".join(f"mkdir -p ./{place}; mount --bind {shlex.quote(str(path))} ./{place}\n"
                         for path, place in shares)
        return ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec",
                f'{ENTER}{mounts}chroot --userspec={user}:{user} . "$@"; exit', self.path,
                "bash", "-e", "-o", "pipefail", "-c", f"cd {folder}\n{script}"]

    def sh(self, script, **options):
        return run(*self.command(script, **options), env=ENVIRONMENT)

    def install(self, *packages):
        self.sh(f"apt-get install --no-install-recommends {shlex.join(packages)}")

    def versions(self):
        """Of Ramjet's packages, in whatever state dpkg has them."""
        lines = self.sh("dpkg-query -W -f '${Package} ${Version} ${db:Status-Status}\n'")
        return {name: f"{version} {status}"
                for name, version, status in re.findall(r"(\S*ramjet\S*) (\S+) (\S+)", lines)}
