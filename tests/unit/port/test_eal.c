#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rte_mbuf.h>

#include "dpdk_driver/eal/eal.h"
#include "dpdk_driver/ethdev/arguments.h"
#include "dpdk_driver/port/packet_pool.h"
#include "tests/unit/port/fixture.h"

static int lines_logged;

static void count_line(void *context, enum rj_severity severity, const char *line)
{
    (void)context;
    rj_fetch_add(&lines_logged, 1);
    if (getenv("SHOW_DPDK_LOG") != NULL) {
        printf("%d %s\n", severity, line);
    }
}

static void faults_come_before_the_one_start(void **state)
{
    (void)state;
    struct rj_device_config device = {.device = "ffff:ff:1f.7", .number = 3};
    struct rj_eal_config config = {0};
    rj_device_declare(&device, &config.devices);
    struct rj_fault fault;
    assert_false(rj_eal_start(&config, &fault));
    assert_contains(fault.text, "ramjet.port.3.device: there is no PCI device ffff:ff:1f.7");

    device = (struct rj_device_config){.device = "net_memif0", .mbufs = INT32_MAX};
    config = (struct rj_eal_config){.pages = RJ_EAL_HUGE_PAGES_REQUIRE};
    rj_device_declare(&device, &config.devices);

    assert_false(rj_eal_start(&config, &fault));
    assert_contains(fault.text, "ramjet.hugepages=prefer");
}

static void the_start_leaves_no_trace(void **state)
{
    (void)state;
    char folder[] = "/tmp/ramjet-eal-XXXXXX";
    assert_non_null(mkdtemp(folder));
    setenv("RUNTIME_DIRECTORY", folder, 1);
    cpu_set_t before;
    cpu_set_t after;
    cpu_set_t helpers;
    sched_getaffinity(0, sizeof(before), &before);
    CPU_ZERO(&helpers);
    CPU_SET((size_t)sched_getcpu(), &helpers);
    int real_errors = dup(STDERR_FILENO);
    int errors = memfd_create("errors", 0);
    dup2(errors, STDERR_FILENO);

    struct rj_fault fault = {0};
    bool has_started =
        rj_eal_start(&(struct rj_eal_config){.helper_cpus = &helpers, .log = count_line}, &fault);
    dup2(real_errors, STDERR_FILENO);
    assert_string_equal(fault.text, "");
    assert_true(has_started);
    assert_int_equal(lseek(errors, 0, SEEK_END), 0);
    assert_true(rj_load_relaxed(&lines_logged) > 0);
    sched_getaffinity(0, sizeof(after), &after);
    assert_true(CPU_EQUAL(&before, &after));
    assert_int_equal(rmdir(folder), 0);
    assert_false(rj_eal_uses_huge_pages());
    close(errors);
    close(real_errors);
}

static void a_second_driver_shares_it(void **state)
{
    (void)state;
    struct rj_fault fault;
    const char *arguments[] = {"-m64"};
    assert_false(rj_eal_start(&(struct rj_eal_config){arguments, 1}, &fault));
    assert_contains(fault.text, "already running");
    assert_true(rj_eal_start(&(struct rj_eal_config){.log = count_line}, &fault));
}

static void *find_cache(void *pool)
{
    if (rte_mempool_default_cache(pool, rte_lcore_id()) != NULL || !rj_eal_join()) {
        return NULL;
    }
    void *cache = rte_mempool_default_cache(pool, rte_lcore_id());
    rte_pktmbuf_free(rte_pktmbuf_alloc(pool));
    rj_eal_leave();
    return rte_lcore_id() == LCORE_ID_ANY ? cache : NULL;
}

static void a_joined_thread_has_an_mbuf_cache(void **state)
{
    (void)state;
    struct rte_mempool *pool = rj_packet_pool_create(
        (struct rj_pool_shape){1023, 2048, RJ_POOL_FOR_COPY}, -1, &(struct rj_fault){0});
    pthread_t thread;
    void *cache;
    assert_int_equal(pthread_create(&thread, NULL, find_cache, pool), 0);
    pthread_join(thread, &cache);
    assert_non_null(cache);
    assert_true(((struct rte_mempool_cache *)cache)->len > 0);
    rte_mempool_free(pool);
}

int run_eal_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_come_before_the_one_start),
        cmocka_unit_test(the_start_leaves_no_trace),
        cmocka_unit_test(a_second_driver_shares_it),
        cmocka_unit_test(a_joined_thread_has_an_mbuf_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
