/* How the conductor speaks: events to clients, and errors to the error log and the journal. */
#pragma once

#include "dpdk_driver/conductor/state.h"
#include "shm/commands.h"

void rj_emit(struct rj_conductor *conductor, const struct rj_event *event);
void rj_emit_success(struct rj_conductor *conductor, int64_t correlation_id);

/* Records a fault that happened while `doing` something to `channel`, which may be empty. */
void rj_report_fault(struct rj_conductor *conductor, const struct rj_fault *fault,
                     const char *doing, struct rj_text channel);

/* Records conductor->fault, and sends it as the command's reply. */
void rj_report_refusal(struct rj_conductor *conductor, const struct rj_command *command);

void rj_report_warning(struct rj_conductor *conductor, const char *format, ...) RJ_PRINTF(2);

/* Fails, with a count and a fault that names the setting, if `used` has reached `limit`. */
bool rj_check_limit(struct rj_conductor *conductor, int64_t used, int64_t limit, const char *things,
                    const char *setting);

/* `ramjet trace` sets the switch, which is a counter. The log's level is fixed at the start, so a
 * trace that is switched on later is written as information. */
#define rj_trace(conductor, ...)                                                                  \
    do {                                                                                          \
        if (rj_unlikely(rj_counter_get(&(conductor)->statistics.driver[RJ_DRIVER_TRACE]) != 0)) { \
            rj_journal_write((conductor)->journal,                                                \
                             (conductor)->config.traces ? RJ_SEVERITY_TRACE : RJ_SEVERITY_INFO,   \
                             __VA_ARGS__);                                                        \
        }                                                                                         \
    } while (0)
