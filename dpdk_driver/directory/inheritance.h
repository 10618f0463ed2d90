/* The files that a driver with ramjet.resume=on leaves, for a successor to carry on from. */
#pragma once

#include "dpdk_driver/directory/folder.h"
#include "dpdk_driver/settings/settings.h"
#include "dpdk_driver/state/state.h"

/* Successors in a row that may die as they resume, before the next one starts afresh. */
#define RJ_MOST_TRIALS 3

/* All zeros if there is none. */
struct rj_inheritance {
    struct rj_file_path cnc_path;    /* with no link in it */
    struct rj_file_path huge_folder; /* or empty */
    struct rj_mapping cnc_mapping;
    struct rj_cnc cnc;
    struct rj_cnc_plan plan; /* that cnc.dat was made by */
    int32_t resumptions;     /* as it was found */
    struct rj_mapping state_mapping;
    struct rj_state_file state;
    struct rj_state_records records;
};

static inline bool rj_inheritance_is_found(const struct rj_inheritance *inheritance)
{
    return inheritance->state.header != NULL;
}

/* Maps and checks the files, and reads the records. If their driver `is_live`, those are a rough
 * view. With no resume.dat, fault->os_error is ENOENT. It writes nothing. */
bool rj_inheritance_find(struct rj_inheritance *inheritance, const char *directory,
                         const struct rj_directory_settings *settings, bool is_live,
                         struct rj_fault *fault);

/* False once its clients have been told that it has ended for good. */
bool rj_inheritance_is_awaited(const struct rj_inheritance *inheritance, struct rj_fault *fault);

/* Harmless on a zeroed one. */
void rj_inheritance_close(struct rj_inheritance *inheritance);
