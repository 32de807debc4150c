#include "ops/scan.h"

struct running_fold scan_begin(struct run *run, const struct fold *fold, union scalar start,
                               bool exclusive)
{
    struct tiling tiling = fold_tiling(run, sizeof(union scalar));
    struct fold_pass pass = {
        .fold = fold,
        .program = run_program(run, "scan.cl", FOLD_FORMAT TILING_FORMAT, FOLD_ARGUMENTS(fold),
                               TILING_ARGUMENTS(tiling)),
        .kernel = "scan",
        .tiling = tiling,
        .link_bytes = fold->words * sizeof(uint64_t),
    };
    return (struct running_fold){.pass = pass, .exclusive = exclusive, .report.last = {start.u}};
}

struct device_column scan_next(struct run *run, struct running_fold *scan,
                               const struct device_column *values)
{
    uint64_t rows = scan->pass.rows = values->info.rows;
    const uint64_t *last = scan->report.last;
    struct device_column results =
        fold_alloc_results(run, values->name, scan->pass.fold, values, rows);
    struct argument arguments[] = {arg_buffer(NULL),
                                   arg_buffer(values->buffer),
                                   arg_u32(rows),
                                   arg_buffer(results.buffer),
                                   arg_u32(scan->exclusive),
                                   arg_u32(scan->continued),
                                   arg_u64(last[0]),
                                   arg_u64(last[1]),
                                   arg_u64(last[2]),
                                   arg_buffer(NULL)};
    fold_run_pass(run, &scan->pass, arguments, COUNT_OF(arguments), &scan->report);
    scan->continued = true;
    return results;
}
