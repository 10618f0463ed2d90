#include "tools/perf/rig/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_NETWORK "/proc/self/ns/net"
#define RUN(fault, ...) run((const char *[]){__VA_ARGS__, NULL}, (fault))
#define ip(fault, ...) RUN(fault, "ip", __VA_ARGS__)
/* What a bottleneck lets through at once: three packets, or more where its timer needs that. */
#define LEAST_BURST 4500
#define BURSTS_PER_SECOND 4000

static bool write_file(const char *path, const char *text)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    bool is_written = write(file, text, strlen(text)) > 0;
    close(file);
    return is_written;
}

static bool run(const char **words, struct rj_fault *fault)
{
    pid_t child;
    int error = posix_spawnp(&child, words[0], NULL, NULL, (char **)words, environ);
    if (error != 0) {
        return rj_fail_os(fault, error, "cannot run `%s`, which comes with iproute2", words[0]);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status == 0 || perf_fail(fault, "cannot set up a veth pair: `%s %s %s` failed", words[0],
                                    words[1], words[2]);
}

static bool become_root_in_namespace(void)
{
    char user[32];
    char group[32];
    snprintf(user, sizeof(user), "0 %u 1", geteuid());
    snprintf(group, sizeof(group), "0 %u 1", getegid());
    return unshare(CLONE_NEWUSER) == 0 && write_file("/proc/self/setgroups", "deny") &&
           write_file("/proc/self/uid_map", user) && write_file("/proc/self/gid_map", group);
}

static bool enter_new_network(struct perf_site *site, struct rj_fault *fault)
{
    if (unshare(CLONE_NEWNET) != 0 && (!become_root_in_namespace() || unshare(CLONE_NEWNET) != 0)) {
        return rj_fail_os(fault, errno,
                          "cannot make a network namespace, which needs root or user "
                          "namespaces (--link memif needs neither)");
    }
    /* Or the kernel would send packets of its own during the run. */
    write_file("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
    site->network = open(OWN_NETWORK, O_RDONLY); /* `ip` inherits it */
    return site->network >= 0 || rj_fail_os(fault, errno, "cannot open " OWN_NETWORK);
}

static bool bring_up(const struct perf_site *site, struct rj_fault *fault)
{
    const char *interface = PERF_WIRE_INTERFACE(site->side);
    if (setns(site->network, CLONE_NEWNET) != 0) {
        return rj_fail_os(fault, errno, "cannot enter a network namespace");
    }
    return (site->device[0] != '\0' ||
            ip(fault, "address", "add", site->address, "dev", interface)) &&
           ip(fault, "link", "set", interface, "up");
}

/* In the near end's namespace. Its queue holds any window, so it delays and does not drop. */
static bool narrow(int64_t rate, struct rj_fault *fault)
{
    char rate_text[32];
    char burst[32];
    snprintf(rate_text, sizeof(rate_text), "%" PRId64 "bit", rate);
    snprintf(burst, sizeof(burst), "%" PRId64, rj_max(rate / 8 / BURSTS_PER_SECOND, LEAST_BURST));
    return RUN(fault, "tc", "qdisc", "add", "dev", PERF_WIRE_INTERFACE(PERF_NEAR), "root", "tbf",
               "rate", rate_text, "burst", burst, "limit", "64m");
}

bool perf_wire_create(struct perf_site sites[PERF_SIDES], int64_t bottleneck,
                      struct rj_fault *fault)
{
    int home = open(OWN_NETWORK, O_RDONLY | O_CLOEXEC);
    bool is_made =
        enter_new_network(&sites[PERF_FAR], fault) && enter_new_network(&sites[PERF_NEAR], fault);
    char far[32];
    snprintf(far, sizeof(far), "/proc/self/fd/%d", sites[PERF_FAR].network);
    is_made = is_made &&
              ip(fault, "link", "add", PERF_WIRE_INTERFACE(PERF_NEAR), "type", "veth", "peer",
                 "name", PERF_WIRE_INTERFACE(PERF_FAR), "netns", far) &&
              bring_up(&sites[PERF_NEAR], fault) &&
              (bottleneck == 0 || narrow(bottleneck, fault)) && bring_up(&sites[PERF_FAR], fault);
    if (home >= 0) {
        /* There is no way back from a user namespace, and the controller needs no network. */
        setns(home, CLONE_NEWNET);
        close(home);
    }
    return is_made;
}
