/* What the driver's user may do: files, groups, capabilities and locked memory. */
#include <grp.h>
#include <libgen.h>
#include <limits.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "shm/mapping.h"
#include "tools/cli/doctor/doctor.h"

static bool is_number(const char *text)
{
    return text[0] != '\0' && text[strspn(text, "0123456789")] == '\0';
}

bool rj_doctor_set_user(struct rj_doctor *doctor, const char *user)
{
    bool is_named = user != NULL && !is_number(user);
    doctor->user_id = user == NULL ? geteuid() : (uid_t)strtoul(user, NULL, 10);
    const struct passwd *entry = is_named ? getpwnam(user) : getpwuid(doctor->user_id);
    if (entry == NULL && is_named) {
        return false;
    }
    if (entry != NULL) {
        doctor->user_id = entry->pw_uid;
        snprintf(doctor->user, sizeof(doctor->user), "%s", entry->pw_name);
    } else {
        snprintf(doctor->user, sizeof(doctor->user), "%u", doctor->user_id);
    }
    doctor->is_another_user = doctor->user_id != geteuid();
    if (!doctor->is_another_user) {
        doctor->groups[0] = getegid();
        doctor->group_count =
            1 + (int)rj_max(0, getgroups(RJ_DOCTOR_MOST_GROUPS - 1, doctor->groups + 1));
    } else if (entry != NULL) {
        int count = RJ_DOCTOR_MOST_GROUPS;
        getgrouplist(doctor->user, entry->pw_gid, doctor->groups, &count);
        doctor->group_count = (int)rj_min(count, RJ_DOCTOR_MOST_GROUPS);
    }
    return true;
}

static bool is_in_group(const struct rj_doctor *doctor, gid_t group)
{
    bool is_member = false;
    for (int index = 0; index < doctor->group_count; index++) {
        is_member |= doctor->groups[index] == group;
    }
    return is_member;
}

bool rj_doctor_may_access(const struct rj_doctor *doctor, const char *path, unsigned wanted)
{
    struct stat status;
    if (!rj_host_stat(doctor->root, &status, "%s", path)) {
        return false;
    }
    int shift = status.st_uid == doctor->user_id ? 6 : is_in_group(doctor, status.st_gid) ? 3 : 0;
    return doctor->user_id == 0 || (status.st_mode >> shift & wanted) == wanted;
}

bool rj_doctor_has_capability(const struct rj_doctor *doctor, int capability)
{
    if (doctor->is_another_user) {
        return doctor->user_id == 0;
    }
    struct rj_host_text mask = rj_host_field(doctor->root, "/proc/self/status", "CapEff:");
    return (strtoull(mask.text, NULL, 16) >> capability & 1) != 0;
}

static void check_locked_memory(struct rj_doctor *doctor)
{
    const struct rj_settings *settings = doctor->settings;
    bool is_vital = settings->memory.lock == RJ_LOCK_ALWAYS;
    bool is_wanted = settings->memory.lock == RJ_LOCK_AUTOMATIC &&
                     CPU_COUNT(&doctor->agent_cpus) > 0 && rj_settings_have_port(settings) &&
                     settings->memory.hugepages != RJ_HUGEPAGES_OFF;
    if (!is_vital && !is_wanted && !doctor->uses_vfio) {
        return;
    }
    struct rj_host_text limit =
        rj_host_field(doctor->root, "/proc/self/limits", "Max locked memory");
    if (strncmp(limit.text, "unlimited", strlen("unlimited")) == 0 ||
        rj_doctor_has_capability(doctor, CAP_IPC_LOCK)) {
        rj_doctor_find(doctor, RJ_VERDICT_OK, "memlock", "locked memory is not limited here");
        return;
    }
    int64_t bytes = strtoll(limit.text, NULL, 10);
    is_vital |= doctor->uses_vfio && bytes < rj_doctor_dpdk_bytes(doctor);
    rj_doctor_find(doctor,
                   is_vital && !doctor->is_another_user ? RJ_VERDICT_ERROR : RJ_VERDICT_WARNING,
                   "memlock", "locked memory is limited to %s in this shell, and %s",
                   rj_cli_bytes((double)bytes).text,
                   doctor->uses_vfio ? "VFIO counts all of DPDK's memory against that"
                                     : "the driver locks all of its own");
    rj_doctor_cure(doctor,
                   "LimitMEMLOCK=infinity in the service, as ramjetd@.service has; or "
                   "ramjet-setup --user %s, and log in again",
                   doctor->user);
}

static void check_directory(struct rj_doctor *doctor)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s", doctor->settings->directory.path);
    if (path[0] == '\0' && doctor->is_another_user) {
        snprintf(path, sizeof(path), "/dev/shm/aeron-%s", doctor->user);
    } else if (path[0] == '\0') {
        rj_default_directory(path, sizeof(path));
    }
    struct stat status = {0};
    bool exists = rj_host_stat(doctor->root, &status, "%s", path);
    if (exists && status.st_uid != 0 && status.st_uid != doctor->user_id) {
        rj_doctor_find(doctor, RJ_VERDICT_ERROR, "permissions", "%s belongs to user %u, not to %s",
                       path, status.st_uid, doctor->user);
        rj_doctor_cure(doctor, "Remove it if no driver uses it, or set another aeron.dir");
        return;
    }
    char *nearest = path;
    while (!rj_host_stat(doctor->root, &status, "%s", nearest) && strlen(nearest) > 1) {
        nearest = dirname(nearest);
    }
    bool is_usable = S_ISDIR(status.st_mode) && rj_doctor_may_access(doctor, nearest, W_OK | X_OK);
    rj_doctor_find(doctor, is_usable ? RJ_VERDICT_OK : RJ_VERDICT_ERROR, "permissions",
                   "%s %s make the driver's files in %s", doctor->user,
                   is_usable ? "can" : "cannot", nearest);
    if (!is_usable) {
        rj_doctor_cure(doctor, "Give aeron.dir to %s, or set it to a folder in /dev/shm",
                       doctor->user);
    }
}

static void check_client_group(struct rj_doctor *doctor)
{
    const char *name = doctor->settings->directory.client_group;
    if (name[0] == '\0') {
        return;
    }
    const struct group *entry = getgrnam(name);
    gid_t group = entry != NULL ? entry->gr_gid : (gid_t)strtoul(name, NULL, 10);
    if (entry == NULL && !is_number(name)) {
        rj_doctor_find(doctor, RJ_VERDICT_ERROR, "permissions", "there is no group '%s'", name);
        rj_doctor_cure(doctor, "Make it with groupadd, or correct ramjet.client.group");
    } else if (doctor->user_id != 0 && !is_in_group(doctor, group)) {
        rj_doctor_find(doctor, RJ_VERDICT_ERROR, "permissions", "%s is not in the client group %s",
                       doctor->user, name);
        rj_doctor_cure(doctor, "Add the user with usermod --append --groups, and log in again");
    }
}

void rj_doctor_check_access(struct rj_doctor *doctor)
{
    check_locked_memory(doctor);
    check_directory(doctor);
    check_client_group(doctor);
}
