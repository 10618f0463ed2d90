/* DPDK's bond over ethdevs of ours. Members leave it to be reset, while the others carry on. */
#pragma once

#include "dpdk_driver/ethdev/burst.h"
#include "dpdk_driver/ethdev/ethdev.h"

/* Starts as all zeros; the owner sets `bursts` and `is_lacp`. For one thread at a time. */
struct rj_bond {
    struct rj_bursts *bursts; /* the bond's own. Its link is set from here */
    bool is_lacp;

    /* EAL's interrupt thread has these while the bond is watched. */
    const struct rj_ethdev *members[RJ_DEVICE_MOST_MEMBERS];
    int member_count;
    uint32_t members_up; /* a bit for each */
    bool members_have_changed;
    uint32_t speed; /* any thread may load it */
};

/* For each member, before the bond is probed: names it in the bond's `string`. */
void rj_bond_name_member(struct rj_bond *bond, struct rj_device_string *string,
                         const struct rj_ethdev *member);

/* Once it is probed: has it take its members on, and so learn their limits. */
bool rj_bond_form(uint16_t id, struct rj_fault *fault);

/* It keeps this address whichever members it has. */
bool rj_bond_set_mac(uint16_t id, const uint8_t mac[6], struct rj_fault *fault);

/* While it is started: follows its link and keeps LACP going, on EAL's interrupt thread. */
void rj_bond_watch(struct rj_bond *bond);
void rj_bond_unwatch(struct rj_bond *bond);

/* Takes a member out of a started bond, and stops it. */
void rj_bond_remove(struct rj_bond *bond, const struct rj_ethdev *member);

/* The bond configures and starts the member. False if that fails. */
bool rj_bond_add(struct rj_bond *bond, const struct rj_ethdev *member, struct rj_fault *fault);
