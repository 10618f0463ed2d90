/* How one ramjetd has the live one hand over, or stop for good, through the control socket.
 *
 *   successor                      predecessor
 *   gets ready, and asks  ───────▶ stops its agents, and closes what the successor needs
 *                         ◀─────── "go"
 *   resumes, and says "done" ────▶ exits
 *
 * If the connection ends without "done", the predecessor starts again and resumes for itself. The
 * directory's lock, and not this talk, keeps two drivers from running at once. */
#pragma once

#include "dpdk_driver/runtime/control.h"
#include "dpdk_driver/runtime/driver.h"

#define RJ_VERB_TAKE_OVER "take-over"
#define RJ_VERB_TAKE_DEVICES "take-devices"
#define RJ_VERB_STOP_FOR_GOOD "stop-for-good"

enum rj_request_to_stop {
    RJ_NOT_ASKED,
    RJ_ASKED_TO_HAND_OVER,
    RJ_ASKED_FOR_DEVICES,
    RJ_ASKED_TO_STOP_FOR_GOOD,
};

/* Either end. */
struct rj_hand_over {
    int connection; /* or -1 */
    enum rj_request_to_stop request;
    struct rj_wakeup *asked; /* the live driver's main thread */
};

/* The live driver's verbs. Their context is its rj_hand_over. */
void rj_hand_over_on_take_over(void *context, int connection);
void rj_hand_over_on_take_devices(void *context, int connection);
void rj_hand_over_on_stop_for_good(void *context, int connection);

/* Closes the driver, in the way that it was asked to if it was. False if a successor has failed,
 * and this process must go on. */
bool rj_hand_over_close(struct rj_hand_over *hand_over, struct rj_driver *driver);

/* The successor's: rj_predecessor_call.ask_to_let_go, and the end of it once the start has
 * succeeded. After a failure the connection ends with the process, and so with its devices. */
bool rj_hand_over_ask(void *context, const char *directory, bool with_devices,
                      struct rj_fault *fault);
void rj_hand_over_conclude(struct rj_hand_over *hand_over);

/* Ends the streams of a directory, whether its driver is live or not, and deletes their files. */
bool rj_stop_for_good(const struct rj_settings *settings, struct rj_fault *fault);
