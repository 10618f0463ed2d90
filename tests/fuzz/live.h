/* A simulated driver at 10.0.0.1, made afresh for each input so that a finding repeats. */
#pragma once

#include "tests/fuzz/fuzz.h"
#include "tests/sim/app.h"

/* Longer than any chain of the driver's timeouts. */
#define FUZZ_PATIENCE_NS (60 * RJ_SECOND)

struct sim_node *fuzz_node(void);
struct sim_node *fuzz_resuming_node(void);

/* Both wait for the driver. What the reader gets is read, and not compared with a ledger. */
struct sim_writer *fuzz_publish(struct sim_app *app, const char *channel, int32_t stream_id);
struct sim_reader *fuzz_subscribe(struct sim_app *app, const char *channel, int32_t stream_id);

/* Fails unless a new client can still send itself checked messages on the channel. */
void fuzz_check_service(struct sim_node *node, const char *channel);
