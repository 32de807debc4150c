/*
 * Cuts sorted inputs that do not fit the device. A cut always falls between two values, so each
 * slice is a set operation of its own. A value with more copies than a slice holds needs no device:
 * two searches give its counts, and those give its part of the result.
 */
#include <float.h>
#include <math.h>

#include "kinds/set_op/set_op.h"

enum {
    MAX_SLICE_ROWS = 1 << 26, /* of each side */
    FILL_ROWS = 4096
};

/* Compares elements of different types. */
typedef long double exact;
_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every 64-bit integer");

static exact exact_of(enum dtype dtype, union scalar scalar)
{
    if (dtype_is_float(dtype))
        return scalar.f;
    return dtype_is_signed(dtype) ? (exact)scalar.i : (exact)scalar.u;
}

static bool precedes(exact a, exact b)
{
    return a < b || (isnan(b) && !isnan(a));
}

static exact value_at(struct run *run, const struct set_plan *plan, unsigned side, uint64_t row)
{
    enum dtype dtype = plan->sides[side]->info.dtype;
    const void *element = input_rows(run, plan->sides[side], row, 1);
    if (!element)
        return 0;
    union scalar scalar = dtype_load(dtype, element, 0);
    return dtype == DTYPE_TEXT ? plan->codes[side][scalar.u]
                               : exact_of(dtype, scalar) * plan->scales[side];
}

/* How many of `rows` rows from `first` precede a value or, with `inclusive`, do not follow it. */
static uint64_t rows_before(struct run *run, const struct set_plan *plan, unsigned side,
                            uint64_t first, uint64_t rows, exact value, bool inclusive)
{
    uint64_t low = 0;
    while (low < rows) {
        uint64_t middle = low + (rows - low) / 2;
        exact found = value_at(run, plan, side, first + middle);
        if (inclusive ? !precedes(value, found) : precedes(found, value))
            low = middle + 1;
        else
            rows = middle;
    }
    return low;
}

static void append_many(struct run *run, struct job *job, const char *name, union scalar value,
                        uint64_t count)
{
    uint64_t rows[FILL_ROWS];
    for (size_t i = 0; i < FILL_ROWS; i++)
        dtype_store(output_form(job, name)->dtype, rows, i, value);
    for (uint64_t done = 0; done < count && run_checkpoint(run, 0); done += FILL_ROWS)
        output_rows(run, job, name, rows, MIN(FILL_ROWS, count - done));
}

/* False if the type lacks the value. */
static bool scalar_of(enum dtype dtype, exact value, union scalar *scalar)
{
    if (dtype_is_float(dtype))
        scalar->f = (double)value + 0.0;
    else if (!(value >= exact_of(dtype, dtype_lowest(dtype)) &&
               value <= exact_of(dtype, dtype_highest(dtype))))
        return false;
    else
        scalar->u = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    return isnan(value) || exact_of(dtype, *scalar) == value;
}

static void append_long_run(struct run *run, struct job *job, exact value, const uint64_t copies[2])
{
    const struct set_plan *plan = job->plan;
    uint64_t most = plan->rule & RULE_REPEATS ? UINT64_MAX : 1;
    uint64_t m = MIN(copies[0], most), n = MIN(copies[1], most), pairs = MIN(m, n);
    uint64_t count = (plan->rule & RULE_BOTH ? pairs : 0) +
                     (plan->rule & RULE_ONLY_A ? m - pairs : 0) +
                     (plan->rule & RULE_ONLY_B ? n - pairs : 0);
    union scalar scalar = {0};
    if (!run_ok(run) || count == 0)
        return;
    if (!scalar_of(plan->dtype, value, &scalar))
        set_overflow(run, plan, m == 0);
    append_many(run, job, "values", scalar, count);
    for (unsigned side = 0; plan->counts && side < 2; side++)
        append_many(run, job, set_copies_name(side), (union scalar){.u = copies[side]}, count);
}

/* Takes what precedes the first value for which either side has no room, and returns that value. */
static exact cut_slice(struct run *run, const struct set_plan *plan, struct set_slice *slice,
                       uint64_t room)
{
    bool cut = false;
    exact limit = NAN;
    for (unsigned side = 0; side < 2; side++) {
        uint64_t left = plan->sides[side]->info.rows - slice->first[side];
        slice->rows[side] = MIN(left, room);
        exact beyond = left > room ? value_at(run, plan, side, slice->first[side] + room) : NAN;
        limit = precedes(beyond, limit) ? beyond : limit;
        cut |= left > room;
    }
    for (unsigned side = 0; cut && side < 2; side++)
        slice->rows[side] =
            rows_before(run, plan, side, slice->first[side], slice->rows[side], limit, false);
    return limit;
}

bool set_combine_in_slices(struct run *run, struct job *job)
{
    const struct set_plan *plan = job->plan;
    struct stage whole = run->stage;
    uint64_t rows[2] = {plan->sides[0]->info.rows, plan->sides[1]->info.rows};
    uint64_t room = MIN(set_rows_that_fit(run, plan) / 2, MAX_SLICE_ROWS);
    struct set_slice slice = {0};
    for (uint64_t done = 0; done < rows[0] + rows[1]; done = slice.first[0] + slice.first[1]) {
        double progress = (double)done / (double)(rows[0] + rows[1]);
        run_enter_stage(run, whole, progress, progress);
        if (!run_checkpoint(run, 0))
            break;
        exact limit = cut_slice(run, plan, &slice, room);
        if (slice.rows[0] + slice.rows[1] > 0) {
            set_combine(run, job, slice);
        } else {
            for (unsigned side = 0; side < 2; side++)
                slice.rows[side] = rows_before(run, plan, side, slice.first[side],
                                               rows[side] - slice.first[side], limit, true);
            append_long_run(run, job, limit, slice.rows);
        }
        for (unsigned side = 0; side < 2; side++)
            slice.first[side] += slice.rows[side];
    }
    return run_ok(run);
}
