#!/usr/bin/env bash
# From a fresh Debian machine to a running Ramjet, in one command.
set -euo pipefail

cd "$(dirname "$(realpath "$0")")/.."
source deploy/packages.sh

usage() {
    cat <<EOF
Usage: deploy/quickstart.sh demo
       deploy/quickstart.sh test [arguments for meson test, such as --suite unit]

demo  starts two drivers joined by memif, sends a checked stream through MDC and MDS, and
      times round trips. It needs no NIC.
test  runs the test suites. One that this host cannot run is skipped with its reason.

Both install the Debian packages that are missing, and build in build/.
EOF
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output" >&2
        return 1
    }
}

configure() {
    if [[ -f build/build.ninja ]]; then
        quietly meson configure build "$@"
    else
        quietly meson setup build "$@"
    fi
}

demo() {
    install_packages "${build_packages[@]}"
    echo "Building in build/"
    [[ -f build/build.ninja ]] || configure -Dtests=false
    meson compile -C build ramjetd ramjet-demo --ninja-args=--quiet
    exec tools/demo/run build
}

run_tests() {
    install_packages "${build_packages[@]}" "${test_packages[@]}"
    echo "Building in build/"
    configure -Dtests=true
    provide_promtool
    meson compile -C build --ninja-args=--quiet
    local status=0 log=build/meson-logs/testlog.json
    rm -f "$log"
    # Most tests wait far longer than they compute, so more run at once than there are cores.
    MESON_TESTTHREADS=${MESON_TESTTHREADS:-$(($(nproc) + 2))} \
        meson test -C build --no-rebuild --print-errorlogs "$@" || status=$?
    [[ ! -f $log ]] || tests/summarise.py "$log" || status=1
    return "$status"
}

case "${1:-} $#" in
"demo 1") demo ;;
"test "*) run_tests "${@:2}" ;;
"-h 1" | "--help 1" | "help 1") usage ;;
*)
    usage >&2
    exit 2
    ;;
esac
