/* The host's half of kernels/lib/fold.cl: how one op is carried out on one column. */
#pragma once

#include "engine/slicer.h"
#include "ops/tiling.h"
#include "shared/fold.h"

struct fold {
    enum fold_op op;
    uint16_t rule;
    uint8_t words; /* its size on the device, in 64-bit words */
    bool reads_values;
    enum dtype value, result;
};

/* The op that users call so, which must be one. */
enum fold_op fold_op_named(const char *name);

/* The bounds in `values` decide whether a sum must carry 128 bits. */
struct fold fold_plan(enum fold_op op, const struct column_info *values, bool skip_nan);

/* A column for the results of a fold of `values`. Minima and maxima keep its words or unit. */
struct device_column fold_alloc_results(struct run *run, const char *name, const struct fold *fold,
                                        const struct device_column *values, uint64_t rows);

/* A format and its arguments, for a program that includes lib/fold_rule.cl. */
#define FOLD_FORMAT "#define RULE %u\n#define FOLD_WORDS %u\n#define VALUE %s\n#define RESULT %s\n"
#define FOLD_ARGUMENTS(fold)                                       \
    (fold)->rule, (fold)->words, dtype_opencl_name((fold)->value), \
        dtype_size((fold)->result) == 8 ? "ulong" : dtype_opencl_name((fold)->result)

/* For a kernel whose GPU shape stages `staged_bytes` a row in local memory. */
struct tiling fold_tiling(const struct run *run, size_t staged_bytes);

/*
 * Completes the slicing for a look-back kernel of this tiling. Each slice but the last is whole
 * blocks, so that the same values are joined in the same brackets however the input is sliced.
 */
struct slicing fold_slicing(const struct run *run, struct tiling tiling, struct slicing slicing);

/* One pass of a look-back kernel over a slice. */
struct fold_pass {
    const struct fold *fold;
    struct program *program;
    const char *kernel;
    struct tiling tiling;
    size_t link_bytes; /* of the values that tiles join */
    uint64_t rows;
};

/*
 * Runs it, with a chain put in as the first argument, and reads its report. Overflow fails the run.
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

/* Small jobs' results come as scalars, whatever their types. This works in place. */
void fold_narrow(union scalar *cells, enum dtype dtype, size_t count);
