/*
 * Folds rows into tables indexed by slot, once for each op. A pass before those finds each slot's
 * first row, which says whether the slot is in use and where its keys are.
 */
#include "ops/group/slots.h"

#include "ops/group/numbering.h"
#include "ops/selection.h"

enum {
    WARP_SIZE = 32,
    FAN = 64, /* tables that one work-item joins */
    JOIN_GROUP_SIZE = 64,
};

#define NO_ROW UINT32_MAX

struct slot_tables {
    const struct grouping *grouping;
    const struct device_table *table;
    uint64_t rows;
    struct slots slots;
    struct buffer *constants;
    uint64_t width, count;
    uint64_t stretch; /* rows for each table */
    uint64_t wave;    /* tables to fill between two checkpoints */

    struct buffer *used; /* uint32: the slots in use, once they are known */
    uint64_t used_count;
};

/* Enough tables to fill the device, but not so many that clearing and joining them is the work. */
static void size_tables(const struct run *run, struct slot_tables *tables)
{
    uint64_t rows = tables->rows, units = run->info->units;
    tables->width = round_up(tables->slots.count, 16);
    uint64_t wanted =
        run->gpu_shape ? MIN(units * 32, 32 * MIB / tables->width) : MAX(units * 4, rows >> 21);
    uint64_t least = MAX(run->gpu_shape ? tables->width / 2 : tables->width * 8, 1024);
    tables->stretch = round_up(MAX(divide_up(rows, wanted), least), WARP_SIZE);
    tables->count = divide_up(rows, tables->stretch);
    tables->wave = run->info->is_gpu ? tables->count : units * 4;
}

static struct program *slots_program(struct run *run, const struct grouping *grouping,
                                     const struct fold *fold)
{
    return run_program(run, "group/slots.cl", FOLD_FORMAT "#define GROUP_SIZE %d\n%s",
                       FOLD_ARGUMENTS(fold), WARP_SIZE,
                       fold->op == FOLD_COMBINE ? grouping->combine.source : "");
}

/* The results for the slots in use, or for all before those are known. */
static struct device_column fold_slots(struct run *run, const struct slot_tables *tables,
                                       const struct aggregate *aggregate, size_t pass)
{
    const struct fold *fold = &aggregate->fold;
    const struct device_column *values = &tables->table->columns[aggregate->column];
    struct program *program = slots_program(run, tables->grouping, fold);
    uint64_t listed = tables->used ? tables->used_count : tables->slots.count;
    struct fold_report report = {0};
    struct buffer *reported = run_upload(run, &report, sizeof report);
    struct buffer *folds =
        run_alloc(run, tables->count * tables->width * fold->words * sizeof(uint64_t));
    struct device_column results = fold_alloc_results(run, aggregate->name, fold, values, listed);

    for (uint64_t first = 0; first < tables->count; first += tables->wave) {
        double done = (double)pass + (double)first / (double)tables->count;
        if (!run_checkpoint(run, done / (double)(tables->grouping->aggregate_count + 1)))
            return results;
        run_launch(run, program, "fold_stretches", MIN(tables->wave, tables->count - first),
                   run->gpu_shape ? WARP_SIZE : 1, arg_buffer(tables->slots.of_rows),
                   arg_u32(tables->slots.lowest), arg_buffer(values->buffer), arg_u64(tables->rows),
                   arg_u64(tables->stretch), arg_u32(first), arg_buffer(folds),
                   arg_u32(tables->width), arg_buffer(tables->constants));
    }
    for (uint64_t step = 1, joins = 0; joins != 1; step *= FAN) {
        joins = divide_up(tables->count, step * FAN);
        run_launch(run, program, "join_tables", divide_up(joins * listed, JOIN_GROUP_SIZE),
                   JOIN_GROUP_SIZE, arg_buffer(folds), arg_u32(tables->width),
                   arg_u32(tables->count), arg_u32(step), arg_u32(FAN), arg_buffer(tables->used),
                   arg_u32(listed), arg_buffer(joins == 1 ? results.buffer : NULL),
                   arg_buffer(reported), arg_buffer(tables->constants));
    }
    if (run_read(run, reported, 0, sizeof report, &report) && report.overflowed)
        fold_overflowed(fold, &run->error);
    run_release(run, folds);
    run_release(run, reported);
    return results;
}

/* Lists the slots in use, and returns their first rows. */
static struct device_column find_used_slots(struct run *run, struct slot_tables *tables)
{
    uint64_t count = tables->slots.count;
    struct aggregate first_row = {
        .fold = fold_plan(FOLD_FIRST_ROW, &tables->table->columns[0].info, false)};
    uint32_t *rows = run_host_alloc(run, count, sizeof *rows);
    uint32_t *used = run_host_alloc(run, count, sizeof *used);
    struct device_column first_rows = fold_slots(run, tables, &first_row, 0);
    if (!run_read(run, first_rows.buffer, 0, count * sizeof *rows, rows))
        return first_rows;
    for (uint32_t slot = 0; slot < count; slot++) {
        if (rows[slot] != NO_ROW) {
            rows[tables->used_count] = rows[slot];
            used[tables->used_count++] = slot;
        }
    }
    tables->used = run_upload(run, used, tables->used_count * sizeof *used);
    first_rows.info.rows = tables->used_count;
    run_write(run, first_rows.buffer, 0, tables->used_count * sizeof *rows, rows);
    return first_rows;
}

bool group_in_slots(struct run *run, const struct grouping *grouping,
                    const struct device_table *table, struct device_table *groups)
{
    struct slot_tables tables = {.grouping = grouping, .table = table, .rows = table_rows(table)};
    if (!slots_number(run, grouping, table, &tables.slots))
        return false;
    tables.constants = pairwise_constants(run, &grouping->combine);
    size_tables(run, &tables);

    struct device_column first_rows = find_used_slots(run, &tables);
    *groups = gather_table(run, table, grouping->key_count, &first_rows);
    for (size_t i = 0; i < grouping->aggregate_count; i++)
        table_add(groups, fold_slots(run, &tables, &grouping->aggregates[i], i + 1));
    column_release(run, &first_rows);
    run_release(run, tables.used);
    run_release(run, tables.constants);
    run_release(run, tables.slots.of_rows);
    return run_ok(run);
}
