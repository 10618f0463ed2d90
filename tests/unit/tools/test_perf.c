/* ramjet-perf's instruments: the histogram, the check of messages, options, and what it writes. */
#include <math.h>

#include "tests/support/check.h"
#include "tools/perf/output/report.h"
#include "tools/perf/output/result.h"
#include "tools/perf/output/summary.h"
#include "tools/perf/output/text.h"
#include "tools/perf/scenarios.h"
#include "tools/perf/site.h"

static struct perf_histogram histogram;
static struct perf_pattern pattern;
static struct perf_checker checker;
static struct perf_options options;
static struct perf_outcome outcome;
static struct rj_fault fault;
static _Alignas(8) uint8_t message[PERF_MAX_LENGTH];
static char written[1 << 16];

static int reset(void **state)
{
    (void)state;
    memset(&histogram, 0, sizeof(histogram));
    memset(&outcome, 0, sizeof(outcome));
    perf_pattern_fill(&pattern);
    checker = (struct perf_checker){.pattern = &pattern};
    return 0;
}

static bool accepts(const char *line)
{
    static char text[256];
    char *words[32];
    int count = 0;
    snprintf(text, sizeof(text), "%s", line);
    for (char *rest = text; rest != NULL;) {
        words[count++] = strsep(&rest, " ");
    }
    perf_options_init(&options);
    return perf_options_parse(&options, count, words, &fault) &&
           perf_options_settle(&options, &fault);
}

static void percentiles_are_exact_for_short_times(void **state)
{
    (void)state;
    assert_int_equal(perf_histogram_percentile(&histogram, 50), 0);
    for (int ns = 1; ns <= 500; ns++) {
        perf_histogram_record(&histogram, ns);
    }
    assert_int_equal(perf_histogram_percentile(&histogram, 0), 1);
    assert_int_equal(perf_histogram_percentile(&histogram, 50), 250);
    assert_int_equal(perf_histogram_percentile(&histogram, 99.8), 499);
    assert_int_equal(perf_histogram_percentile(&histogram, 99.81), 500);
    assert_int_equal(perf_histogram_percentile(&histogram, 100), 500);
}

static void long_times_are_rounded_up_and_never_down(void **state)
{
    for (int64_t ns = 500; ns < 1000 * RJ_SECOND; ns += ns / 7 + 1) {
        reset(state);
        perf_histogram_record(&histogram, ns);
        assert_int_equal(perf_histogram_percentile(&histogram, 50), ns);
        perf_histogram_record(&histogram, INT64_MAX);
        assert_in_range(perf_histogram_percentile(&histogram, 50), ns, ns + ns / 256);
    }
    perf_histogram_record(&histogram, -5);
    assert_int_equal(perf_histogram_percentile(&histogram, 0), 0);
}

static void hgrm_has_the_columns_that_the_plotter_reads(void **state)
{
    (void)state;
    for (int sample = 0; sample < 100; sample++) {
        perf_histogram_record(&histogram, sample < 75 ? 100 : 2000);
    }
    FILE *file = fmemopen(written, sizeof(written), "w");
    perf_histogram_write_hgrm(&histogram, file);
    fclose(file);
    assert_contains(written, "       Value     Percentile TotalCount 1/(1-Percentile)\n\n");
    assert_contains(written, "       0.100 0.500000000000         75           2.00\n");
    assert_contains(written, "       2.000 1.000000000000        100\n");
    assert_contains(written, "#[Mean    =        0.575, StdDeviation   =        0.823]\n");
}

static bool deliver(uint64_t sequence, uint32_t length)
{
    perf_message_write(message, &pattern, sequence, PERF_ECHO, length, 42);
    return perf_check(&checker, message, length);
}

static void gaps_and_repeats_are_counted(void **state)
{
    (void)state;
    assert_true(deliver(0, 32) && deliver(1, 33) && deliver(5, 288));
    assert_int_equal(checker.header.value, 42);
    assert_false(deliver(5, 288) || deliver(3, 32));
    assert_true(deliver(6, PERF_MAX_LENGTH));
    assert_int_equal(checker.tally[PERF_INTACT], 4);
    assert_int_equal(checker.tally[PERF_LOST], 3);
    assert_int_equal(checker.tally[PERF_DISORDERED], 2);
    assert_int_equal(checker.tally[PERF_DAMAGED], 0);
}

static void every_flipped_bit_is_seen(void **state)
{
    (void)state;
    const uint32_t length = 100;
    for (uint32_t bit = 0; bit < length * 8; bit++) {
        checker = (struct perf_checker){.pattern = &pattern};
        perf_message_write(message, &pattern, 0, PERF_DATA, length, 0);
        message[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_false(perf_check(&checker, message, length));
        assert_int_equal(checker.tally[PERF_DAMAGED], 1);
    }
}

static void stale_short_and_zeroed_bytes_are_damage(void **state)
{
    (void)state;
    perf_message_write(message, &pattern, 1, PERF_DATA, 64, 0);
    perf_message_write(message + 64, &pattern, 0, PERF_DATA, 64, 0);
    memcpy(message, message + 64, sizeof(struct perf_header));
    assert_false(perf_check(&checker, message, 64));
    assert_false(perf_check(&checker, message, 31));
    memset(message, 0, 64);
    assert_false(perf_check(&checker, message, 32));
    assert_int_equal(checker.tally[PERF_DAMAGED], 3);
}

static void fragments_are_checked_as_one_message(void **state)
{
    (void)state;
    perf_message_write(message, &pattern, 0, PERF_DATA, 3000, 0);
    assert_false(perf_check(&checker, message, 1376));
    assert_false(perf_check(&checker, message + 1376, 1376));
    assert_true(perf_check(&checker, message + 2752, 248));
    perf_message_write(message, &pattern, 1, PERF_DATA, 3000, 0);
    assert_false(perf_check(&checker, message, 1376));
    assert_false(perf_check(&checker, message + 2752, 248));
    assert_int_equal(checker.tally[PERF_INTACT], 1);
    assert_int_equal(checker.tally[PERF_DAMAGED], 1);
}

static void options_take_units_and_lists(void **state)
{
    (void)state;
    assert_true(accepts(
        "--length=32,1k latency --rate 2.5k,1M --duration 250ms --loss 1% --term-length 16m"));
    assert_int_equal(options.lengths.values[1], 1024);
    assert_int_equal(options.rates.values[0], 2500);
    assert_int_equal(options.rates.values[1], 1000000);
    assert_int_equal(options.duration_ns, 250 * RJ_MILLISECOND);
    assert_int_equal(options.term_length, 16 << 20);
    assert_true(fabs(options.loss - 0.01) < 1e-12);
    assert_true(accepts("latency --driver stock --stock x --deployed --cpus 0,1"));
    assert_int_equal(options.link, PERF_KERNEL);
    assert_true(perf_shares_cpu(&options, PERF_NEAR));
    assert_true(accepts("latency --cpus 0,1"));
    assert_false(perf_shares_cpu(&options, PERF_NEAR));
}

static void bad_options_are_refused_with_the_cure(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"--json", "name a task"},
        {"speed", "no task \"speed\""},
        {"latency --lenght 32", "no option --lenght"},
        {"latency -", "no option -"},
        {"latency --length", "--length needs"},
        {"latency --length 31", "32 to 64k"},
        {"latency --length 32,", "32 to 64k"},
        {"latency --length 32.5", "32 to 64k"},
        {"latency --rate nan", "--rate"},
        {"latency --duration 5x", "500ms"},
        {"latency --link wifi", "af_xdp"},
        {"latency --json=yes", "no value"},
        {"latency -Dfoo", "NAME=VALUE"},
        {"latency --term-length 96k", "powers of two"},
        {"latency --term-length 64k --length 9000", "at most 8192"},
        {"latency --driver stock", "--stock DIR"},
        {"latency --peer 10.0.0.2", "--address"},
        {"latency --destinations 2 --paths 2", "not both"},
        {"throughput --rate 5", "latency --rate"},
        {"floor --length 1377", "one packet"},
        {"floor --link ipc", "DPDK port"},
        {"commands --link ipc", "IPC has no"},
    };
    for (size_t index = 0; index < RJ_COUNT_OF(cases); index++) {
        assert_false(accepts(cases[index][0]));
        assert_contains(fault.text, cases[index][1]);
    }
}

static const char *setting(const struct perf_site *site, const char *name)
{
    for (int index = 0; index < site->settings.count; index++) {
        if (strcmp(site->settings.rows[index].name, name) == 0) {
            return site->settings.rows[index].value;
        }
    }
    return "";
}

static void windows_fit_the_ring_and_the_user_has_the_last_word(void **state)
{
    (void)state;
    static struct perf_site site;
    assert_true(accepts("throughput --destinations 16 --ring 1k -Daeron.mtu.length=a=b"));
    perf_site_configure(&site, &options);
    assert_string_equal(setting(&site, "aeron.rcv.initial.window.length"), "45056");
    assert_string_equal(setting(&site, "aeron.mtu.length"), "a=b");
}

static void every_comparison_names_valid_trials(void **state)
{
    (void)state;
    for (const struct perf_scenario *each = perf_scenarios;
         each < perf_scenarios + perf_scenario_count; each++) {
        char names[256] = " ";
        for (const struct perf_trial *trial = each->trials; trial->name != NULL; trial++) {
            char line[256];
            snprintf(line, sizeof(line), "%s --stock x --jar x", trial->arguments);
            assert_true(accepts(line));
            snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s ", trial->name);
        }
        for (const char *const *formula = each->formulas; *formula != NULL; formula++) {
            const char *last = strrchr(*formula, ' ');
            const char *operands[] = {*formula, last != NULL ? last + 1 : *formula};
            for (size_t index = 0; index < RJ_COUNT_OF(operands); index++) {
                char name[64];
                snprintf(name, sizeof(name), " %.*s ", (int)strcspn(operands[index], "."),
                         operands[index]);
                assert_contains(names, name);
            }
        }
    }
}

static json_t *sample_result(void)
{
    assert_true(accepts("latency"));
    outcome.messages = 1000;
    outcome.elapsed_ns = RJ_SECOND / 2;
    for (int sample = 0; sample < 1000; sample++) {
        perf_histogram_record(&outcome.times, sample < 985 ? 200 : 400);
    }
    return perf_result(&options, &(struct perf_order){PERF_TASK_LATENCY, 288, 2000}, &outcome);
}

static void json_has_the_fixed_fields(void **state)
{
    (void)state;
    json_t *result = sample_result();
    assert_int_equal(json_integer_value(json_object_get(result, "p50_ns")), 200);
    assert_int_equal(json_integer_value(json_object_get(result, "p99_ns")), 400);
    assert_int_equal(json_integer_value(json_object_get(result, "messages_per_second")), 2000);
    assert_int_equal(json_integer_value(json_object_get(result, "bits_per_second")),
                     2000 * 288 * 8);
    assert_true(json_is_true(json_object_get(result, "passed")));
    json_decref(result);
    snprintf(outcome.failure, sizeof(outcome.failure), "bad \xff byte");
    result = sample_result();
    assert_true(json_is_false(json_object_get(result, "passed")));
    assert_string_equal(perf_get_text(result, "failure"), "bad ? byte");
    json_decref(result);
}

static void figures_have_three_digits_and_a_unit(void **state)
{
    (void)state;
    assert_string_equal(perf_format("p50_ns", 460).text, "460 ns");
    assert_string_equal(perf_format("p50_ns", 12940).text, "12.9 µs");
    assert_string_equal(perf_format("p50_ns", 999900).text, "1.00 ms");
    assert_string_equal(perf_format("bits_per_second", 2.05e9).text, "2.05 Gbit/s");
    assert_string_equal(perf_format("memory_bytes", 64 << 20).text, "64 MiB");
    assert_string_equal(perf_format("ratio", 1234.2).text, "1234 x");
    assert_string_equal(perf_format("p50_ns", NAN).text, "-");
}

static void ratios_are_taken_within_a_round_and_skip_failed_runs(void **state)
{
    (void)state;
    static const int times[][2] = {{10, 100}, {40, 120}, {20, 400}, {1, 9999}};
    json_t *rounds = json_array();
    for (size_t index = 0; index < RJ_COUNT_OF(times); index++) {
        json_array_append_new(rounds, json_pack("{s{sbsi}s{sbsi}}", "a", "passed", index < 3,
                                                "p50_ns", times[index][0], "b", "passed", true,
                                                "p50_ns", times[index][1]));
    }
    json_t *summary = perf_summarise(
        rounds, (const char *const[]){"b.p50_ns / a.p50_ns", "c.p50_ns - a.p50_ns", NULL});
    const json_t *ratio = json_object_get(summary, "b.p50_ns / a.p50_ns");
    assert_int_equal(lround(perf_get_number(ratio, "median")), 10);
    assert_int_equal(lround(perf_get_number(ratio, "min")), 3);
    assert_int_equal(lround(perf_get_number(ratio, "max")), 20);
    assert_int_equal(lround(perf_get_number(ratio, "rounds")), 3);
    assert_int_equal(lround(perf_get_number(json_object_get(summary, "b.p50_ns"), "median")), 260);
    assert_null(json_object_get(summary, "c.p50_ns - a.p50_ns"));
    assert_int_equal(lround(perf_get_number(perf_typical_run(rounds, "a"), "p50_ns")), 20);
    json_decref(summary);
    json_decref(rounds);
}

static void the_report_has_both_plots_and_keeps_text_as_text(void **state)
{
    (void)state;
    json_t *result = sample_result();
    perf_set_text(result, "label", "<script>");
    json_t *results = json_pack("[o]", result);
    FILE *file = fmemopen(written, sizeof(written), "w");
    perf_report_section(file, "a & b", NULL, results);
    fclose(file);
    json_decref(results);
    assert_contains(written, "Latency by percentile");
    assert_contains(written, "Latency by rate");
    assert_contains(written, "a &#38; b");
    assert_null(strstr(written, "<script"));
    assert_null(strstr(written, "nan"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(percentiles_are_exact_for_short_times, reset),
        cmocka_unit_test_setup(long_times_are_rounded_up_and_never_down, reset),
        cmocka_unit_test_setup(hgrm_has_the_columns_that_the_plotter_reads, reset),
        cmocka_unit_test_setup(gaps_and_repeats_are_counted, reset),
        cmocka_unit_test_setup(every_flipped_bit_is_seen, reset),
        cmocka_unit_test_setup(stale_short_and_zeroed_bytes_are_damage, reset),
        cmocka_unit_test_setup(fragments_are_checked_as_one_message, reset),
        cmocka_unit_test_setup(options_take_units_and_lists, reset),
        cmocka_unit_test_setup(bad_options_are_refused_with_the_cure, reset),
        cmocka_unit_test_setup(windows_fit_the_ring_and_the_user_has_the_last_word, reset),
        cmocka_unit_test_setup(every_comparison_names_valid_trials, reset),
        cmocka_unit_test_setup(json_has_the_fixed_fields, reset),
        cmocka_unit_test_setup(figures_have_three_digits_and_a_unit, reset),
        cmocka_unit_test_setup(ratios_are_taken_within_a_round_and_skip_failed_runs, reset),
        cmocka_unit_test_setup(the_report_has_both_plots_and_keeps_text_as_text, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
