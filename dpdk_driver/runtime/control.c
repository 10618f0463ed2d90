#include "dpdk_driver/runtime/control.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "dpdk_driver/directory/folder.h"
#include "dpdk_driver/port/system.h"

#define BACKLOG 16
#define VERB_SIZE 32
#define CALLER_PATIENCE_NS (2 * RJ_SECOND)
#define RETRY_NS (100 * RJ_MILLISECOND)

/* By way of a descriptor, since a directory's path may be too long for a socket's address. */
static struct sockaddr_un address_in(int folder)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" RJ_CONTROL_SOCKET,
             folder);
    return address;
}

static void set_patience(int connection, int64_t patience_ns)
{
    struct timeval limit = {patience_ns / RJ_SECOND, patience_ns % RJ_SECOND / RJ_MICROSECOND};
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
}

static bool is_with_root_or(int connection, uid_t user)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || peer.uid == user);
}

static void serve(const struct rj_control *control, int connection)
{
    char name[VERB_SIZE] = "";
    set_patience(connection, CALLER_PATIENCE_NS);
    if (!is_with_root_or(connection, geteuid()) ||
        recv(connection, name, sizeof(name) - 1, 0) <= 0) {
        return;
    }
    for (const struct rj_control_verb *verb = control->verbs; verb->name != NULL; verb++) {
        if (strcmp(verb->name, name) == 0) {
            verb->serve(verb->context, connection);
        }
    }
}

static void *run(void *argument)
{
    const struct rj_control *control = argument;
    for (;;) {
        int connection = accept4(control->listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection >= 0) {
            serve(control, connection);
            close(connection);
        } else if (errno == EINVAL) { /* it was shut down */
            return NULL;
        } else {
            rj_sleep(RETRY_NS);
        }
    }
}

static uint64_t inode_in(int folder)
{
    struct stat status;
    return fstatat(folder, RJ_CONTROL_SOCKET, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_ino
                                                                                 : 0;
}

static bool listen_in(struct rj_control *control, const char *directory)
{
    control->folder = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (control->folder < 0 ||
        (control->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)) < 0) {
        return false;
    }
    struct sockaddr_un address = address_in(control->folder);
    unlinkat(control->folder, RJ_CONTROL_SOCKET, 0);
    /* The file takes the socket's mode. */
    if (fchmod(control->listener, S_IRUSR | S_IWUSR) != 0 ||
        bind(control->listener, (struct sockaddr *)&address, sizeof(address)) != 0) {
        return false;
    }
    control->inode = inode_in(control->folder);
    return listen(control->listener, BACKLOG) == 0;
}

static void close_socket(struct rj_control *control)
{
    if (control->inode != 0 && inode_in(control->folder) == control->inode) {
        unlinkat(control->folder, RJ_CONTROL_SOCKET, 0);
    }
    rj_port_close_descriptor(&control->listener);
    rj_port_close_descriptor(&control->folder);
}

bool rj_control_start(struct rj_control *control, const char *directory,
                      const struct rj_control_verb *verbs, const cpu_set_t *cpus,
                      struct rj_fault *fault)
{
    *control = (struct rj_control){verbs, .folder = -1, .listener = -1};
    if (!listen_in(control, directory)) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, errno, "cannot listen on %s/" RJ_CONTROL_SOCKET,
                     directory);
    } else if (rj_thread_start(&control->thread, "rj-control", cpus, run, control, fault)) {
        return true;
    }
    close_socket(control);
    return false;
}

void rj_control_stop(struct rj_control *control)
{
    if (control->thread.is_started) {
        shutdown(control->listener, SHUT_RDWR);
        rj_thread_join(&control->thread);
        close_socket(control);
    }
}

static bool connect_to(int connection, int folder, const char *directory, struct rj_fault *fault)
{
    struct sockaddr_un address = address_in(folder);
    struct stat status;
    if (folder < 0 || fstat(folder, &status) != 0 ||
        connect(connection, (struct sockaddr *)&address, sizeof(address)) != 0) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, errno, "cannot reach a driver in %s", directory);
        rj_fault_append(fault, "%s",
                        fault->os_error == EACCES
                            ? ". Run this as the driver's user, or as root"
                            : ". Check aeron.dir, and that a ramjetd of 0.2.0 or later runs there");
        return false;
    }
    return is_with_root_or(connection, status.st_uid) ||
           rj_fail(fault, RJ_FAULT_GENERIC,
                   "%s/" RJ_CONTROL_SOCKET " is not the driver's, as another user listens on it. "
                   "Restart the driver",
                   directory);
}

int rj_control_ask(const char *directory, const char *verb, int64_t patience_ns,
                   struct rj_fault *fault)
{
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connection < 0) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, errno, "cannot make a socket");
        return -1;
    }
    set_patience(connection, patience_ns);
    int folder = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (!connect_to(connection, folder, directory, fault) ||
        (send(connection, verb, strlen(verb), MSG_NOSIGNAL) < 0 &&
         !rj_fail_os(fault, errno, "the driver in %s does not take requests from this user",
                     directory))) {
        rj_port_close_descriptor(&connection);
    }
    rj_port_close_descriptor(&folder);
    return connection;
}
