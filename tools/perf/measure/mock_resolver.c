#include "tools/perf/measure/mock_resolver.h"

#include <dlfcn.h>
#include <netdb.h>
#include <pthread.h>
#include <string.h>

#include "shm/atomic.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool is_hanging;
static int blocked;

void perf_mock_resolver_hang(bool hangs)
{
    pthread_mutex_lock(&lock);
    is_hanging = hangs;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

bool perf_mock_resolver_is_blocking(void)
{
    return rj_load_acquire(&blocked) > 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **answers)
{
    bool is_numeric = hints != NULL && (hints->ai_flags & AI_NUMERICHOST) != 0;
    if (is_numeric || name == NULL || strcmp(name, PERF_HUNG_HOST) != 0) {
        static __typeof__(getaddrinfo) *original;
        if (rj_load_relaxed(&original) == NULL) {
            rj_store_relaxed(&original, (__typeof__(getaddrinfo) *)dlsym(RTLD_NEXT, "getaddrinfo"));
        }
        return rj_load_relaxed(&original)(name, service, hints, answers);
    }
    pthread_mutex_lock(&lock);
    rj_fetch_add(&blocked, 1);
    while (is_hanging) {
        pthread_cond_wait(&changed, &lock);
    }
    rj_fetch_add(&blocked, -1);
    pthread_mutex_unlock(&lock);
    return EAI_NONAME;
}
