/* The most of each thing that one driver holds: the ramjet.limit settings. Tables and pools are
 * sized from them at start-up. */
#pragma once

#include <stdint.h>

struct rj_limits {
    int32_t clients;       /* 1024 */
    int32_t publications;  /* logs, UDP and IPC together; 4096 */
    int32_t images;        /* 4096 */
    int32_t registrations; /* clients' handles on publications, subscriptions and counters; 32768 */
    int32_t sockets;       /* and channel endpoints of each direction; 4096 */
    int32_t destinations;  /* send destinations added by command, and as many learnt; 8192 */
    int32_t receivers;     /* remote receivers of all publications together; 16384 */
    int32_t held_commands; /* of one client, behind one that waits; 4096 */
    int64_t remote_term_length; /* the longest term accepted in a SETUP; 1 GiB */
    int64_t log_memory;         /* all logs in use together, in bytes; 0 for no limit */
};
