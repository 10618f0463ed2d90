#include "dpdk_driver/state/state.h"

#include <stdlib.h>

#include "dpdk_driver/base/allocate.h"

#define NO_CELL (-1)
#define ALIVE INT64_MAX

bool rj_state_init(struct rj_state *state, const struct rj_state_file *file)
{
    *state = (struct rj_state){.file = *file, .free_cells = NO_CELL, .dying_cells = NO_CELL};
    rj_list_init(&state->changed);
    if (!rj_state_is_kept(state)) {
        return true;
    }
    state->links = rj_allocate((size_t)file->identity.cell_count * sizeof(*state->links));
    state->buffer = rj_allocate(RJ_LONGEST_RECORD);
    return state->links != NULL && state->buffer != NULL;
}

void rj_state_destroy(struct rj_state *state)
{
    free(state->links);
    free(state->buffer);
}

void rj_state_enter(struct rj_state *state, struct rj_saved *saved, int32_t kind)
{
    if (rj_state_is_kept(state)) {
        *saved = (struct rj_saved){.order = ++state->last_order, .kind = kind, .cell = NO_CELL};
        rj_list_append(&state->changed, &saved->changed_link);
        state->has_changed = true;
    }
}

void rj_state_touch(struct rj_state *state, struct rj_saved *saved)
{
    if (saved->order != 0 && rj_list_is_empty(&saved->changed_link)) {
        rj_list_append(&state->changed, &saved->changed_link);
        state->has_changed = true;
    }
}

static void push(struct rj_state *state, int32_t *list, int32_t cell)
{
    state->links[cell] = *list;
    *list = cell;
}

/* The file learns of it at the commit, so a driver that is taken apart leaves its records alone. */
static void condemn(struct rj_state *state, struct rj_saved *saved)
{
    if (saved->cell != NO_CELL) {
        state->commit.record_sum -= saved->checksum;
    }
    while (saved->cell != NO_CELL) {
        int32_t cell = saved->cell;
        saved->cell = state->links[cell];
        push(state, &state->dying_cells, cell);
    }
}

void rj_state_forget(struct rj_state *state, struct rj_saved *saved)
{
    if (saved->order != 0) {
        state->has_changed = true;
        condemn(state, saved);
        rj_list_remove(&saved->changed_link);
        saved->order = 0;
    }
}

static int32_t cells_for(int32_t length)
{
    return (int32_t)rj_max(1, (length + RJ_STATE_CELL_PAYLOAD - 1) / RJ_STATE_CELL_PAYLOAD);
}

static int32_t take_cell(struct rj_state *state)
{
    int32_t cell = state->free_cells;
    state->used++;
    if (cell != NO_CELL) {
        state->free_cells = state->links[cell];
        return cell;
    }
    rj_state_file_order(&state->file);
    state->file.header->extent = state->extent + 1;
    return state->extent++;
}

static uint32_t checksum_of(const struct rj_state_record *record)
{
    const int64_t head[] = {record->order, record->kind, record->length};
    return rj_state_checksum(record->bytes, (size_t)record->length,
                             rj_state_checksum(head, sizeof(head), RJ_STATE_VERSION));
}

/* From its last cell to its first. A cell's birth is stored first, which hides what follows. */
static void write_record(struct rj_state *state, struct rj_saved *saved, int32_t length)
{
    saved->checksum = checksum_of(
        &(struct rj_state_record){saved->order, saved->kind, length, .bytes = state->buffer});
    state->commit.record_sum += saved->checksum;
    for (int32_t part = cells_for(length) - 1; part >= 0; part--) {
        int32_t next = saved->cell;
        int32_t offset = part * RJ_STATE_CELL_PAYLOAD;
        push(state, &saved->cell, take_cell(state));
        struct rj_state_cell *cell = &state->file.cells[saved->cell];
        rj_state_file_order(&state->file);
        cell->born = part == 0 ? state->commit.transaction : 0;
        rj_state_file_order(&state->file);
        cell->died = ALIVE;
        cell->order = saved->order;
        cell->kind = saved->kind;
        cell->length = length;
        cell->checksum = saved->checksum;
        cell->next = next;
        memcpy(cell->payload, state->buffer + offset,
               (size_t)rj_min(length - offset, RJ_STATE_CELL_PAYLOAD));
    }
}

bool rj_state_commit(struct rj_state *state, int64_t command_head, rj_state_encoder *encode,
                     void *context)
{
    struct rj_state_commit *commit = &state->commit;
    commit->transaction++;
    RJ_LIST_EACH (saved, &state->changed, struct rj_saved, changed_link) {
        struct rj_codec codec = {.output = state->buffer};
        encode(context, saved, &codec);
        condemn(state, saved);
        if (state->used + cells_for((int32_t)codec.offset) > state->file.identity.cell_count) {
            break;
        }
        write_record(state, saved, (int32_t)codec.offset);
        rj_list_remove(&saved->changed_link);
    }
    bool has_freed = state->dying_cells != NO_CELL;
    while (state->dying_cells != NO_CELL) {
        int32_t cell = state->dying_cells;
        state->dying_cells = state->links[cell];
        rj_state_file_order(&state->file);
        state->file.cells[cell].died = commit->transaction;
        push(state, &state->free_cells, cell);
        state->used--;
    }
    commit->command_head = command_head;
    commit->is_incomplete = !rj_list_is_empty(&state->changed);
    commit->checksum = RJ_STATE_CHECKSUM_OF(commit);
    rj_state_file_order(&state->file);
    state->file.header->commits[commit->transaction & 1] = *commit;
    rj_state_file_order(&state->file);
    rj_store_release(&state->file.header->transaction, commit->transaction);
    rj_state_file_order(&state->file);
    state->has_changed = commit->is_incomplete && has_freed;
    return !commit->is_incomplete;
}

static int32_t extent_of(const struct rj_state_file *file)
{
    return (int32_t)rj_max(
        0, rj_min(rj_load_relaxed(&file->header->extent), file->identity.cell_count));
}

/* `budget` is how many cells are not yet part of any record, which bounds the copies. */
static bool gather(const struct rj_state_file *file, struct rj_state_record *record,
                   int32_t *budget, uint32_t checksum, struct rj_fault *fault)
{
    if (record->length < 0 || record->length > RJ_LONGEST_RECORD ||
        (*budget -= cells_for(record->length)) < 0) {
        return rj_fail_damaged(fault, "a record has an impossible length");
    }
    if ((record->bytes = rj_allocate((size_t)record->length + 1)) == NULL) {
        return rj_fail_memory(fault);
    }
    int32_t cell = record->cell;
    for (int32_t offset = 0;
         offset < record->length && cell >= 0 && cell < file->identity.cell_count;
         offset += RJ_STATE_CELL_PAYLOAD) {
        memcpy(record->bytes + offset, file->cells[cell].payload,
               (size_t)rj_min(record->length - offset, RJ_STATE_CELL_PAYLOAD));
        cell = rj_load_relaxed(&file->cells[cell].next);
    }
    if (checksum_of(record) != checksum) {
        free(record->bytes);
        return rj_fail_damaged(fault, "a record has the wrong checksum");
    }
    return true;
}

static int compare(const void *first, const void *second)
{
    const struct rj_state_record *a = first;
    const struct rj_state_record *b = second;
    return a->kind != b->kind ? (a->kind > b->kind) - (a->kind < b->kind)
                              : (a->order > b->order) - (a->order < b->order);
}

bool rj_state_read(const struct rj_state_file *file, bool is_live, struct rj_state_records *records,
                   struct rj_fault *fault)
{
    int64_t transaction = rj_load_acquire(&file->header->transaction);
    int32_t extent = extent_of(file);
    int32_t budget = extent;
    uint64_t sum = 0;
    *records =
        (struct rj_state_records){file->header->commits[transaction & 1],
                                  rj_allocate((size_t)(extent + 1) * sizeof(*records->rows))};
    const struct rj_state_commit *commit = &records->commit;
    if (records->rows == NULL) {
        return rj_fail_memory(fault);
    }
    if (!is_live && (commit->transaction != transaction || transaction < 0 ||
                     transaction > ALIVE / 2 || commit->checksum != RJ_STATE_CHECKSUM_OF(commit))) {
        return rj_fail_damaged(fault, "its last commit is wrong");
    }
    if (commit->is_incomplete) {
        return rj_fail(fault, RJ_FAULT_GENERIC,
                       RJ_STATE_FILE
                       " was too full to hold everything; raise ramjet.resume.length");
    }
    for (int32_t index = 0; index < extent; index++) {
        const struct rj_state_cell *cell = &file->cells[index];
        if (cell->born <= 0 || cell->born > transaction || cell->died <= transaction) {
            continue;
        }
        struct rj_state_record record = {cell->order, cell->kind, rj_load_relaxed(&cell->length),
                                         index};
        uint32_t checksum = cell->checksum;
        if (gather(file, &record, &budget, checksum, fault)) {
            records->rows[records->count++] = record;
            sum += checksum;
        } else if (!is_live) {
            return false;
        }
    }
    qsort(records->rows, (size_t)records->count, sizeof(*records->rows), compare);
    return is_live || sum == commit->record_sum || rj_fail_damaged(fault, "a record is missing");
}

void rj_state_records_free(struct rj_state_records *records)
{
    for (int32_t index = 0; index < records->count; index++) {
        free(records->rows[index].bytes);
    }
    free(records->rows);
    *records = (struct rj_state_records){0};
}

void rj_state_supersede(struct rj_state *state, const struct rj_state_records *records)
{
    struct rj_state_cell *cells = state->file.cells;
    state->commit.transaction = records->commit.transaction;
    state->has_changed = true;
    state->extent = extent_of(&state->file);
    for (int32_t index = 0; index < records->count; index++) {
        const struct rj_state_record *record = &records->rows[index];
        int32_t cell = record->cell;
        for (int32_t left = cells_for(record->length);
             left > 0 && cell >= 0 && cell < state->extent;
             left--, cell = rj_load_relaxed(&cells[cell].next)) {
            state->links[cell] = true;
        }
    }
    for (int32_t cell = state->extent - 1; cell >= 0; cell--) {
        bool is_used = state->links[cell];
        /* Or the first commit would make it count. */
        if (!is_used && cells[cell].born > state->commit.transaction) {
            rj_state_file_order(&state->file);
            cells[cell].born = 0;
        }
        push(state, is_used ? &state->dying_cells : &state->free_cells, cell);
        state->used += is_used;
    }
}
