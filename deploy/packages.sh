# shellcheck shell=bash disable=SC2034
# The Debian packages that Ramjet needs, and their installation. Source it.

build_packages=(gcc libc6-dev meson ninja-build pkgconf libdpdk-dev libjansson-dev libnuma-dev
    libmicrohttpd-dev libpcap-dev)
test_packages=(libcmocka-dev python3 python3-pytest default-jdk-headless maven iproute2 nftables
    ethtool util-linux mount procps tshark dpdk-dev dpdk kmod qemu-system-x86 g++ cmake valgrind)
# For tests/packages/run.
packaging_packages=(git mmdebstrap lintian python3-pytest python3-yaml kmod util-linux mount
    qemu-system-x86)

# Installs those of the named packages that are missing, and says which.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so nothing is installed. The equivalents of these are needed: $*"
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
            missing+=("$package")
        fi
    done
    ((${#missing[@]} > 0)) || return 0

    echo "Installing: ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
        apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0)
    if ((EUID == 0)) || command -v sudo >/dev/null; then
        "${apt[@]}" update || echo "Going on with the package lists as they are."
        "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null && return
    fi
    echo "Cannot install them. Run this as root, and then try again:" >&2
    echo "    apt-get update && apt-get install --no-install-recommends ${missing[*]}" >&2
    return 1
}

# Puts promtool on the PATH. Debian 12 has it only in the package of the Prometheus server, which
# would start as a service, so there the one program is unpacked into build/ and nothing installed.
provide_promtool() {
    local folder=$PWD/build/promtool
    PATH+=:$folder/usr/bin
    if command -v promtool >/dev/null || ! command -v apt-get >/dev/null; then
        return
    fi
    local package=prometheus
    [[ $(apt-cache show promtool 2>/dev/null) != Package:* ]] || package=promtool
    mkdir -p "$folder"
    (cd "$folder" && apt-get -qq download "$package" 2>/dev/null &&
        dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/bin/promtool) ||
        echo "Cannot fetch promtool, so the checks of metrics and alert rules will be skipped."
    rm -f "$folder"/*.deb
}
