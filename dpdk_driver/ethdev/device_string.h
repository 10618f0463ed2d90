/* The text that names a device, taken apart. It needs no EAL. */
#pragma once

#include "dpdk_driver/ethdev/device.h"

#define RJ_DEVICE_MOST_ARGUMENTS 32
#define RJ_DEVICE_MOST_MEMBERS 8

enum rj_device_kind {
    RJ_DEVICE_PCI,
    RJ_DEVICE_MEMIF,
    RJ_DEVICE_AF_PACKET,
    RJ_DEVICE_AF_XDP,
    RJ_DEVICE_BOND,
    RJ_DEVICE_OTHER, /* any other virtual device */
};

struct rj_device_string {
    enum rj_device_kind kind;
    char name[48]; /* a PCI address is in its full form, 0000:3b:00.0 */
    int count;
    struct {
        char key[32];
        char value[160];
    } arguments[RJ_DEVICE_MOST_ARGUMENTS];
};

bool rj_device_string_parse(struct rj_device_string *string, const char *text,
                            struct rj_fault *fault);

/* The value of the first argument with this key, or NULL. */
const char *rj_device_string_get(const struct rj_device_string *string, const char *key);
int64_t rj_device_string_number(const struct rj_device_string *string, const char *key,
                                int64_t otherwise);

/* Parsing leaves room for eight more arguments. */
void rj_device_string_add(struct rj_device_string *string, const char *key, const char *format, ...)
    RJ_PRINTF(3);

/* Adds the argument unless the user gave it. */
void rj_device_string_default(struct rj_device_string *string, const char *key, int64_t value);
void rj_device_string_remove(struct rj_device_string *string, const char *key);

/* "key=value,key=value", without the name. */
void rj_device_string_join(const struct rj_device_string *string, char *text, size_t size);

/* The devices that carry the packets: a bond's members, or else the device itself. */
int rj_device_string_leaf_count(const struct rj_device_string *string);
bool rj_device_string_leaf(const struct rj_device_string *string, int index,
                           struct rj_device_string *leaf, struct rj_fault *fault);
