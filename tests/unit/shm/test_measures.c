#include "shm/measures.h"
#include "tests/unit/shm/groups.h"

#define LEGS 2
#define DESTINATIONS 3

static _Alignas(struct rj_measures) uint8_t memory[4096];

static int set_up(void **state)
{
    memset(memory, 0, sizeof(memory));
    *state = rj_measures_format(memory, LEGS, DESTINATIONS);
    return 0;
}

static void a_row_is_read_whole_or_not_at_all(void **state)
{
    struct rj_measures *measures = *state;
    struct rj_measure_writer writer = rj_measure_writer_of(measures, &measures->destinations);
    rj_measure_write(&writer, 1, &(struct rj_measure){.channel_id = 5, .destination.naks = 9});
    const struct rj_measure_row *rows;
    assert_int_equal(rj_measures_rows(measures, sizeof(memory), &measures->legs, &rows), 0);
    assert_int_equal(rj_measures_rows(measures, sizeof(memory), writer.table, &rows), 2);
    assert_ptr_equal(rows, &measures->rows[LEGS]);
    struct rj_measure measure;
    assert_false(rj_measure_read(&rows[0], &measure));
    assert_true(rj_measure_read(&rows[1], &measure) && measure.destination.naks == 9);
    writer.rows[1].writes++;
    assert_false(rj_measure_read(&rows[1], &measure));
    rj_measure_write(&writer, 1, &(struct rj_measure){.channel_id = 6});
    assert_true(rj_measure_read(&rows[1], &measure) && measure.channel_id == 6);
}

static void a_damaged_or_foreign_file_leads_nowhere_outside(void **state)
{
    struct rj_measures *measures = *state;
    int64_t length = rj_measures_length(LEGS, DESTINATIONS);
    assert_ptr_equal(rj_measures_attach(memory, length), measures);
    assert_null(rj_measures_attach(memory, sizeof(*measures) - 1));
    static const int32_t junk[][2] = {{-1, 1}, {0, -1}, {3, 3}, {INT32_MAX, INT32_MAX}};
    for (size_t index = 0; index < RJ_COUNT_OF(junk); index++) {
        measures->legs = (struct rj_measure_table){junk[index][0], .extent = junk[index][1]};
        const struct rj_measure_row *rows;
        assert_int_equal(rj_measures_rows(measures, length, &measures->legs, &rows), 0);
    }
    measures->version++;
    assert_null(rj_measures_attach(memory, length));
}

int run_measures_tests(void)
{
    const struct CMUnitTest measures[] = {
        cmocka_unit_test_setup(a_row_is_read_whole_or_not_at_all, set_up),
        cmocka_unit_test_setup(a_damaged_or_foreign_file_leads_nowhere_outside, set_up),
    };
    return cmocka_run_group_tests(measures, NULL, NULL);
}
