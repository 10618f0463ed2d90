/* A name resolver to load with LD_PRELOAD. It asks no server, whatever the name.
 *
 *   hang*.test   never answers, unless the file that MOCK_RESOLVER_RELEASE names comes to exist
 *   *.test       127.0.0.1; so are localhost, and a hung name once it is released
 *   numbers      themselves
 *   the rest     unknown */
#include <dlfcn.h>
#include <fnmatch.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define POLL_MICROSECONDS 10000

typedef int resolver(const char *, const char *, const struct addrinfo *, struct addrinfo **);

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    const char *release = getenv("MOCK_RESOLVER_RELEASE");
    while (name != NULL && fnmatch("hang*.test", name, 0) == 0 &&
           (release == NULL || access(release, F_OK) != 0)) {
        usleep(POLL_MICROSECONDS);
    }
    if (name != NULL && (fnmatch("*.test", name, 0) == 0 || strcmp(name, "localhost") == 0)) {
        name = "127.0.0.1";
    }
    struct addrinfo numeric = hints != NULL ? *hints : (struct addrinfo){0};
    numeric.ai_flags |= AI_NUMERICHOST;
    resolver *real;
    *(void **)&real = dlsym(RTLD_NEXT, "getaddrinfo");
    return real(name, service, &numeric, found);
}
