/* ramjet doctor: what its checks share. */
#pragma once

#include "dpdk_driver/settings/settings.h"
#include "tools/cli/host.h"
#include "tools/cli/text.h"

#define RJ_DOCTOR_MOST_GROUPS 1024
#define RJ_DOCTOR_MOST_NODES 64

enum rj_verdict {
    RJ_VERDICT_OK,
    RJ_VERDICT_WARNING, /* the driver will run, but not as well as it could */
    RJ_VERDICT_ERROR,   /* it will not start */
};

struct rj_doctor {
    const char *root;
    const struct rj_settings *settings;
    json_t *findings;

    /* Who will run the driver. */
    char user[64];
    uid_t user_id;
    gid_t groups[RJ_DOCTOR_MOST_GROUPS];
    int group_count;
    bool is_another_user; /* so this process's limits and capabilities say nothing of theirs */

    /* Filled in by the device checks. */
    int port_nodes[RJ_MAX_PORTS + 1]; /* by path; -1 if unknown */
    bool uses_vfio;
    bool needs_physical_addresses; /* a NIC has no IOMMU, so only huge pages will do */

    /* Filled in by the core checks. */
    cpu_set_t agent_cpus;
};

/* Adds a finding. Follow each that is not OK with rj_doctor_cure(). */
void rj_doctor_find(struct rj_doctor *doctor, enum rj_verdict verdict, const char *check,
                    const char *format, ...) RJ_PRINTF(4);
void rj_doctor_cure(struct rj_doctor *doctor, const char *format, ...) RJ_PRINTF(2);

/* `user` is NULL for this process's. False if there is no such user. */
bool rj_doctor_set_user(struct rj_doctor *doctor, const char *user);

/* By the mode bits. `wanted` is made of R_OK, W_OK and X_OK. */
bool rj_doctor_may_access(const struct rj_doctor *doctor, const char *path, unsigned wanted);
bool rj_doctor_has_capability(const struct rj_doctor *doctor, int capability);

/* About how much memory DPDK will take. */
int64_t rj_doctor_dpdk_bytes(const struct rj_doctor *doctor);

/* In this order. */
void rj_doctor_check_devices(struct rj_doctor *doctor);
void rj_doctor_check_pages(struct rj_doctor *doctor);
void rj_doctor_check_cores(struct rj_doctor *doctor);
void rj_doctor_check_access(struct rj_doctor *doctor);
