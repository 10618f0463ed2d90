/* The text that names a device, taken apart. It needs no EAL. */
#pragma once

#include "dpdk_driver/ethdev/device_config.h"
#include "shm/fault.h"

#define RJ_DEVICE_MOST_ARGUMENTS 32
#define RJ_DEVICE_MOST_MEMBERS 8

enum rj_device_kind {
    RJ_DEVICE_PCI,
    RJ_DEVICE_VMBUS, /* Hyper-V's and Azure's synthetic NIC, named by its UUID */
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

/* False, with the cause, if the text or any device that it names is unsound. */
bool rj_device_string_parse(struct rj_device_string *string, const char *text,
                            struct rj_fault *fault);

static inline bool rj_device_string_is_nic(const struct rj_device_string *string)
{
    return string->kind == RJ_DEVICE_PCI || string->kind == RJ_DEVICE_VMBUS;
}

/* The value of the first argument with this key, or NULL. */
const char *rj_device_string_get(const struct rj_device_string *string, const char *key);
int64_t rj_device_string_number(const struct rj_device_string *string, const char *key,
                                int64_t otherwise);

/* Parsing leaves room for eight more arguments. */
void rj_device_string_add(struct rj_device_string *string, const char *key, const char *format, ...)
    RJ_PRINTF(3);

/* Puts those of `defaults`, "key=value,key=value", that the user did not give before the user's
 * own, which so win even under another name. */
void rj_device_string_put_first(struct rj_device_string *string, const char *defaults);

/* Adds the argument unless the user gave it. */
void rj_device_string_default(struct rj_device_string *string, const char *key, int64_t value);
void rj_device_string_remove(struct rj_device_string *string, const char *key);

/* "key=value,key=value", without the name. */
void rj_device_string_join(const struct rj_device_string *string, char *text, size_t size);

/* The devices that carry the packets: a bond's members, or else the device itself. */
int rj_device_string_leaf_count(const struct rj_device_string *string);
void rj_device_string_leaf(const struct rj_device_string *string, int index,
                           struct rj_device_string *leaf);

/* The PCI virtual function that speeds up a VMBus device. False if none is named. */
bool rj_device_string_vf(const struct rj_device_string *string, struct rj_device_string *vf);
