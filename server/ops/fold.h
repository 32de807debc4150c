/* The host's half of kernels/lib/fold.cl: how one op is carried out on one column. */
#pragma once

#include "column/column.h"
#include "device/run.h"
#include "engine/tiling.h"

enum fold_op {
    FOLD_SUM,
    FOLD_MIN,
    FOLD_MAX,
    FOLD_PRODUCT,
    FOLD_COUNT,
    FOLD_MEAN,
    FOLD_COMBINE,
    FOLD_FIRST_ROW,
};

enum {
    FOLD_MAX_WORDS = 3
};

struct fold {
    enum fold_op op;
    uint16_t rule;
    uint8_t words; /* its size on the device, in 64-bit words */
    bool reads_values;
    enum dtype value, result;
};

/* What a kernel leaves at the head of its chain. */
struct fold_report {
    uint32_t ticket;
    uint32_t overflowed;
    uint64_t runs;
    uint64_t last[FOLD_MAX_WORDS]; /* the fold that the next slice starts from */
};

/* The bounds in `values` decide whether a sum must carry 128 bits. */
struct fold fold_plan(enum fold_op op, const struct column_info *values, bool skip_nan);

/* A format and its arguments, for a program that includes lib/fold_rule.cl. */
#define FOLD_FORMAT "#define RULE %u\n#define FOLD_WORDS %u\n#define VALUE %s\n#define RESULT %s\n"
#define FOLD_ARGUMENTS(fold)                                       \
    (fold)->rule, (fold)->words, dtype_opencl_name((fold)->value), \
        dtype_size((fold)->result) == 8 ? "ulong" : dtype_opencl_name((fold)->result)

/* For a kernel whose GPU shape stages `staged_bytes` a row in local memory. */
struct tiling fold_tiling(const struct run *run, size_t staged_bytes);

/*
 * How many of an input's rows to take at a time, if each needs `row_bytes` of the device: all, or a
 * multiple of `block_rows`.
 */
uint64_t fold_slice_rows(const struct run *run, const struct column_info *input, uint64_t row_bytes,
                         uint64_t block_rows);

/* One pass of a look-back kernel over a slice. */
struct fold_pass {
    const struct fold *fold;
    struct program *program;
    const char *kernel;
    struct tiling tiling;
    size_t link_bytes; /* of the values that tiles join */
    uint64_t rows;
    double progress_from, progress_to;
};

/* Runs it, with a chain put in as the first argument, and reads its report. Overflow fails the run.
 */
bool fold_run_pass(struct run *run, const struct fold_pass *pass, struct argument *arguments,
                   size_t count, struct fold_report *report);

/* Fills the error for a result that does not fit, and is false. */
bool fold_overflowed(const struct fold *fold, struct error *error);

/* The work-items that share one small job. */
static inline unsigned fold_small_group_size(const struct run *run)
{
    return run->gpu_shape ? 64 : 1;
}

/* Small jobs travel as cells, whatever their types. Narrowing works in place. */
void fold_widen(union scalar *cells, enum dtype dtype, const void *elements, size_t count);
void fold_narrow(union scalar *cells, enum dtype dtype, size_t count);
