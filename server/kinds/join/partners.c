/*
 * The result takes b's rows in no order, so b cannot come to the device in slices for that. If it
 * does not fit there whole, it is far: the device still matches the rows, and the host fetches
 * those that it names. Either way the time follows the rows that go in and come out.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kinds/join/join.h"
#include "ops/join/take.h"

struct b_column {
    struct device_column near; /* without a buffer if it is far */
    const char *rows;
    const uint8_t *validity;
};

static bool is_needed(const struct joiner *join, size_t column)
{
    const struct join_column *each = &join->plan->columns[column];
    return !each->sources[SIDE_A] && steps_want_output(join->job, each->name);
}

/* A third of the memory is left for the slices. */
static uint64_t room_for_b(const struct joiner *join)
{
    return run_memory_left(join->run) / 3 * 2;
}

static bool can_sort_b(const struct joiner *join)
{
    uint64_t rows = join->plan->rows[SIDE_B];
    uint64_t bytes = rows * PARTNERS_SORT_BYTES + join->index.rows * PARTNERS_GROUP_BYTES;
    return bytes <= room_for_b(join) && rows * sizeof(uint32_t) <= join->run->info->largest_buffer;
}

static void mark_groups(struct joiner *join)
{
    struct run *run = join->run;
    join->partners = partners_none(run, &join->index);
    struct slicer slicer = join_slicer(join, SIDE_B);
    while (slicer_next(run, &slicer)) {
        struct device_column groups = join_find_groups(join, SIDE_B, &slicer);
        partners_mark(run, &join->partners, &groups);
        column_release(run, &groups);
    }
}

static void list_near(struct joiner *join)
{
    struct run *run = join->run;
    struct device_column all = column_alloc(run, NULL, DTYPE_UINT32, join->plan->rows[SIDE_B]);
    struct slicer slicer = join_slicer(join, SIDE_B);
    while (slicer_next(run, &slicer)) {
        struct device_column groups = join_find_groups(join, SIDE_B, &slicer);
        run_copy(run, all.buffer, slicer.first * sizeof(uint32_t), groups.buffer, 0,
                 column_data_bytes(&groups.info));
        column_release(run, &groups);
    }
    join->partners = partners_list(run, &join->index, &all);
    column_release(run, &all);
}

/* A counting sort. */
static void deal_members(struct joiner *join, const uint32_t *groups)
{
    struct run *run = join->run;
    uint64_t rows = join->plan->rows[SIDE_B], group_count = join->index.rows, members = 0;
    uint32_t *counts = run_host_alloc(run, group_count, sizeof *counts);
    uint32_t *starts = run_host_alloc(run, group_count, sizeof *starts);
    if (!run_ok(run))
        return;
    for (uint64_t row = 0; row < rows; row++) {
        if (groups[row] != JOIN_NONE)
            counts[groups[row]]++;
    }
    for (uint64_t group = 0; group < group_count; group++)
        starts[group] = (uint32_t)(members += counts[group]);
    join->far_members = run_host_alloc(run, members, sizeof *join->far_members);
    for (uint64_t row = rows; join->far_members && row-- > 0;) {
        if (groups[row] != JOIN_NONE)
            join->far_members[--starts[groups[row]]] = (uint32_t)row;
        if (row % (16 * MIB) == 0 && !run_checkpoint(run, 1))
            return;
    }
    join->partners.counts = run_upload(run, counts, group_count * sizeof *counts);
    join->partners.starts = run_upload(run, starts, group_count * sizeof *starts);
}

static void list_far(struct joiner *join)
{
    struct run *run = join->run;
    uint32_t *all = run_host_alloc(run, join->plan->rows[SIDE_B], sizeof *all);
    struct slicer slicer = join_slicer(join, SIDE_B);
    while (slicer_next(run, &slicer)) {
        struct device_column groups = join_find_groups(join, SIDE_B, &slicer);
        run_read(run, groups.buffer, 0, column_data_bytes(&groups.info), all + slicer.first);
        column_release(run, &groups);
    }
    if (all)
        deal_members(join, all);
}

static void open_column(struct joiner *join, struct input *input, uint64_t *room,
                        struct b_column *column)
{
    struct run *run = join->run;
    uint64_t rows = input->info.rows, size = dtype_size(input->info.dtype);
    uint64_t bytes = rows * (size + column_has_validity(&input->info));
    if (!join->far_members && bytes <= *room && rows * size <= run->info->largest_buffer) {
        *room -= bytes;
        column->near = input_load(run, input, 0, rows);
        return;
    }
    join->has_far_columns = true;
    column->rows = input_rows(run, input, 0, rows);
    column->validity = input_validity(run, input);
    run_checkpoint(run, 1);
}

bool join_find_partners(struct joiner *join)
{
    const struct join_plan *plan = join->plan;
    if (!join_takes_from_b(plan)) {
        if (plan->indexed == SIDE_A)
            mark_groups(join);
        return run_ok(join->run);
    }
    if (plan->indexed == SIDE_A || join->index.has_repeats)
        (can_sort_b(join) ? list_near : list_far)(join);

    join->b_columns = run_host_alloc(join->run, plan->column_count, sizeof *join->b_columns);
    uint64_t room = room_for_b(join);
    run_pause_clock(join->run);
    for (size_t i = 0; i < plan->column_count && run_ok(join->run); i++) {
        if (is_needed(join, i))
            open_column(join, plan->columns[i].sources[SIDE_B], &room, &join->b_columns[i]);
    }
    return run_ok(join->run);
}

bool join_locate_partners(const struct joiner *join, const struct device_column *partners,
                          uint32_t **far_rows)
{
    uint64_t count = partners->info.rows;
    *far_rows = NULL;
    if (!join->has_far_columns)
        return run_ok(join->run);
    uint32_t *rows = *far_rows = malloc(count * sizeof *rows + 1);
    if (!rows)
        return error_memory(&join->run->error);
    if (!run_read(join->run, partners->buffer, 0, count * sizeof *rows, rows))
        return false;
    for (uint64_t i = 0; join->far_members && i < count; i++)
        rows[i] = rows[i] == JOIN_NONE ? JOIN_NONE : join->far_members[rows[i]];
    return true;
}

static struct device_column fetch_far(struct run *run, struct input *input,
                                      const struct b_column *far, const uint32_t *rows,
                                      uint64_t count, bool has_gaps)
{
    enum dtype dtype = input->info.dtype;
    size_t size = dtype_size(dtype);
    struct device_column column = {.info = input->info};
    column.info.rows = count;
    column.info.sorted = false;
    column.info.missing = has_gaps || input->info.missing > 0 ? count : 0;
    column.words = dtype == DTYPE_TEXT ? input_dictionary(run, input) : NULL;
    char *elements = calloc(count + 1, size + 1);
    if (!elements) {
        error_memory(&run->error);
        return column;
    }
    char *present = elements + count * size;
    for (uint64_t i = 0; i < count; i++) {
        if (rows[i] != JOIN_NONE) {
            memcpy(elements + i * size, far->rows + rows[i] * size, size);
            present[i] = (char)(!far->validity || validity_has(far->validity, rows[i]));
        } else if (dtype_is_float(dtype)) {
            dtype_store(dtype, elements, i, (union scalar){.f = NAN});
        }
    }
    column.buffer = run_upload(run, elements, count * size);
    if (column_has_validity(&column.info))
        column.present = run_upload(run, present, count);
    free(elements);
    return column;
}

struct device_column join_take_from_b(const struct joiner *join, size_t column,
                                      const struct device_column *partners,
                                      const uint32_t *far_rows, bool has_gaps)
{
    struct run *run = join->run;
    const struct b_column *source = &join->b_columns[column];
    if (source->near.buffer)
        return join_take(run, &source->near, partners, has_gaps);
    struct device_column every_row = {.info.rows = partners->info.rows};
    struct device_column taken = fetch_far(run, join->plan->columns[column].sources[SIDE_B], source,
                                           far_rows, partners->info.rows, has_gaps);
    column_replace(run, &taken, join_take(run, &taken, &every_row, false));
    return taken;
}
