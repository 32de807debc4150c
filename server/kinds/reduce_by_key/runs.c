/*
 * Every slice but the final one is a whole number of blocks, counted in the rows that `where`
 * keeps, and hands the next its last keys and each op's exact fold of the run that is still open.
 * So the kernel joins the same values in the same brackets however the input is sliced.
 *
 * The kernel compares one plain key itself. Several keys, or `same_key`, are first turned to marks.
 */
#include "kinds/reduce_by_key/runs.h"

#include "ops/lookback.h"
#include "ops/order.h"

struct folder {
    const struct plan *plan;
    struct outputs outputs;
    bool marked;
    size_t label_size;
    struct tiling tiling;
    struct program *programs[PLAN_MAX_FOLDS];
    struct buffer *same_key_constants, *combine_constants;

    double progress, slice_ends_at;
    bool continued;
    struct buffer *last_keys[JOB_MAX_COLUMNS];
    struct fold_report reports[PLAN_MAX_FOLDS];
};

static struct folder folder_open(struct run *run, struct job *job)
{
    const struct plan *plan = job->plan;
    struct folder folder = {
        .plan = plan,
        .outputs = plan_open_outputs(run, job),
        .marked = plan->key_count > 1 || plan->same_key,
        .same_key_constants = plan_constants(run, plan->same_key),
        .combine_constants = plan_constants(run, plan->combine),
    };
    enum dtype key = folder.marked ? DTYPE_UINT8 : plan_dtype(plan, 0);
    const char *key_type =
        dtype_is_float(key) ? dtype_opencl_name(key) : order_bits_name(dtype_size(key));
    folder.label_size = folder.marked ? sizeof(uint32_t) : dtype_size(key);
    folder.tiling = fold_tiling(run, folder.label_size + sizeof(union scalar));
    for (size_t i = 0; i < plan->fold_count; i++)
        folder.programs[i] =
            run_program(run, "reduce_by_key/runs.cl",
                        FOLD_FORMAT TILING_FORMAT "#define KEY %s\n#define MARKED %d\n%s",
                        FOLD_ARGUMENTS(&plan->folds[i]), TILING_ARGUMENTS(folder.tiling), key_type,
                        folder.marked, plan_source(plan->combine_source));
    return folder;
}

static struct buffer *mark_heads(struct run *run, const struct folder *folder,
                                 const struct rows *rows, uint64_t count)
{
    const struct plan *plan = folder->plan;
    struct buffer *marks = run_alloc(run, count);
    for (size_t k = 0; k < plan->key_count; k++)
        rows_launch(run, plan, "mark_heads", count, arg_buffer(rows->columns[k]),
                    arg_u32(element_type(plan_dtype(plan, k))), arg_buffer(folder->last_keys[k]),
                    arg_buffer(marks), arg_u32(k > 0), arg_buffer(folder->same_key_constants));
    return marks;
}

static void keep_last_keys(struct run *run, struct folder *folder, const struct rows *rows,
                           uint64_t count)
{
    for (size_t k = 0; k < folder->plan->key_count; k++) {
        size_t size = dtype_size(plan_dtype(folder->plan, k));
        if (!folder->continued)
            folder->last_keys[k] = run_alloc(run, size);
        run_copy(run, folder->last_keys[k], 0, rows->columns[k], (count - 1) * size, size);
    }
    folder->continued = true;
}

struct slice {
    struct buffer *keys, *values, *labels;
    uint64_t count;
    bool final;
};

/* Runs op number `index`, and outputs the results of the runs that end in the slice. */
static void fold_op(struct run *run, struct folder *folder, size_t index, const struct slice *slice)
{
    const struct fold *fold = &folder->plan->folds[index];
    struct fold_report *report = &folder->reports[index];
    double share =
        (folder->slice_ends_at - folder->progress) / (double)(folder->plan->fold_count - index);
    struct fold_pass pass = {
        .fold = fold,
        .program = folder->programs[index],
        .kernel = "fold_runs",
        .tiling = folder->tiling,
        .link_bytes = (fold->words + 1) * sizeof(uint64_t),
        .rows = slice->count + slice->final,
        .progress_from = folder->progress,
        .progress_to = folder->progress + share,
    };
    struct buffer *results = run_alloc(run, pass.rows * dtype_size(fold->result));
    struct argument arguments[] = {arg_buffer(NULL),
                                   arg_buffer(slice->keys),
                                   arg_buffer(slice->values),
                                   arg_u32(slice->count),
                                   arg_buffer(slice->labels),
                                   arg_buffer(results),
                                   arg_buffer(folder->marked ? NULL : folder->last_keys[0]),
                                   arg_u64(report->last[0]),
                                   arg_u64(report->last[1]),
                                   arg_u64(report->last[2]),
                                   arg_u32(folder->continued),
                                   arg_u32(slice->final),
                                   arg_buffer(folder->combine_constants)};
    fold_run_pass(run, &pass, arguments, COUNT_OF(arguments), report);
    folder->progress = pass.progress_to;
    output_append_buffer(run, folder->outputs.folds[index], results, 0,
                         report->runs + folder->continued - !slice->final);
    run_release(run, results);
}

/* Folds the first `count` of the rows. */
static void fold_slice(struct run *run, struct folder *folder, const struct rows *rows,
                       uint64_t count, bool final)
{
    const struct plan *plan = folder->plan;
    if (count == 0 && !(final && folder->continued))
        return;
    struct slice slice = {
        .labels = run_alloc(run, (count + 1) * folder->label_size),
        .keys = folder->marked ? mark_heads(run, folder, rows, count) : rows->columns[0],
        .values = rows_values(plan, rows),
        .count = count,
        .final = final,
    };
    for (size_t i = 0; i < plan->fold_count; i++)
        fold_op(run, folder, i, &slice);
    if (folder->marked) {
        run_release(run, slice.keys);
        rows_output_keys(run, plan, rows, slice.labels, folder->reports[0].runs, &folder->outputs);
    } else {
        output_append_buffer(run, folder->outputs.keys[0], slice.labels, 0,
                             folder->reports[0].runs);
    }
    run_release(run, slice.labels);
    if (!final)
        keep_last_keys(run, folder, rows, count);
}

/* The most of the device that a row of a slice takes at one time. */
static uint64_t row_bytes(const struct folder *folder)
{
    const struct plan *plan = folder->plan;
    uint64_t bytes = folder->marked + folder->label_size + sizeof(union scalar);
    for (size_t i = 0; i < plan->column_count; i++)
        bytes += dtype_size(plan_dtype(plan, i)) * (plan->filter.expression ? 3 : 1);
    for (size_t i = 0; i < plan->filter.count; i++)
        bytes += dtype_size(plan->filter.variables[i].dtype);
    return bytes;
}

bool runs_fold_inputs(struct run *run, struct job *job)
{
    const struct plan *plan = job->plan;
    struct folder folder = folder_open(run, job);
    uint64_t block = tiling_rows(folder.tiling) * lookback_block_tiles(run);
    uint64_t most = fold_slice_rows(run, &plan->columns[0]->info, row_bytes(&folder), block);
    struct rows held = {0}; /* the part of a block that `where` left over */
    if (plan->filter.expression && most < plan->rows && most > block)
        most -= block;
    for (uint64_t first = 0; first < plan->rows; first += most) {
        if (first > 0 && !run_checkpoint(run, (double)first / (double)plan->rows))
            break;
        bool final = plan->rows - first <= most;
        folder.slice_ends_at = final ? 1 : (double)(first + most) / (double)plan->rows;
        struct rows rows = rows_load(run, plan, first, MIN(most, plan->rows - first));
        if (held.count > 0) {
            struct rows fresh = rows;
            rows = rows_concatenate(run, plan, &held, 0, &fresh);
            rows_release(run, &fresh);
            rows_release(run, &held);
        }
        uint64_t count = final ? rows.count : rows.count / block * block;
        if (count < rows.count)
            held = rows_concatenate(run, plan, &rows, count, &(struct rows){0});
        fold_slice(run, &folder, &rows, count, final);
        rows_release(run, &rows);
    }
    return run_ok(run);
}

bool runs_fold_rows(struct run *run, struct job *job, const struct rows *rows, double progress)
{
    struct folder folder = folder_open(run, job);
    folder.progress = progress;
    folder.slice_ends_at = 1;
    fold_slice(run, &folder, rows, rows->count, true);
    return run_ok(run);
}
