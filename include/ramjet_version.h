/* The release of the headers that a program is compiled with. rj_client_version() and
 * rj_driver_version() give the release of the library that it runs with, which may be later.
 *
 *     #if RJ_VERSION >= RJ_VERSION_OF(0, 2, 0)
 *
 * The headers of 0.1.0 define none of these macros. */
#ifndef RAMJET_VERSION_H
#define RAMJET_VERSION_H

#define RJ_VERSION_MAJOR 0
#define RJ_VERSION_MINOR 2
#define RJ_VERSION_PATCH 0

#define RJ_VERSION_OF(major, minor, patch) ((major) << 16 | (minor) << 8 | (patch))
#define RJ_VERSION RJ_VERSION_OF(RJ_VERSION_MAJOR, RJ_VERSION_MINOR, RJ_VERSION_PATCH)

#endif
