/*
 * Folds rows into tables indexed by slot, once for each op. A pass before those finds each slot's
 * first row, which says whether the slot is in use and where its keys are.
 */
#include "kinds/reduce_by_key/slots.h"

enum {
    WARP_SIZE = 32,
    FAN = 64, /* tables that one work-item joins */
    JOIN_GROUP_SIZE = 64,
};

#define NO_ROW UINT32_MAX

struct tables {
    const struct plan *plan;
    const struct rows *rows;
    const struct slots *slots;
    struct buffer *constants;
    uint64_t width, count;
    uint64_t stretch; /* rows for each table */
    uint64_t wave;    /* tables to fill between two checkpoints */

    struct buffer *used; /* uint32: the slots in use, once they are known */
    uint64_t used_count;
};

/* Enough tables to fill the device, but not so many that clearing and joining them is the work. */
static void size_tables(const struct run *run, struct tables *tables)
{
    uint64_t rows = tables->rows->count, units = run->info->units;
    tables->width = round_up(tables->slots->count, 16);
    uint64_t wanted =
        run->gpu_shape ? MIN(units * 32, 32 * MIB / tables->width) : MAX(units * 4, rows >> 21);
    uint64_t least = MAX(run->gpu_shape ? tables->width / 2 : tables->width * 8, 1024);
    tables->stretch = round_up(MAX(divide_up(rows, wanted), least), WARP_SIZE);
    tables->count = divide_up(rows, tables->stretch);
    tables->wave = run->info->is_gpu ? tables->count : units * 4;
}

static struct program *slots_program(struct run *run, const struct plan *plan,
                                     const struct fold *fold)
{
    return run_program(run, "reduce_by_key/slots.cl", FOLD_FORMAT "#define GROUP_SIZE %d\n%s",
                       FOLD_ARGUMENTS(fold), WARP_SIZE,
                       fold->op == FOLD_COMBINE ? plan->combine_source : "");
}

/* The results for the slots in use, or for all before those are known. */
static struct buffer *fold_slots(struct run *run, const struct tables *tables,
                                 const struct fold *fold, size_t pass)
{
    const struct plan *plan = tables->plan;
    struct program *program = slots_program(run, plan, fold);
    uint64_t listed = tables->used ? tables->used_count : tables->slots->count;
    struct fold_report report = {0};
    struct buffer *reported = run_upload(run, &report, sizeof report);
    struct buffer *folds =
        run_alloc(run, tables->count * tables->width * fold->words * sizeof(uint64_t));
    struct buffer *results = run_alloc(run, listed * dtype_size(fold->result));

    for (uint64_t first = 0; first < tables->count; first += tables->wave) {
        double done = (double)pass + (double)first / (double)tables->count;
        if (!run_checkpoint(run, done / (double)(plan->fold_count + 1)))
            return NULL;
        run_launch(run, program, "fold_stretches", MIN(tables->wave, tables->count - first),
                   run->gpu_shape ? WARP_SIZE : 1, arg_buffer(tables->slots->of_rows),
                   arg_u32(tables->slots->lowest), arg_buffer(rows_values(plan, tables->rows)),
                   arg_u64(tables->rows->count), arg_u64(tables->stretch), arg_u32(first),
                   arg_buffer(folds), arg_u32(tables->width), arg_buffer(tables->constants));
    }
    for (uint64_t step = 1, joins = 0; joins != 1; step *= FAN) {
        joins = divide_up(tables->count, step * FAN);
        run_launch(run, program, "join_tables", divide_up(joins * listed, JOIN_GROUP_SIZE),
                   JOIN_GROUP_SIZE, arg_buffer(folds), arg_u32(tables->width),
                   arg_u32(tables->count), arg_u32(step), arg_u32(FAN), arg_buffer(tables->used),
                   arg_u32(listed), arg_buffer(joins == 1 ? results : NULL), arg_buffer(reported),
                   arg_buffer(tables->constants));
    }
    if (run_read(run, reported, 0, sizeof report, &report) && report.overflowed)
        fold_overflowed(fold, &run->error);
    run_release(run, folds);
    run_release(run, reported);
    return results;
}

/* Lists the slots in use, and returns their first rows. */
static struct buffer *find_used_slots(struct run *run, struct tables *tables)
{
    uint64_t count = tables->slots->count;
    struct fold first_row = fold_plan(FOLD_FIRST_ROW, &tables->plan->columns[0]->info, false);
    uint32_t *rows = run_host_alloc(run, count, sizeof *rows);
    uint32_t *used = run_host_alloc(run, count, sizeof *used);
    if (!run_read(run, fold_slots(run, tables, &first_row, 0), 0, count * sizeof *rows, rows))
        return NULL;
    for (uint32_t slot = 0; slot < count; slot++) {
        if (rows[slot] != NO_ROW) {
            rows[tables->used_count] = rows[slot];
            used[tables->used_count++] = slot;
        }
    }
    tables->used = run_upload(run, used, tables->used_count * sizeof *used);
    return run_upload(run, rows, tables->used_count * sizeof *rows);
}

bool slots_fold(struct run *run, struct job *job, const struct rows *rows,
                const struct slots *slots)
{
    const struct plan *plan = job->plan;
    struct tables tables = {.plan = plan,
                            .rows = rows,
                            .slots = slots,
                            .constants = plan_constants(run, plan->combine)};
    struct buffer *results[PLAN_MAX_FOLDS] = {0};
    size_tables(run, &tables);
    struct buffer *first_rows = find_used_slots(run, &tables);
    for (size_t i = 0; i < plan->fold_count; i++)
        results[i] = fold_slots(run, &tables, &plan->folds[i], i + 1);

    struct outputs outputs = plan_open_outputs(run, job);
    rows_output_keys(run, plan, rows, first_rows, tables.used_count, &outputs);
    for (size_t i = 0; i < plan->fold_count; i++)
        output_append_buffer(run, outputs.folds[i], results[i], 0, tables.used_count);
    return run_ok(run);
}
