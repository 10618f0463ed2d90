/* What earlier drivers left: telling the live from the dead, and clearing up after the dead. */
#pragma once

#include "dpdk_driver/directory/folder.h"
#include "dpdk_driver/settings/settings.h"
#include "dpdk_driver/threads/logger.h"

/* The folder of each driver on a hugetlbfs mount begins with this. */
#define RJ_HUGE_FOLDER_PREFIX "ramjet-"

/* Whether a driver that holds no lock, as stock ones do not, seems to be running in `directory`. If
 * so `fault` says why, with EBUSY. It changes nothing. */
bool rj_predecessor_is_live(const char *directory, const struct rj_directory_settings *settings,
                            struct rj_fault *fault);

/* Whether a Ramjet driver is running there. */
bool rj_predecessor_holds_lock(const char *directory);

/* The pid in the directory's cnc.dat, or 0. */
int64_t rj_predecessor_pid(const char *directory);

/* With the directory locked: tells the old driver's clients that it is gone, saves its errors
 * beside the directory if `saves_errors`, and deletes its files, those on hugetlbfs too. */
void rj_predecessor_retire(const char *directory, bool saves_errors, struct rj_logger *logger);

/* Whether it is the folder of huge files of some driver of this user's. */
bool rj_predecessor_is_huge_folder(const char *path);

/* Deletes what any dead driver of this user left on a hugetlbfs mount, and logs its errors. It
 * spares what a successor may still resume. */
void rj_predecessor_reclaim_mount(const char *mount, struct rj_logger *logger);
