/* A stream that local publishers write, over IPC or to the network: its limit and its life cycle.
 */
#pragma once

#include "dpdk_driver/conductor/state.h"

/* Follows the readers and the sender: cleans, then moves the limit and the connected flag. Returns
 * whether anything moved. */
bool rj_local_stream_update(struct rj_conductor *conductor, struct rj_local_stream *local);

/* An IPC reader that holds nothing back has read this far, so no later one starts before it. */
void rj_local_stream_note_read(struct rj_local_stream *local, int64_t position);

/* Whether it has ended for everybody, and only waits a moment to be freed. */
bool rj_local_stream_is_about_to_go(const struct rj_conductor *conductor,
                                    const struct rj_local_stream *local);

/* Its turn on the poll set. */
int rj_local_stream_visit(struct rj_conductor *conductor, struct rj_local_stream *local);

/* One publisher has gone. After the last, it drains. */
void rj_local_stream_leave(struct rj_conductor *conductor, struct rj_local_stream *local);

/* Ends it now, with nothing drained. The caller then dismisses its readers. */
void rj_local_stream_revoke(struct rj_conductor *conductor, struct rj_local_stream *local);
void rj_local_stream_dismiss_readers(struct rj_conductor *conductor, struct rj_local_stream *local);

void rj_local_stream_remove(struct rj_conductor *conductor, struct rj_local_stream *local);

/* For a reader that is removed before it can have heard so: what it may still be reading is left
 * uncleaned for a moment. */
void rj_local_stream_spare(const struct rj_conductor *conductor, struct rj_local_stream *local);
