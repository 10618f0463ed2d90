/* The kinds of record in resume.dat. The numbers are stored, and a successor restores the kinds in
 * this order. resume/records.h has their layouts. */
#pragma once

#include "dpdk_driver/state/state.h"

enum rj_saved_kind {
    RJ_SAVED_CLIENT = 10,
    RJ_SAVED_COUNTER = 20,
    RJ_SAVED_STATIC_COUNTER = 30,
    RJ_SAVED_SEND_ENDPOINT = 40,
    RJ_SAVED_SEND_SOCKET = 50, /* beyond its endpoint's first */
    RJ_SAVED_DESTINATION = 60,
    RJ_SAVED_RECEIVE_ENDPOINT = 70,
    RJ_SAVED_TRANSPORT = 80,
    RJ_SAVED_SUBSCRIPTION = 90,
    RJ_SAVED_PUBLICATION = 100,
    RJ_SAVED_PUBLISHER = 110,
    RJ_SAVED_IMAGE = 120,
    RJ_SAVED_SUBSCRIBER = 130,
    RJ_SAVED_BLOCKED_SESSION = 140,
    RJ_SAVED_EVENT_BUFFER = 150,
    RJ_SAVED_EVENT = 160,   /* one that waits for room */
    RJ_SAVED_COMMAND = 170, /* one that has left the ring, and is not answered */
};
