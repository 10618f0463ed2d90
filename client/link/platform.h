/* All that the client needs of the operating system, so that tests can give it a fake clock and
 * memory in place of files. Not part of the public interface. */
#pragma once

#include "include/ramjet.h"
#include "shm/mapping.h"

/* Every function is given `context` first. */
struct rj_client_platform {
    void *context;

    int64_t (*now_ns)(void *context);    /* monotonic */
    int64_t (*coarse_ns)(void *context); /* the same clock, cheaper, up to a few ms behind */
    int64_t (*epoch_ms)(void *context);

    /* Only blocking calls and the client's own thread pause; 0 yields. A fake clock must move on
     * here, or in the idle hook, for a timeout to end. */
    void (*pause)(void *context, int64_t duration_ns);

    /* Maps "<directory>/cnc.dat", or the path in an event. fault->os_error is ENOENT if it is not
     * there. */
    bool (*map)(void *context, const char *path, enum rj_mapping_access access,
                struct rj_mapping *mapping, struct rj_fault *fault);
    void (*unmap)(void *context, struct rj_mapping *mapping);
    /* Lets go of the file's pages, and leaves the addresses usable until unmap. May be NULL. */
    void (*retire)(void *context, const struct rj_mapping *mapping);

    /* The lock file, as in shm/presence.h. open_presence returns a handle for the others, or NULL
     * with fault->os_error ENOENT if there is no such file. If open_presence is itself NULL the
     * client takes no slot and goes by the heartbeat. */
    void *(*open_presence)(void *context, const char *directory, struct rj_fault *fault);
    void (*close_presence)(void *context, void *presence); /* drops its locks */
    bool (*lock)(void *context, void *presence, int32_t byte);
    void (*unlock)(void *context, void *presence, int32_t byte);
    bool (*is_held)(void *context, void *presence, int32_t byte);

    /* Adds to the error what the files in and around `directory` say of why no driver was found
     * there. May be NULL. */
    void (*explain_absence)(void *context, const char *directory, struct rj_error *error);
};

#define RJ_PLATFORM(platform, function, ...) \
    (platform)->function((platform)->context __VA_OPT__(, ) __VA_ARGS__)

/* The real one. */
extern const struct rj_client_platform rj_client_linux;

/* rj_client_connect() on another platform, which is copied. */
struct rj_client *rj_client_attach(const struct rj_client_platform *platform,
                                   const struct rj_client_options *options, int64_t timeout_ns,
                                   struct rj_error *error);
