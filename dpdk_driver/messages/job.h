/* What the conductor asks of the world outside the core: names, sockets and logs.
 *
 * The runtime is the host in production, and the simulator in tests. The conductor owns a job
 * except between a start() that answers RJ_JOB_STARTED and the collect() that returns it. */
#pragma once

#include "dpdk_driver/base/socket.h"
#include "dpdk_driver/protocol/channel/channel.h"
#include "shm/mapping.h"

#define RJ_LOG_PATH_SIZE 1024

struct rj_log_file {
    struct rj_mapping mapping; /* zeroed; its last page, at least, is faulted in */
    int32_t page_size;
    bool has_holes;              /* writers must keep to the parts that jobs have allocated */
    char path[RJ_LOG_PATH_SIZE]; /* absolute; what clients are told */
};

enum rj_job_kind {
    RJ_JOB_RESOLVE,
    RJ_JOB_FIND_INTERFACE,
    RJ_JOB_OPEN_SOCKET,
    RJ_JOB_CLOSE_SOCKET, /* takes effect before any open that is started later */
    RJ_JOB_MAKE_LOG,
    RJ_JOB_REOPEN_LOG, /* a predecessor's, by `file`; it finishes at once */
    RJ_JOB_EXTEND_LOG, /* one with holes; takes effect before a free that is started later */
    RJ_JOB_FREE_LOG,
};

struct rj_job {
    enum rj_job_kind kind;
    union {
        struct {
            struct rj_host_port name;  /* never numeric */
            const char *parameter;     /* "endpoint" or "control", for the fault's text */
            bool is_repeat;            /* no client waits for it */
            struct rj_address address; /* out */
        } resolve;
        struct {
            struct rj_interface_pattern pattern;
            uint16_t family; /* of the channel */
            bool is_multicast;
            uint32_t group;            /* if it is multicast and IPv4; else 0 */
            struct rj_address address; /* out, with the pattern's port */
        } interface;
        struct {
            struct rj_socket_request request;
            struct rj_socket socket; /* out when opening, in when closing */
        } socket;
        struct {
            int64_t id; /* publications/<id>.logbuffer, or images/<id>.logbuffer */
            bool is_image;
            int32_t term_length;
            bool is_sparse;
            int64_t position; /* these two: the part of the stream that needs pages */
            int64_t length;
            int32_t path; /* of the port that will use it, for its NUMA node; or RJ_PATH_KERNEL */
            struct rj_log_file file; /* out when making, in otherwise */
        } log;
    };
    /* Out. With has_failed, why. Without, a code other than RJ_FAULT_NONE marks a warning for the
     * error log. */
    bool has_failed;
    struct rj_fault fault;
    struct rj_job *next; /* for whoever owns the job */
};

enum rj_job_start {
    RJ_JOB_FINISHED, /* it needed no waiting: a pooled log, a socket on a DPDK port */
    RJ_JOB_STARTED,
    RJ_JOB_NO_ROOM, /* try again later, before any other job */
};

/* All are called on the conductor's thread, and none may wait. start() and collect() may make a
 * system call that cannot block, to wake a helper thread. */
struct rj_host {
    void *context;
    enum rj_job_start (*start)(void *context, struct rj_job *job);
    /* A finished job, or NULL. Every started job comes back, in bounded time. */
    struct rj_job *(*collect)(void *context);
    /* The path for a socket bound to `local` that talks to `peer`; either may be a wildcard or
     * unset. -1, with a fault, if there is none that the settings allow. */
    int32_t (*route)(void *context, const struct rj_address *local, const struct rj_address *peer,
                     struct rj_fault *fault);
    /* The same, for one more destination of a publication that has `socket`: the socket's own
     * path, unless `peer` is plainly on another. */
    int32_t (*reach)(void *context, const struct rj_socket *socket, const struct rj_address *peer,
                     struct rj_fault *fault);
};
