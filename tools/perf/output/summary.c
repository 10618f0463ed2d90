#include "tools/perf/output/summary.h"

#include <math.h>
#include <stdlib.h>

#include "tools/perf/output/text.h"

#define MAX_ROUNDS 100
#define OPERAND_SIZE 128

struct formula {
    char operands[2][OPERAND_SIZE];
    char operation; /* 0 if there is one operand */
};

struct sample {
    double value;
    size_t round;
};

static struct formula read_formula(const char *text)
{
    struct formula formula = {0};
    sscanf(text, "%127s %c %127s", formula.operands[0], &formula.operation, formula.operands[1]);
    return formula;
}

static double operand_in(const json_t *round, const char *operand)
{
    char trial[OPERAND_SIZE];
    snprintf(trial, sizeof(trial), "%.*s", (int)strcspn(operand, "."), operand);
    bool has_passed = json_is_true(json_object_get(json_object_get(round, trial), "passed"));
    return has_passed ? perf_get_number(round, operand) : NAN;
}

static int by_value(const void *left, const void *right)
{
    double a = ((const struct sample *)left)->value;
    double b = ((const struct sample *)right)->value;
    return (a > b) - (a < b);
}

/* Returns how many rounds give a value, and sorts those. */
static size_t evaluate(const json_t *rounds, const char *text, struct sample samples[MAX_ROUNDS])
{
    struct formula formula = read_formula(text);
    size_t count = 0;
    for (size_t index = 0; index < json_array_size(rounds) && index < MAX_ROUNDS; index++) {
        const json_t *round = json_array_get(rounds, index);
        double value = operand_in(round, formula.operands[0]);
        if (formula.operation != 0) {
            double other = operand_in(round, formula.operands[1]);
            value = formula.operation == '/' ? value / other : value - other;
        }
        if (isfinite(value)) {
            samples[count++] = (struct sample){value, index};
        }
    }
    qsort(samples, count, sizeof(*samples), by_value);
    return count;
}

static void add_spread(json_t *summary, const json_t *rounds, const char *text)
{
    struct sample samples[MAX_ROUNDS];
    size_t count = text[0] != '\0' ? evaluate(rounds, text, samples) : 0;
    if (count > 0) {
        double median = (samples[(count - 1) / 2].value + samples[count / 2].value) / 2;
        json_object_set_new(summary, text,
                            json_pack("{sfsfsfsi}", "median", median, "min", samples[0].value,
                                      "max", samples[count - 1].value, "rounds", (int)count));
    }
}

json_t *perf_summarise(const json_t *rounds, const char *const *formulas)
{
    json_t *summary = json_object();
    for (; *formulas != NULL; formulas++) {
        struct formula formula = read_formula(*formulas);
        add_spread(summary, rounds, formula.operands[0]);
        add_spread(summary, rounds, formula.operands[1]);
        add_spread(summary, rounds, *formulas);
    }
    return summary;
}

json_t *perf_summary_table(const json_t *summary)
{
    static const char *const columns[] = {"median", "min", "max", "rounds"};
    json_t *table = json_array();
    json_t *heading = perf_add_row(table, "");
    for (size_t column = 0; column < RJ_COUNT_OF(columns); column++) {
        perf_add_cell(heading, columns[column]);
    }
    const char *formula;
    json_t *spread;
    json_object_foreach ((json_t *)summary, formula, spread) {
        json_t *row = perf_add_row(table, formula);
        const char *unit = strchr(formula, '/') != NULL ? "ratio" : formula;
        for (size_t column = 0; column < RJ_COUNT_OF(columns); column++) {
            bool is_count = column + 1 == RJ_COUNT_OF(columns);
            perf_add_cell(
                row,
                perf_format(is_count ? "" : unit, perf_get_number(spread, columns[column])).text);
        }
    }
    return table;
}

json_t *perf_typical_run(const json_t *rounds, const char *trial)
{
    static const char *const fields[] = {"p50_ns", "messages_per_second", "elapsed_ns"};
    for (size_t field = 0; field < RJ_COUNT_OF(fields); field++) {
        char operand[OPERAND_SIZE];
        struct sample samples[MAX_ROUNDS];
        snprintf(operand, sizeof(operand), "%s.%s", trial, fields[field]);
        size_t count = evaluate(rounds, operand, samples);
        if (count > 0) {
            return json_object_get(json_array_get(rounds, samples[count / 2].round), trial);
        }
    }
    return NULL;
}
