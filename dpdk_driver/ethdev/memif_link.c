#include "dpdk_driver/ethdev/memif_link.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "dpdk_driver/base/allocate.h"
#include "dpdk_driver/ethdev/pmd_insides.h"
#include "dpdk_driver/port/system.h"
#include "dpdk_driver/port/thread.h"

#define DEFAULT_SOCKET "/run/memif.sock"
#define MESSAGE_SIZE 128
#define MESSAGE_CONNECTED 7 /* the last of the handshake, from the server */
/* A client tries again soon at first, and then more and more seldom. */
#define FIRST_RETRY_MS 10
#define LAST_RETRY_MS 100
#define PATIENCE_MS 5000
/* For the receiver to take what a departing peer sent last. */
#define DRAIN_NS (2 * RJ_MILLISECOND)

struct endpoint {
    struct sockaddr_un address;
    socklen_t length;
};

struct rj_memif_link {
    bool is_server;
    struct endpoint outer; /* the peer's side */
    struct endpoint inner; /* the driver's */
    int listener;          /* on the outer endpoint for a server, the inner one for a client */
    int wake;

    bool must_stop;
    struct rj_thread thread;
    struct rj_memif_hooks hooks;
};

static struct endpoint endpoint_of(const char *name, bool is_abstract)
{
    struct endpoint endpoint = {.address.sun_family = AF_UNIX};
    snprintf(endpoint.address.sun_path + is_abstract, sizeof(endpoint.address.sun_path) - 1, "%s",
             name);
    endpoint.length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name) + 1);
    return endpoint;
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static int connect_to(const struct endpoint *endpoint)
{
    int descriptor = new_socket();
    if (descriptor >= 0 &&
        connect(descriptor, (const struct sockaddr *)&endpoint->address, endpoint->length) != 0) {
        int error = errno;
        rj_port_close_descriptor(&descriptor);
        errno = error;
    }
    return descriptor;
}

/* A server that was killed leaves its socket's file. */
static void remove_if_dead(const struct endpoint *endpoint)
{
    const char *path = endpoint->address.sun_path;
    struct stat status;
    if (path[0] != '\0' && lstat(path, &status) == 0 && S_ISSOCK(status.st_mode)) {
        int descriptor = connect_to(endpoint);
        if (descriptor < 0 && errno == ECONNREFUSED) {
            unlink(path);
        }
        rj_port_close_descriptor(&descriptor);
    }
}

static bool listen_on(struct rj_memif_link *link, const char *name, struct rj_fault *fault)
{
    const struct endpoint *endpoint = link->is_server ? &link->outer : &link->inner;
    remove_if_dead(endpoint);
    int listener = new_socket();
    if (listener >= 0 &&
        bind(listener, (const struct sockaddr *)&endpoint->address, endpoint->length) == 0 &&
        listen(listener, 4) == 0) {
        link->listener = listener;
        return true;
    }
    rj_fault_set(fault, RJ_FAULT_GENERIC, errno, "cannot listen on the memif socket %s", name);
    if (fault->os_error == EADDRINUSE) {
        rj_fault_append(fault, ". Give each link a socket= of its own, with role=server at one end "
                               "and role=client at the other");
    }
    rj_port_close_descriptor(&listener);
    return false;
}

/* The PMD ignores all its arguments if it does not know one. */
static bool check_arguments(const struct rj_device_string *string, struct rj_fault *fault)
{
    static const char *const known[] = {"id",  "role",      "bsize",  "rsize",          "socket",
                                        "mac", "zero-copy", "secret", "socket-abstract"};
    for (int index = 0; index < string->count; index++) {
        bool is_known = false;
        for (size_t at = 0; at < RJ_COUNT_OF(known); at++) {
            is_known = is_known || strcmp(string->arguments[index].key, known[at]) == 0;
        }
        if (!is_known) {
            return rj_fail(fault, RJ_FAULT_GENERIC,
                           "memif has no argument \"%s\"; the usual ones are role and socket",
                           string->arguments[index].key);
        }
    }
    return true;
}

struct rj_memif_link *rj_memif_link_create(struct rj_device_string *string, struct rj_fault *fault)
{
    if (!check_arguments(string, fault)) {
        return NULL;
    }
    const char *role = rj_device_string_get(string, "role");
    const char *abstract = rj_device_string_get(string, "socket-abstract");
    const char *name = rj_device_string_get(string, "socket");
    name = name != NULL ? name : DEFAULT_SOCKET;
    if (name[0] == '\0' || strlen(name) > sizeof(((struct sockaddr_un *)0)->sun_path) - 2) {
        rj_fault_set(fault, RJ_FAULT_GENERIC, 0, "a memif socket's name needs 1 to 106 characters");
        return NULL;
    }
    struct rj_memif_link *link = RJ_NEW(struct rj_memif_link);
    if (link == NULL) {
        rj_fail_memory(fault);
        return NULL;
    }
    char private_name[80];
    snprintf(private_name, sizeof(private_name), "ramjet-memif-%d-%llx", getpid(),
             (long long)rj_port_monotonic_ns());
    link->is_server = role != NULL && (strcmp(role, "server") == 0 || strcmp(role, "master") == 0);
    link->outer = endpoint_of(name, abstract == NULL || strcmp(abstract, "no") != 0);
    link->inner = endpoint_of(private_name, true);
    link->listener = -1;
    link->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (!listen_on(link, name, fault)) {
        rj_memif_link_destroy(link);
        return NULL;
    }
    rj_device_string_remove(string, "socket");
    rj_device_string_remove(string, "socket-abstract");
    rj_device_string_add(string, "socket", "%s", private_name);
    return link;
}

bool rj_memif_link_is_server(const struct rj_memif_link *link)
{
    return link->is_server;
}

/* The first of two descriptors, either of which may be -1, to have something to read. -1 if the
 * time ran out or the thread was woken. */
static int wait_for(struct rj_memif_link *link, int first, int second, int timeout_ms)
{
    struct pollfd waits[] = {{link->wake, POLLIN}, {first, POLLIN}, {second, POLLIN}};
    if (rj_load_acquire(&link->must_stop) || poll(waits, RJ_COUNT_OF(waits), timeout_ms) <= 0) {
        return -1;
    }
    if (waits[0].revents != 0) {
        eventfd_t count;
        eventfd_read(link->wake, &count);
        return -1;
    }
    return waits[1].revents != 0 ? first : second;
}

/* Passes one message on, with any descriptor that it carries. Returns its type, or -1. */
static int forward(int from, int to)
{
    uint16_t body[MESSAGE_SIZE / sizeof(uint16_t)] = {0};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct iovec vector = {body, sizeof(body)};
    struct msghdr message = {.msg_iov = &vector,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t length = recvmsg(from, &message, MSG_CMSG_CLOEXEC);
    if (length < 0) {
        return -1;
    }
    int carried = -1;
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header != NULL && header->cmsg_type == SCM_RIGHTS) {
        memcpy(&carried, CMSG_DATA(header), sizeof(carried));
    }
    bool is_sent = length == MESSAGE_SIZE && sendmsg(to, &message, MSG_NOSIGNAL) == length;
    rj_port_close_descriptor(&carried);
    return is_sent ? body[0] : -1;
}

static bool shake_hands(struct rj_memif_link *link, int outer, int inner)
{
    int server = link->is_server ? inner : outer;
    for (;;) {
        int from = wait_for(link, outer, inner, PATIENCE_MS);
        int type = from < 0 ? -1 : forward(from, from == outer ? inner : outer);
        if (type < 0) {
            return false;
        }
        if (type == MESSAGE_CONNECTED && from == server) {
            break;
        }
    }
    for (int waited_ms = 0; !link->hooks.is_connected(link->hooks.context); waited_ms++) {
        if (waited_ms == PATIENCE_MS || wait_for(link, inner, -1, 1) >= 0) {
            return false;
        }
    }
    return true;
}

/* The driver closes its end once it has let go of the rings. */
static void hang_up(int inner)
{
    shutdown(inner, SHUT_WR);
    char body[MESSAGE_SIZE];
    while (poll(&(struct pollfd){inner, POLLIN}, 1, PATIENCE_MS) > 0 &&
           recv(inner, body, sizeof(body), 0) > 0) {
    }
    close(inner);
}

static int accept_driver(struct rj_memif_link *link)
{
    for (;;) {
        int descriptor = accept4(link->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        struct ucred peer;
        socklen_t length = sizeof(peer);
        if (descriptor < 0 ||
            (getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
             peer.pid == getpid())) {
            return descriptor;
        }
        close(descriptor);
    }
}

/* One connection, from its handshake to its end. False if the link never came up. */
static bool serve(struct rj_memif_link *link, int outer)
{
    void *context = link->hooks.context;
    if (!link->is_server && !link->hooks.start(context)) {
        return false;
    }
    int inner = link->is_server ? connect_to(&link->inner) : accept_driver(link);
    bool has_connected = inner >= 0 && shake_hands(link, outer, inner);
    if (has_connected) {
        rj_insides_fault_in_memif();
        link->hooks.set_link(context, true);
        /* After the handshake, the only message is a farewell. */
        if (wait_for(link, outer, inner, -1) == outer) {
            rj_sleep(DRAIN_NS);
        }
        link->hooks.set_link(context, false);
    }
    if (inner >= 0) {
        hang_up(inner);
    }
    if (!link->is_server) {
        link->hooks.stop(context);
    }
    return has_connected;
}

static void *run(void *argument)
{
    struct rj_memif_link *link = argument;
    int64_t retry_ms = FIRST_RETRY_MS;
    while (!rj_load_acquire(&link->must_stop)) {
        int outer = -1;
        if (!link->is_server) {
            outer = connect_to(&link->outer);
        } else if (wait_for(link, link->listener, -1, -1) >= 0) {
            outer = accept4(link->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        }
        if (outer >= 0) {
            retry_ms = serve(link, outer) || link->is_server ? FIRST_RETRY_MS : LAST_RETRY_MS;
        }
        rj_port_close_descriptor(&outer);
        wait_for(link, -1, -1, (int)retry_ms);
        retry_ms = rj_min(retry_ms + 1, LAST_RETRY_MS);
    }
    return NULL;
}

bool rj_memif_link_start(struct rj_memif_link *link, struct rj_memif_hooks hooks,
                         struct rj_fault *fault)
{
    link->hooks = hooks;
    return rj_thread_start(&link->thread, "rj-memif", NULL, run, link, fault);
}

void rj_memif_link_reconnect(struct rj_memif_link *link)
{
    eventfd_write(link->wake, 1);
}

void rj_memif_link_destroy(struct rj_memif_link *link)
{
    if (link == NULL) {
        return;
    }
    if (link->thread.is_started) {
        rj_store_release(&link->must_stop, true);
        eventfd_write(link->wake, 1);
        rj_thread_join(&link->thread);
    }
    if (link->is_server && link->listener >= 0) {
        rj_insides_silence_memif_listener((struct sockaddr *)&link->inner.address,
                                          link->inner.length);
        if (link->outer.address.sun_path[0] != '\0') {
            unlink(link->outer.address.sun_path);
        }
    }
    rj_port_close_descriptor(&link->listener);
    rj_port_close_descriptor(&link->wake);
    free(link);
}
