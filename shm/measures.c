#include "shm/measures.h"

#include <sched.h>
#include <string.h>

#include "shm/invariant.h"

#define READ_ATTEMPTS 100

_Static_assert(sizeof(struct rj_measure) == sizeof((struct rj_measure_row){0}.words),
               "a measure is copied in words");

int64_t rj_measures_length(int32_t legs, int32_t destinations)
{
    return (int64_t)sizeof(struct rj_measures) +
           ((int64_t)legs + destinations) * (int64_t)sizeof(struct rj_measure_row);
}

struct rj_measures *rj_measures_format(void *memory, int32_t legs, int32_t destinations)
{
    struct rj_measures *measures = memory;
    measures->legs.capacity = legs;
    measures->destinations.first = legs;
    measures->destinations.capacity = destinations;
    rj_store_release(&measures->version, RJ_MEASURES_VERSION);
    return measures;
}

const struct rj_measures *rj_measures_attach(const void *memory, int64_t length)
{
    const struct rj_measures *measures = memory;
    /* Pairs with the release in rj_measures_format(). */
    bool is_ready = length >= rj_measures_length(0, 0) &&
                    rj_load_acquire(&measures->version) == RJ_MEASURES_VERSION;
    return is_ready ? measures : NULL;
}

int32_t rj_measures_rows(const struct rj_measures *measures, int64_t length,
                         const struct rj_measure_table *table, const struct rj_measure_row **rows)
{
    int32_t first = rj_load_relaxed(&table->first);
    int32_t extent = rj_load_relaxed(&table->extent);
    bool is_sound = first >= 0 && extent >= 0 && rj_measures_length(first, extent) <= length;
    *rows = &measures->rows[is_sound ? first : 0];
    return is_sound ? extent : 0;
}

bool rj_measure_read(const struct rj_measure_row *row, struct rj_measure *measure)
{
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        struct rj_measure_row copy;
        /* These two pair with the last and the first release in rj_measure_write(). */
        uint64_t writes = rj_load_acquire(&row->writes);
        for (size_t word = 0; word < RJ_COUNT_OF(copy.words); word++) {
            copy.words[word] = rj_load_relaxed(&row->words[word]);
        }
        rj_fence_acquire();
        if (writes % 2 == 0 && writes == rj_load_relaxed(&row->writes)) {
            memcpy(measure, copy.words, sizeof(*measure));
            return measure->channel_id != 0;
        }
        sched_yield();
    }
    return false;
}

struct rj_measure_writer rj_measure_writer_of(struct rj_measures *measures,
                                              struct rj_measure_table *table)
{
    return (struct rj_measure_writer){table, &measures->rows[table->first], table->capacity, 0};
}

void rj_measure_write(struct rj_measure_writer *writer, int32_t index,
                      const struct rj_measure *measure)
{
    RJ_ASSERT(index >= 0 && index < writer->capacity);
    struct rj_measure_row *row = &writer->rows[index];
    struct rj_measure_row copy;
    memcpy(copy.words, measure, sizeof(*measure));
    uint64_t writes = rj_load_relaxed(&row->writes) | 1;
    rj_store_relaxed(&row->writes, writes);
    rj_fence_release();
    for (size_t word = 0; word < RJ_COUNT_OF(copy.words); word++) {
        rj_store_relaxed(&row->words[word], copy.words[word]);
    }
    rj_store_release(&row->writes, writes + 1);
    if (index >= writer->extent) {
        writer->extent = index + 1;
        rj_store_relaxed(&writer->table->extent, writer->extent);
    }
}

void rj_measure_refuse(const struct rj_measure_writer *writer)
{
    rj_fetch_add(&writer->table->refusals, 1);
}
