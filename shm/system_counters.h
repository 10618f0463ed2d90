/* The counters that every driver has from the start.
 *
 * Aeron's come first: their ids and the start of their labels are fixed, as stock tools find them
 * by both. Ramjet's follow, and are found by type and key. */
#pragma once

#include "shm/counters.h"

#define RJ_SYSTEM_COUNTERS(X)                                                        \
    X(BYTES_SENT, "Bytes sent")                                                      \
    X(BYTES_RECEIVED, "Bytes received")                                              \
    X(RECEIVER_QUEUE_FULL, "Failed offers to ReceiverProxy")                         \
    X(SENDER_QUEUE_FULL, "Failed offers to SenderProxy")                             \
    X(CONDUCTOR_QUEUE_FULL, "Failed offers to DriverConductorProxy")                 \
    X(NAKS_SENT, "NAKs sent")                                                        \
    X(NAKS_RECEIVED, "NAKs received")                                                \
    X(STATUS_MESSAGES_SENT, "Status Messages sent")                                  \
    X(STATUS_MESSAGES_RECEIVED, "Status Messages received")                          \
    X(HEARTBEATS_SENT, "Heartbeats sent")                                            \
    X(HEARTBEATS_RECEIVED, "Heartbeats received")                                    \
    X(RETRANSMITS_SENT, "Retransmits sent")                                          \
    X(UNDER_RUNS, "Flow control under runs")                                         \
    X(OVER_RUNS, "Flow control over runs")                                           \
    X(INVALID_PACKETS, "Invalid packets")                                            \
    X(ERRORS, "Errors")                                                              \
    X(SHORT_SENDS, "Short sends")                                                    \
    X(LOG_FREE_FAILURES, "Failed attempts to free log buffers")                      \
    X(SENDER_BACK_PRESSURE, "Sender flow control limits, i.e. back-pressure events") \
    X(UNBLOCKED_PUBLICATIONS, "Unblocked Publications")                              \
    X(UNBLOCKED_COMMANDS, "Unblocked Control Commands")                              \
    X(TTL_ASYMMETRY, "Possible TTL Asymmetry")                                       \
    X(IDLE_STRATEGY_STATUS, "ControllableIdleStrategy status")                       \
    X(GAP_FILLS, "Loss gap fills")                                                   \
    X(CLIENT_TIMEOUTS, "Client liveness timeouts")                                   \
    X(RESOLUTION_CHANGES, "Resolution changes")                                      \
    X(CONDUCTOR_MAX_CYCLE, "Conductor max cycle time doing its work in ns")          \
    X(CONDUCTOR_SLOW_CYCLES, "Conductor work cycle exceeded threshold count")        \
    X(SENDER_MAX_CYCLE, "Sender max cycle time doing its work in ns")                \
    X(SENDER_SLOW_CYCLES, "Sender work cycle exceeded threshold count")              \
    X(RECEIVER_MAX_CYCLE, "Receiver max cycle time doing its work in ns")            \
    X(RECEIVER_SLOW_CYCLES, "Receiver work cycle exceeded threshold count")          \
    X(RESOLVER_MAX_TIME, "NameResolver max time in ns")                              \
    X(RESOLVER_SLOW_LOOKUPS, "NameResolver exceeded threshold count")                \
    X(AERON_VERSION, "Aeron software")                                               \
    X(BYTES_MAPPED, "Bytes currently mapped")                                        \
    X(RETRANSMITTED_BYTES, "Retransmitted bytes")                                    \
    X(RETRANSMIT_OVERFLOWS, "Retransmit Pool Overflow count")                        \
    X(ERROR_FRAMES_RECEIVED, "Error Frames received")                                \
    X(ERROR_FRAMES_SENT, "Error Frames sent")                                        \
    X(PUBLICATIONS_REVOKED, "Publications Revoked")                                  \
    X(IMAGES_REVOKED, "Publication Images Revoked")                                  \
    X(IMAGES_REJECTED, "Images rejected")                                            \
    X(CONTROL_PROTOCOL_VERSION, "Control protocol version")                          \
    X(STATUS_MESSAGES_REJECTED, "Status Messages rejected")                          \
    X(HOUSEKEEPER_QUEUE_FULL, "Failed offers to NativeResourceAgentProxy")

/* Keys are stored, so add at the end only. */
#define RJ_DRIVER_COUNTERS(X)                                                   \
    X(VERSION, "Ramjet version")                                                \
    X(RING_USED, "Command ring: bytes in use")                                  \
    X(RING_HIGH_WATER, "Command ring: most bytes ever in use")                  \
    X(RING_OLDEST_NS, "Command ring: age of the oldest waiting command in ns")  \
    X(RING_JUNK, "Command ring: junk records skipped")                          \
    X(COMMANDS, "Commands carried out")                                         \
    X(COMMANDS_HELD, "Commands held behind a name look-up or a log")            \
    X(EVENT_WAITS, "Times that events waited for a slow or stock client")       \
    X(CLIENTS_LAPPED, "Clients overtaken in the event buffer")                  \
    X(CLIENTS_DEPARTED, "Clients that died without closing")                    \
    X(LOGS_ON_HUGE_PAGES, "Logs made on huge pages")                            \
    X(HUGE_PAGE_FALLBACKS, "Files put on ordinary pages for want of huge ones") \
    X(LOGS_POOLED, "Logs ready in the pool")                                    \
    X(LOG_POOL_MISSES, "Logs made on demand")                                   \
    X(LIMIT_REFUSALS, "Requests refused by a ramjet.limit setting")             \
    X(INJECTED_LOSSES, "Datagrams dropped by loss injection")                   \
    X(JOURNAL_DROPS, "Log lines dropped")                                       \
    X(CONDUCTOR_BUSY_NS, "Conductor time spent working in ns")                  \
    X(SENDER_BUSY_NS, "Sender time spent working in ns")                        \
    X(RECEIVER_BUSY_NS, "Receiver time spent working in ns")                    \
    X(TRACE, "Trace switch")                                                    \
    X(CAPTURES, "Captures asked for")                                           \
    X(RING_OVERRUNS, "Command ring: times that a stock client overran it")      \
    X(COMMANDS_WITHIN_10US, "Commands that took up to 10 us")                   \
    X(COMMANDS_WITHIN_100US, "Commands that took 10 to 100 us")                 \
    X(COMMANDS_WITHIN_1MS, "Commands that took 0.1 to 1 ms")                    \
    X(COMMANDS_WITHIN_10MS, "Commands that took 1 to 10 ms")                    \
    X(COMMANDS_WITHIN_100MS, "Commands that took 10 to 100 ms")                 \
    X(COMMANDS_WITHIN_1S, "Commands that took 0.1 to 1 s")                      \
    X(COMMANDS_WITHIN_10S, "Commands that took 1 to 10 s")                      \
    X(COMMANDS_SLOWER, "Commands that took over 10 s")                          \
    X(COMMAND_WAIT_NS, "Time that commands took in ns")

#define RJ_SYSTEM_COUNTER_ID(name, label) RJ_SYSTEM_##name,
enum rj_system_counter {
    RJ_SYSTEM_COUNTERS(RJ_SYSTEM_COUNTER_ID) RJ_SYSTEM_COUNTER_COUNT
};
_Static_assert(RJ_SYSTEM_AERON_VERSION == 34 && RJ_SYSTEM_CONTROL_PROTOCOL_VERSION == 43 &&
                   RJ_SYSTEM_COUNTER_COUNT == 46,
               "the ids of Aeron's system counters are fixed");

#define RJ_DRIVER_COUNTER_KEY(name, label) RJ_DRIVER_##name,
enum rj_driver_counter {
    RJ_DRIVER_COUNTERS(RJ_DRIVER_COUNTER_KEY) RJ_DRIVER_COUNTER_COUNT
};

/* A driver's own handle on both sets: `statistics.system[RJ_SYSTEM_ERRORS]`. */
struct rj_statistics {
    struct rj_counter *system;
    struct rj_counter *driver;
};

struct rj_counter_store;

/* Allocates both sets, in a store from which nothing has been allocated yet. */
struct rj_statistics rj_statistics_allocate(struct rj_counter_store *store);
