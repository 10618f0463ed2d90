#include <stdio.h>

#include "shm/counter_store.h"
#include "shm/system_counters.h"
#include "tests/unit/shm/groups.h"

#define CAPACITY 400

static struct rj_counter_metadata metadata[CAPACITY];
static struct rj_counter values[CAPACITY];
static const struct rj_counters counters = {metadata, values, CAPACITY};
static struct rj_counter_store store;

static int set_up(void **state)
{
    (void)state;
    static struct rj_counter_rest rests[CAPACITY];
    memset(rests, 0, sizeof(rests));
    memset(metadata, 0, sizeof(metadata));
    memset(values, 0, sizeof(values));
    rj_counter_store_init(&store, &counters, rests, RJ_SECOND);
    return 0;
}

static struct rj_counter *allocate(int64_t registration_id)
{
    struct rj_counter_description description = {11, "key", 3, rj_text_of("label"), registration_id,
                                                 6,  7,     8};
    return rj_counter_store_allocate(&store, &description);
}

static void a_counter_has_aerons_layout(void **state)
{
    (void)state;
    allocate(4);
    struct rj_counter *counter = allocate(5);
    const int64_t fields[] = {8, 5, 6, 7};
    assert_memory_equal((uint8_t *)values + 128, fields, sizeof(fields));
    assert_true(i32_at(metadata, 512) == 1 && i32_at(metadata, 516) == 11);
    assert_int_equal(i64_at(metadata, 520), INT64_MAX);
    assert_memory_equal((uint8_t *)metadata + 528, "key", 4);
    assert_memory_equal((uint8_t *)metadata + 640, "\5\0\0\0label", 9);

    rj_counter_store_free(&store, counter, 1, 5000);
    assert_true(i32_at(metadata, 512) == -1 && i64_at(metadata, 520) == 6000);
    assert_zeroed(metadata[1].key.bytes, RJ_COUNTER_KEY_SIZE);
    assert_int_equal(counter->value, 8);
}

static void a_freed_counter_rests_and_scans_pass_over_it(void **state)
{
    (void)state;
    for (int32_t id = 0; id < CAPACITY - 1; id++) {
        assert_ptr_equal(allocate(id), &values[id]);
    }
    assert_null(allocate(0));
    rj_counter_store_free(&store, &values[9], 100, 0);
    rj_counter_store_free(&store, &values[3], 200, 0);
    rj_counter_store_free(&store, NULL, 200, 0);
    assert_int_equal(rj_counters_next(&counters, 2), 4);
    assert_int_equal(rj_counters_find(&counters, 11, 10), 10);
    assert_int_equal(rj_counters_find(&counters, 11, 9), RJ_NO_COUNTER);
    assert_int_equal(rj_counters_find(&counters, 12, 10), RJ_NO_COUNTER);

    assert_int_equal(rj_counter_store_available(&store, RJ_SECOND + 99), 0);
    assert_int_equal(rj_counter_store_available(&store, RJ_SECOND + 100), 1);
    assert_int_equal(rj_counter_store_available(&store, RJ_SECOND + 200), 2);
    values[9].value = 99;
    assert_ptr_equal(allocate(0), &values[9]);
    assert_int_equal(values[9].value, 8);
    assert_ptr_equal(allocate(0), &values[3]);
}

static struct rj_counter *allocate_address(const char *address)
{
    return rj_counter_store_allocate(
        &store, &(struct rj_counter_description){RJ_COUNTER_TYPE_LOCAL_ADDRESS, address,
                                                 (int32_t)strlen(address), rj_text_of(address)});
}

static void an_address_counter_shows_no_other_address_before_its_deadline(void **state)
{
    (void)state;
    for (int32_t id = 0; id < CAPACITY - 1; id++) {
        char address[32];
        snprintf(address, sizeof(address), "10.0.0.1:%d", 1000 + id);
        assert_ptr_equal(allocate_address(address), &values[id]);
        rj_counter_store_free(&store, &values[id], 1, 0);
    }
    assert_null(allocate_address("10.0.0.1:9"));
    assert_int_equal(rj_counter_store_available(&store, 2 * RJ_SECOND), CAPACITY - 1);
    assert_ptr_equal(allocate_address("10.0.0.1:9"), &values[0]);
    assert_zeroed(metadata[0].key.bytes + strlen("10.0.0.1:9"), 8);
}

static void an_address_that_comes_and_goes_keeps_one_counter(void **state)
{
    (void)state;
    for (int i = 0; i < 10 * CAPACITY; i++) {
        assert_ptr_equal(allocate_address("10.0.0.1:9"), &values[0]);
        rj_counter_store_free(&store, &values[0], 1, 0);
    }
    assert_ptr_equal(allocate_address("10.0.0.1:9"), &values[0]);
    assert_ptr_equal(allocate_address("10.0.0.1:9"), &values[1]);
    assert_int_equal(rj_counter_store_available(&store, 2 * RJ_SECOND), CAPACITY - 3);
}

static void keys_and_labels_are_cut_to_fit(void **state)
{
    (void)state;
    char text[500] = "";
    char label[RJ_COUNTER_LABEL_SIZE + 1];
    memset(text, 'x', sizeof(text) - 1);
    rj_counter_store_allocate(&store,
                              &(struct rj_counter_description){1, text, 499, rj_text_of(text)});
    rj_counters_extend_label(&counters, 0, "more");
    assert_int_equal(metadata[0].label_length, RJ_COUNTER_LABEL_SIZE);
    allocate(1);
    rj_counters_extend_label(&counters, 1, text);
    rj_counters_label(&counters, 1, label);
    assert_int_equal(strlen(label), RJ_COUNTER_LABEL_SIZE);
    assert_memory_equal(label, "labelxx", 7);
    assert_zeroed(&metadata[2], sizeof(metadata[2]));

    /* Clients write labels in place. */
    metadata[1].label_length = -5;
    rj_counters_label(&counters, 1, label);
    assert_string_equal(label, "");
    metadata[1].label_length = INT32_MAX;
    rj_counters_label(&counters, 1, label);
    assert_int_equal(strlen(label), RJ_COUNTER_LABEL_SIZE);
}

static void system_counters_have_aerons_ids(void **state)
{
    (void)state;
    char label[RJ_COUNTER_LABEL_SIZE + 1];
    struct rj_statistics statistics = rj_statistics_allocate(&store);
    assert_ptr_equal(&statistics.system[RJ_SYSTEM_ERRORS], &values[15]);
    assert_ptr_equal(&statistics.system[RJ_SYSTEM_UNBLOCKED_COMMANDS], &values[20]);
    assert_true(metadata[20].type == 0 && metadata[20].key.index == 20);
    assert_true(values[20].registration_id == 20 && values[20].owner_id == -1);
    rj_counters_label(&counters, 34, label);
    assert_contains(label, "Aeron software: version=1.49.3");
    assert_true(values[34].value == 0x013103 && values[43].value == 0x010000);
    assert_int_equal(rj_counters_find(&counters, RJ_COUNTER_TYPE_DRIVER, RJ_DRIVER_COMMANDS),
                     rj_counter_id(&counters, &statistics.driver[RJ_DRIVER_COMMANDS]));
}

int run_counter_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_counter_has_aerons_layout, set_up),
        cmocka_unit_test_setup(a_freed_counter_rests_and_scans_pass_over_it, set_up),
        cmocka_unit_test_setup(an_address_counter_shows_no_other_address_before_its_deadline,
                               set_up),
        cmocka_unit_test_setup(an_address_that_comes_and_goes_keeps_one_counter, set_up),
        cmocka_unit_test_setup(keys_and_labels_are_cut_to_fit, set_up),
        cmocka_unit_test_setup(system_counters_have_aerons_ids, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
