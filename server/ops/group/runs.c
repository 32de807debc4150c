/*
 * Every slice but the last is folded in whole blocks, and hands the next its last keys and each
 * aggregate's exact fold of the run that is still open. So the kernel joins the same values in the
 * same brackets however the table is sliced.
 *
 * The kernel compares one plain key itself. Several keys, or `same_key`, are first turned to marks.
 */
#include "ops/group/runs.h"

#include "ops/lookback.h"
#include "ops/order.h"
#include "ops/selection.h"

struct runs runs_begin(struct run *run, const struct grouping *grouping, enum dtype first_key)
{
    struct runs runs = {
        .grouping = grouping,
        .marked = grouping->key_count > 1 || grouping->same_key.expression,
        .same_key_constants = pairwise_constants(run, &grouping->same_key),
        .combine_constants = pairwise_constants(run, &grouping->combine),
    };
    enum dtype key = runs.marked ? DTYPE_UINT8 : first_key;
    const char *key_type =
        dtype_is_float(key) ? dtype_opencl_name(key) : order_bits_name(dtype_size(key));
    size_t label_size = runs.marked ? sizeof(uint32_t) : dtype_size(key);
    runs.tiling = fold_tiling(run, label_size + sizeof(union scalar));
    for (size_t i = 0; i < grouping->aggregate_count; i++)
        runs.programs[i] = run_program(
            run, "group/runs.cl", FOLD_FORMAT TILING_FORMAT "#define KEY %s\n#define MARKED %d\n%s",
            FOLD_ARGUMENTS(&grouping->aggregates[i].fold), TILING_ARGUMENTS(runs.tiling), key_type,
            runs.marked, pairwise_source(&grouping->combine));
    return runs;
}

uint64_t runs_row_bytes(const struct runs *runs, uint64_t key_bytes)
{
    if (!runs->marked)
        return key_bytes + sizeof(union scalar);
    return sizeof(uint32_t) + MAX(1 + sizeof(union scalar), key_bytes);
}

static struct buffer *mark_heads(struct run *run, const struct runs *runs)
{
    struct program *program = group_keys_program(run, runs->grouping);
    struct buffer *marks = run_alloc(run, runs->rows);
    for (size_t k = 0; k < runs->grouping->key_count; k++) {
        const struct device_column *keys = &runs->slice.columns[k];
        launch_by_row(run, program, "mark_heads", runs->rows, arg_u64(runs->rows),
                      arg_buffer(keys->buffer), arg_u32(element_type(keys->info.dtype)),
                      arg_buffer(runs->last_keys[k]), arg_buffer(marks), arg_u32(k > 0),
                      arg_buffer(runs->same_key_constants));
    }
    return marks;
}

struct buffer *runs_mark_heads(struct run *run, const struct grouping *grouping,
                               const struct device_table *table)
{
    struct runs runs = {
        .grouping = grouping,
        .same_key_constants = pairwise_constants(run, &grouping->same_key),
        .slice = *table,
        .rows = table_rows(table),
    };
    return mark_heads(run, &runs);
}

void runs_feed(struct run *run, struct runs *runs, struct device_table *slice, bool is_last)
{
    if (runs->left_over.count > 0) {
        table_replace(run, slice, table_concatenate(run, &runs->left_over, 0, slice));
        table_release(run, &runs->left_over);
    }
    uint64_t all = table_rows(slice), block = tiling_rows(runs->tiling) * lookback_block_tiles(run);
    runs->rows = is_last ? all : all / block * block;
    if (runs->rows < all)
        runs->left_over = table_concatenate(run, slice, runs->rows, NULL);
    if (runs->rows == 0 && !(is_last && runs->continued)) {
        table_release(run, slice);
        return;
    }

    runs->slice = *slice;
    slice->count = 0;
    runs->is_last = is_last;
    runs->stage = run->stage;
    runs->folded = 0;
    if (runs->marked) {
        runs->labels = column_alloc(run, NULL, DTYPE_UINT32, runs->rows + 1);
        runs->marks = mark_heads(run, runs);
    } else {
        runs->labels = column_alloc_like(run, &runs->slice.columns[0], runs->rows + 1);
    }
}

static struct device_column fold_aggregate(struct run *run, struct runs *runs, size_t index)
{
    const struct aggregate *aggregate = &runs->grouping->aggregates[index];
    const struct device_column *values = &runs->slice.columns[aggregate->column];
    struct fold_report *report = &runs->reports[index];
    struct fold_pass pass = {
        .fold = &aggregate->fold,
        .program = runs->programs[index],
        .kernel = "fold_runs",
        .tiling = runs->tiling,
        .link_bytes = (aggregate->fold.words + 1) * sizeof(uint64_t),
        .rows = runs->rows + runs->is_last,
    };
    struct device_column results =
        fold_alloc_results(run, aggregate->name, &aggregate->fold, values, pass.rows);
    struct argument arguments[] = {
        arg_buffer(NULL),
        arg_buffer(runs->marked ? runs->marks : runs->slice.columns[0].buffer),
        arg_buffer(values->buffer),
        arg_u32(runs->rows),
        arg_buffer(runs->labels.buffer),
        arg_buffer(results.buffer),
        arg_buffer(runs->marked ? NULL : runs->last_keys[0]),
        arg_u64(report->last[0]),
        arg_u64(report->last[1]),
        arg_u64(report->last[2]),
        arg_u32(runs->continued),
        arg_u32(runs->is_last),
        arg_buffer(runs->combine_constants)};
    double count = (double)runs->grouping->aggregate_count;
    run_enter_stage(run, runs->stage, (double)index / count, (double)(index + 1) / count);
    fold_run_pass(run, &pass, arguments, COUNT_OF(arguments), report);
    results.info.rows = report->runs + runs->continued - !runs->is_last;
    return results;
}

static void keep_last_keys(struct run *run, struct runs *runs)
{
    for (size_t k = 0; k < runs->grouping->key_count; k++) {
        const struct device_column *keys = &runs->slice.columns[k];
        size_t size = dtype_size(keys->info.dtype);
        if (!runs->continued)
            runs->last_keys[k] = run_alloc(run, size);
        run_copy(run, runs->last_keys[k], 0, keys->buffer, (runs->rows - 1) * size, size);
    }
    runs->continued = true;
}

/* Gives the keys, and is done with the slice. */
static struct device_table finish_slice(struct run *run, struct runs *runs)
{
    struct device_table keys = {0};
    runs->labels.info.rows = runs->reports[0].runs;
    if (runs->marked) {
        run_release(run, runs->marks);
        keys = gather_table(run, &runs->slice, runs->grouping->key_count, &runs->labels);
        column_release(run, &runs->labels);
    } else {
        table_add(&keys, runs->labels);
    }
    if (!runs->is_last)
        keep_last_keys(run, runs);
    table_release(run, &runs->slice);
    return keys;
}

bool runs_next(struct run *run, struct runs *runs, struct device_table *results)
{
    if (runs->slice.count == 0 || !run_ok(run))
        return false;
    results->count = 0;
    if (runs->folded < runs->grouping->aggregate_count)
        table_add(results, fold_aggregate(run, runs, runs->folded++));
    else
        *results = finish_slice(run, runs);
    return run_ok(run);
}
