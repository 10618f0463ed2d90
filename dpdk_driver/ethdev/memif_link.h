/* Stands between DPDK's memif driver and its peer, on the control socket only.
 *
 * Left alone, that driver tries to connect just once; turns away a client that comes before its
 * server has been started; and, when the peer goes, unmaps the rings from under a thread in
 * mid-burst. So the driver is given a private socket, and a thread here owns the real one. It
 * connects whenever it can, passes the handshake through, and has the polling threads stopped
 * before the driver hears of a disconnection. The peer may be any memif program. */
#pragma once

#include "dpdk_driver/ethdev/device_string.h"

/* Called on the link's thread. */
struct rj_memif_hooks {
    void *context;
    bool (*start)(void *context); /* a client's device, which makes the driver connect */
    void (*stop)(void *context);
    bool (*is_connected)(void *context);         /* as the driver sees it */
    void (*set_link)(void *context, bool is_up); /* after false, no thread is in a burst */
};

struct rj_memif_link;

/* Takes the socket that `string` names, and puts the private one in its place. NULL if the socket
 * is taken, or an argument is unknown. */
struct rj_memif_link *rj_memif_link_create(struct rj_device_string *string, struct rj_fault *fault);

bool rj_memif_link_is_server(const struct rj_memif_link *link);

/* Once the device is configured, and, if it is the server, started. */
bool rj_memif_link_start(struct rj_memif_link *link, struct rj_memif_hooks hooks,
                         struct rj_fault *fault);

/* Drops the connection, to make a new one. */
void rj_memif_link_reconnect(struct rj_memif_link *link);

/* Before the device is closed. NULL is ignored. */
void rj_memif_link_destroy(struct rj_memif_link *link);
