#include "ops/fold.h"

#include <string.h>

#include "ops/lookback.h"

/* Some tens of milliseconds of a CPU's work. */
#define CPU_WAVE_ROWS (UINT64_C(1) << 24)

static const char *const op_names[] = {
    [FOLD_SUM] = "sum",         [FOLD_MIN] = "min",     [FOLD_MAX] = "max",
    [FOLD_PRODUCT] = "product", [FOLD_COUNT] = "count", [FOLD_MEAN] = "mean",
};

enum fold_op fold_op_named(const char *name)
{
    enum fold_op op = 0;
    while (op + 1 < COUNT_OF(op_names) && strcmp(op_names[op], name) != 0)
        op++;
    return op;
}

static bool sums_always_fit(const struct column_info *values)
{
    __int128 rows = values->rows;
    if (dtype_is_signed(values->dtype))
        return rows * values->min.i >= INT64_MIN && rows * values->max.i <= INT64_MAX;
    return dtype_is_float(values->dtype) || rows * values->max.u <= UINT64_MAX;
}

static enum dtype result_dtype(enum fold_op op, enum dtype value)
{
    switch (op) {
    case FOLD_MIN:
    case FOLD_MAX:
        return value;
    case FOLD_COUNT:
        return DTYPE_INT64;
    case FOLD_MEAN:
        return DTYPE_FLOAT64;
    case FOLD_FIRST_ROW:
        return DTYPE_UINT32;
    default:
        return dtype_widened(value);
    }
}

struct fold fold_plan(enum fold_op op, const struct column_info *values, bool skip_nan)
{
    skip_nan = skip_nan && values->missing > 0;
    bool reads_values = op != FOLD_FIRST_ROW && (op != FOLD_COUNT || skip_nan);
    enum dtype value = reads_values ? values->dtype : DTYPE_UINT8;
    bool is_float = dtype_is_float(value);
    bool wide = (op == FOLD_SUM || op == FOLD_MEAN) && !sums_always_fit(values);
    bool has_extra = op == FOLD_MEAN || op == FOLD_COMBINE || (op == FOLD_PRODUCT && !is_float);
    return (struct fold){
        .op = op,
        .rule = op | dtype_is_signed(value) * RULE_SIGNED | is_float * RULE_FLOAT |
                (is_float && skip_nan) * RULE_SKIP_NAN | wide * RULE_WIDE,
        .words = 1 + has_extra + wide,
        .reads_values = reads_values,
        .value = value,
        .result = result_dtype(op, value),
    };
}

struct device_column fold_alloc_results(struct run *run, const char *name, const struct fold *fold,
                                        const struct device_column *values, uint64_t rows)
{
    struct device_column results = !dtype_is_number(fold->result)
                                       ? column_alloc_like(run, values, rows)
                                       : column_alloc(run, name, fold->result, rows);
    results.name = name;
    return results;
}

/* On an H100, the largest group that fits is fastest, with 16 rows each. */
struct tiling fold_tiling(const struct run *run, size_t staged_bytes)
{
    if (!run->gpu_shape)
        return (struct tiling){1, 16384};
    uint64_t items = 16, scan_scratch = (FOLD_MAX_WORDS + 1) * sizeof(uint64_t);
    uint64_t item_bytes = items * staged_bytes + (run->info->ptx_arch >= 70 ? 0 : scan_scratch);
    uint64_t fitting = (run->info->local_memory - KIB) / item_bytes;
    return (struct tiling){MIN(fitting, MIN(run->info->max_group_size, 256)) / 32 * 32, items};
}

struct slicing fold_slicing(const struct run *run, struct tiling tiling, struct slicing slicing)
{
    /* Rows that exist already are best taken whole, which leaves them on the device. */
    bool exist = slicing.inputs[0]->origin != INPUT_RANDOM;
    slicing.most_rows = run->info->is_gpu || exist ? UINT64_C(1) << 31 : CPU_WAVE_ROWS;
    slicing.block_rows = tiling_rows(tiling) * lookback_block_tiles(run);
    slicing.footprint.widest =
        sizeof(union scalar) + 1; /* there may be one more result than rows */
    return slicing;
}

/* Tiles take their numbers from the chain, so several launches can share the work. */
static void launch_in_waves(struct run *run, const struct fold_pass *pass, uint64_t tiles,
                            const struct argument *arguments, size_t count)
{
    uint64_t wave = CPU_WAVE_ROWS / tiling_rows(pass->tiling);
    run_fill(run, arguments[0].buffer, 0, lookback_chain_bytes(tiles, pass->link_bytes), 0);
    for (uint64_t done = 0, now; done < tiles; done += now) {
        if (done > 0 && !run_checkpoint(run, (double)done / (double)tiles))
            return;
        now = tiles - done < wave + wave / 2 ? tiles - done : wave;
        run_launch_with(run, pass->program, pass->kernel, now, pass->tiling.group_size, arguments,
                        count);
    }
}

bool fold_run_pass(struct run *run, const struct fold_pass *pass, struct argument *arguments,
                   size_t count, struct fold_report *report)
{
    uint64_t tiles = divide_up(pass->rows, tiling_rows(pass->tiling));
    struct buffer *chain = run_alloc(run, lookback_chain_bytes(tiles, pass->link_bytes));
    arguments[0] = arg_buffer(chain);
    if (run->forward_progress && !run->info->is_gpu)
        launch_in_waves(run, pass, tiles, arguments, count);
    else
        lookback_launch_with(run, pass->program, pass->kernel, tiles, pass->tiling.group_size,
                             pass->link_bytes, arguments, count);
    if (run_read(run, chain, 0, sizeof *report, report) && report->overflowed)
        fold_overflowed(pass->fold, &run->error);
    run_release(run, chain);
    return run_checkpoint(run, 1);
}

bool fold_overflowed(const struct fold *fold, struct error *error)
{
    return error_at(error, ERROR_OVERFLOW, "values",
                    "a %s does not fit in %s; give the values as float64 for a rounded answer",
                    fold->op == FOLD_SUM ? "sum" : "product", dtype_name(fold->result));
}

void fold_narrow(union scalar *cells, enum dtype dtype, size_t count)
{
    for (size_t i = 0; i < count && dtype_size(dtype) < sizeof *cells; i++)
        dtype_store(dtype, cells, i, cells[i]);
}
