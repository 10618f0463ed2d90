/* cnc.dat, loss-report.dat, neighbours.dat and measures.dat. */
#pragma once

#include "dpdk_driver/directory/storage.h"
#include "shm/counter_store.h"

struct rj_control_files {
    struct rj_log_file cnc_file;
    struct rj_mapping loss_file;
    struct rj_mapping measures_file;
    struct rj_mapping neighbours_file; /* the agents' rows come first */
    struct rj_cnc cnc;                 /* formatted, and not yet published */
    struct rj_loss_report loss_report;
    struct rj_mapping state_file; /* unless it is inherited */
    struct rj_state_file state;   /* zeroed if none is kept */
    bool is_huge;
    struct rj_counter_pages counter_pages;
};

/* Only the counters of a sparse cnc.dat on ordinary pages are left to be allocated later. */
bool rj_control_files_make(struct rj_control_files *files, struct rj_storage *storage,
                           int numa_node, bool is_sparse, struct rj_fault *fault);

/* For a successor, in place of that. `cnc` is a private stand-in, in the place where
 * rj_control_files_take_over() puts the real one, with the counters that were made meanwhile. */
bool rj_control_files_inherit(struct rj_control_files *files, const struct rj_storage *storage,
                              struct rj_fault *fault);
bool rj_control_files_take_over(struct rj_control_files *files,
                                const struct rj_inheritance *inheritance, struct rj_fault *fault);

/* Spares the conductor the page faults of an inherited cnc.dat. */
void rj_control_files_fault_in(const struct rj_control_files *files);

/* Makes resume.dat, which only the driver's user can read. */
bool rj_control_files_add_state(struct rj_control_files *files,
                                const struct rj_directory *directory,
                                const struct rj_settings *settings, int32_t first_counter,
                                struct rj_fault *fault);

/* Makes neighbours.dat, with the static entries in it, if the settings have a port. */
bool rj_control_files_add_neighbours(struct rj_control_files *files,
                                     const struct rj_directory *directory,
                                     const struct rj_settings *settings, struct rj_fault *fault);

/* Makes measures.dat afresh. A tool that has an earlier driver's mapped keeps that one. */
bool rj_control_files_add_measures(struct rj_control_files *files,
                                   const struct rj_directory *directory,
                                   const struct rj_limits *limits, struct rj_fault *fault);

/* Replaces the static entries in that file. */
void rj_control_files_show_static_neighbours(const struct rj_control_files *files,
                                             const struct rj_settings *settings);

/* Whether rj_control_files_tend() has work. Any thread may ask. */
bool rj_control_files_need_pages(const struct rj_control_files *files);

/* Keeps the counters faulted in well ahead of those in use. */
void rj_control_files_tend(struct rj_control_files *files);

/* Unmaps them. With `are_kept`, a cnc.dat that is linked from huge pages is first copied to
 * ordinary ones, so that its errors and counters can still be read. Harmless on zeroed files. */
void rj_control_files_close(struct rj_control_files *files, const struct rj_storage *storage,
                            bool are_kept);
